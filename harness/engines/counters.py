"""Where new ids come from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IdCounter:
    """A source of ids: a sequence, or a table's own."""

    table: str
    name: str
    next: int
    furthest: int | None  # the id in use that is furthest along
    step: int = 1
    remembers: bool = True  # False when it only looks at the rows that are there
    last: int | None = None  # the last id that both it and its column allow, if they end

    @property
    def left(self) -> int | None:
        """How many more ids it can issue."""
        if self.last is None:
            return None
        return max((self.last - self.next) // self.step + 1, 0)

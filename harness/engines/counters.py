"""Where new ids come from."""

from dataclasses import dataclass

from harness.schema import Column, Definition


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


def last_id(sequence: Definition, step: int, column: Column | None) -> int | None:
    """The last that both the sequence and the column allow. One that cycles has none."""
    if sequence.attributes.get("cycle"):
        return None
    ends = [int(str(sequence.attributes.get("max" if step > 0 else "min", 0)))]
    if column and column.kind.maximum is not None and column.kind.minimum is not None:
        ends.append(column.kind.maximum if step > 0 else column.kind.minimum)
    return min(ends) if step > 0 else max(ends)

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

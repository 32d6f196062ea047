"""The rules of a unique index, written once. Tests hold this model against the real engines."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from harness.ownership.registry import IndexSpec

Record = TypeVar("Record", bound=Mapping[str, object])


def key_of(index: IndexSpec, row: Mapping[str, object]) -> tuple[object, ...] | None:
    """None for a row that the index exempts: one with NULL in a plain part. COALESCE gives a NULL a value."""
    key = tuple(part.fallback if row[part.column] is None else row[part.column] for part in index.parts)
    return None if None in key else key


def clashes(index: IndexSpec, rows: Iterable[Record]) -> list[list[Record]]:
    """The groups of rows that the index would not hold together."""
    groups = defaultdict(list)
    for row in rows:
        if (key := key_of(index, row)) is not None:
            groups[key].append(row)
    return [group for group in groups.values() if len(group) > 1]


def explain(index: IndexSpec, row: Mapping[str, object]) -> str:
    return f"{', '.join(f'{column} = {row[column]!r}' for column in index.columns)} in {index.name}"

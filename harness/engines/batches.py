"""Rows that differ are handled some hundreds at a time, by column, for there may be millions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import length_hint
from typing import Any

from harness.engines.session import Row
from harness.schema import Column

Values = Sequence[Any]  # of one column
Places = Sequence[int]  # of some rows in a batch, in order

_MOST_ROWS = 300
_MOST_LENGTH = 2**20  # of all the texts and bytes in a batch, before its last row


@dataclass(frozen=True)
class Batch:
    """Some old rows, and what became of them. Columns are named by position."""

    width: int  # of a whole row
    old: Mapping[int, Values]  # at least the key, and the columns in `new`
    new: Mapping[int, Values] | None = None  # the columns in which the rows may differ. None if the rows are gone

    def __len__(self) -> int:
        return len(next(iter(self.old.values())))

    @cached_property
    def rows(self) -> list[Row]:
        """The old ones, with None for each value that was not read."""
        unread = [None] * len(self)
        return list(zip(*[self.old.get(position, unread) for position in range(self.width)], strict=True))


def in_chunks(rows: Iterator[Row], columns: Iterable[Column]) -> Iterator[list[Row]]:
    """`columns` are those that the values come from. Long values make a chunk short, so that memory stays flat."""
    if all(map(_is_short, columns)):
        return iter(lambda: list(islice(rows, _MOST_ROWS)), [])
    return _in_weighed_chunks(rows)


def at(values: Values, places: Places) -> Values:
    return values if len(places) == len(values) else [values[place] for place in places]


def by_column(rows: Iterable[Row]) -> list[Values]:
    return list(zip(*rows, strict=True))


def _is_short(column: Column) -> bool:
    kind = column.kind
    if kind.enforced and kind.length:
        return kind.length * _MOST_ROWS <= _MOST_LENGTH
    return kind.family in ("integer", "decimal", "float", "boolean", "date", "time", "timestamp", "uuid")


def _in_weighed_chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, length = list[Row](), 0
    for row in rows:
        chunk.append(row)
        length += sum(map(length_hint, row))
        if len(chunk) == _MOST_ROWS or length > _MOST_LENGTH:
            yield chunk
            chunk, length = [], 0
    if chunk:
        yield chunk

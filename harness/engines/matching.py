"""Set identical rows aside quickly, in flat memory, so that only the rest need a close look."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal, TypeVar

from harness.engines.batches import Batch
from harness.engines.session import Row, Session
from harness.schema import Column, Table

Side = Literal["old", "new"]
Sided = tuple[Side, Row]
Item = TypeVar("Item", bound=Hashable)
Abridge = Callable[[str, Column], str]
TakeSparse = Callable[[Batch], None]  # of rows that kept the very same key or are gone, with only some columns read

WINDOW = 2000  # rows that wait for a twin; more are handed on as unmatched, which is slower but no less exact


@dataclass(frozen=True)
class Selection:
    """Some columns of one table."""

    session: Session
    table: Table
    columns: Sequence[Column]
    abridged: Mapping[int, Abridge] = field(default_factory=dict)  # by position

    def select(self, position: int, alias: str = "") -> str:
        column = self.columns[position]
        value = self.session.engine.exactly(column, alias)
        return self.abridged[position](value, column) if position in self.abridged else value

    def select_list(self, alias: str = "") -> str:
        return ", ".join([self.select(position, alias) for position in range(len(self.columns))]) or "1"

    def is_keyed_by(self, positions: Sequence[int]) -> bool:
        return {self.columns[position].name for position in positions} in map(set, self.table.keys)

    @property
    def query(self) -> str:
        return f"SELECT {self.select_list()} FROM {self.table.source}"

    def rows(self) -> Iterator[Row]:
        return self.session.stream(self.query)


@dataclass(frozen=True, eq=False)
class Sides:
    """One table before and after, by the columns that both have. Columns are named by position."""

    old: Selection
    new: Selection
    key: Sequence[int]
    fillable: Sequence[int] = ()  # a row that differs only by NULLs filled in these may be left out
    filled: Counter[int] = field(default_factory=Counter)  # in the rows that were
    take_sparse: TakeSparse | None = None  # where many rows differ, they may be handed to this and left out

    @property
    def is_joinable(self) -> bool:
        """Whether an index of the new table finds each old key, and at most one row for it."""
        pairs = [(self.old.columns[position], self.new.columns[position]) for position in self.key]
        return self.new.is_keyed_by(self.key) and all(_compare_alike(*pair) for pair in pairs)

    def streamed(self) -> Iterator[Sided]:
        return cancel(self.old.rows(), self.new.rows())


def is_integer(column: Column) -> bool:
    kind = column.kind
    return kind.family == "integer" and kind.enforced and kind.name != "year"  # MySQL takes 24 to equal the year 2024


def _compare_alike(old: Column, new: Column) -> bool:
    return (old.type, old.collation) == (new.type, new.collation) or (is_integer(old) and is_integer(new))


class Matcher:
    """This one streams both sides. An engine may know a quicker way that is as exact."""

    def abridged(self, value: str, column: Column) -> str:
        """What to select for a text or bytes, so that a long one comes as `abridging` describes. Here, it is whole."""
        return value

    def identical(self, tables: Sequence[Sides]) -> list[bool]:
        """Whether each surely has the same rows on both sides. They are small, and have as many on both."""
        return [not list(sides.streamed()) for sides in tables]

    def unmatched(self, sides: Sides) -> Iterator[Sided]:
        """Both sides' rows, less pairs that are identical. New rows with a key of their own may be left out."""
        return sides.streamed()


def cancel(
    old: Iterable[Item], new: Iterable[Item], *, settle: Callable[[Item, Item], bool] | None = None
) -> Iterator[tuple[Side, Item]]:
    """What is left of two streams in much the same order when equal items cancel each other.

    So do two that come side by side, if `settle` says that it has dealt with them.
    """
    waiting: dict[Item, int] = {}  # above zero: the old side has it that many times more

    def flush() -> Iterator[tuple[Side, Item]]:
        for item, surplus in waiting.items():
            for _ in range(abs(surplus)):
                yield "old" if surplus > 0 else "new", item
        waiting.clear()

    for left, right in zip_longest(old, new):
        if left == right or (settle and left is not None and right is not None and settle(left, right)):
            continue
        for item, sign in ((left, 1), (right, -1)):
            if item is not None and (surplus := waiting.pop(item, 0) + sign):
                waiting[item] = surplus
        if len(waiting) > WINDOW:
            yield from flush()
    yield from flush()

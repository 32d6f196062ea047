"""Rows in a temporary file, so that no table is ever held in memory."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, zip_longest
from operator import itemgetter
from typing import Any, Self

from harness.checks.comparison.loose import loosely
from harness.checks.comparison.values import same
from harness.engines.matching import Side, Sided
from harness.engines.session import Row

Pair = tuple[Row | None, Row | None]
Positions = Sequence[int]


def scratch_file(schema: str) -> sqlite3.Connection:
    connection = sqlite3.connect("")  # on disk once it outgrows its cache, and gone when it closes
    connection.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return connection


def _key(row: Row, positions: Positions) -> str:
    return ascii([loosely(row[position]) for position in positions])


class RowSpool:
    """Rows that wait for a partner."""

    def __init__(self, rows: Iterable[Sided] = (), positions: Positions = ()) -> None:
        self._positions = positions
        self.is_empty = True
        for sided in rows:
            self.add(*sided)

    @cached_property
    def _file(self) -> sqlite3.Connection:
        return scratch_file("CREATE TABLE spool (side, key, exact, row)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.is_empty:
            self._file.close()

    def add(self, side: Side, row: Row) -> None:
        self.is_empty = False
        self._file.execute("INSERT INTO spool VALUES (?, ?, ?, ?)", self._entry(side, row))

    def rows(self) -> Iterator[Sided]:
        for side, row in self._select("SELECT side, row FROM spool"):
            yield side, pickle.loads(row)

    def pairs(self) -> Iterator[Pair]:
        """Each row once, with a row of the other side that has its key, or with None."""
        old, new = self._groups("old"), self._groups("new")
        here, there = next(old, None), next(new, None)
        while here or there:
            key = min(group[0] for group in (here, there) if group)
            has_old, has_new = (group is not None and group[0] == key for group in (here, there))
            yield from _within(here[1] if here and has_old else iter(()), there[1] if there and has_new else iter(()))
            here, there = next(old, None) if has_old else here, next(new, None) if has_new else there

    def _entry(self, side: Side, row: Row) -> tuple[str, str, str, bytes]:
        if not self._positions:
            return side, "", "", pickle.dumps(row)
        exact = ascii([str(row[position]) for position in self._positions])
        return side, _key(row, self._positions), exact, pickle.dumps(row)

    def _select(self, sql: str, *parameters: str) -> Iterable[Any]:
        return () if self.is_empty else self._file.execute(sql, parameters)

    def _groups(self, side: Side) -> Iterator[tuple[str, Iterator[Row]]]:
        ordered = self._select("SELECT key, row FROM spool WHERE side = ? ORDER BY key, exact", side)
        for key, members in groupby(ordered, itemgetter(0)):
            yield key, (pickle.loads(row) for _, row in members)


def _within(old: Iterator[Row], new: Iterator[Row]) -> Iterator[Pair]:
    first, second = next(old, None), next(old, None)
    best = next(new, None) if first is not None and second is None else None
    if first is None or best is None:
        yield from zip_longest(chain([row for row in (first, second) if row is not None], old), new)
        return
    # A widened key can give one old row several new ones, and the closest is the one it became.
    for rival in new:
        if sum(map(same, first, rival)) > sum(map(same, first, best)):
            best, rival = rival, best
        yield None, rival
    yield first, best

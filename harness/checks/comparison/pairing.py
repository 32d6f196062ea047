"""Pair old rows with new ones through a temporary file, so that no table is ever held in memory."""

import pickle
import sqlite3
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain, groupby, zip_longest
from operator import itemgetter
from typing import Any, Self

from harness.checks.comparison.gaps import CodedRows, Gaps
from harness.checks.comparison.values import loosely, same
from harness.engines.matching import WINDOW, Side, Sided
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


def by_key(
    rows: Iterable[Sided], key: Positions, free: Callable[[Row], frozenset[int]], *, is_unique: bool = False
) -> Iterator[Pair]:
    """Where the key `is_unique` on both sides, rows that come close together pair at once, without the file."""
    waiting = OrderedDict[Row, Sided]()
    with RowSpool(positions=key) as keyed, RowSpool() as keyless:
        for side, row in rows:
            values = tuple([row[position] for position in key])
            if not key or None in values:
                keyless.add(side, row)
            elif not is_unique or ((twin := waiting.get(values)) and twin[0] == side):
                keyed.add(side, row)
            elif twin:
                del waiting[values]
                yield (twin[1], row) if side == "new" else (row, twin[1])
            else:
                waiting[values] = side, row
            while len(waiting) > WINDOW:
                keyed.add(*waiting.popitem(last=False)[1])
        for sided in waiting.values():
            keyed.add(*sided)
        yield from keyed.pairs()
        if not keyless.is_empty:
            yield from _as_multisets(keyless, free)


def _as_multisets(spool: RowSpool, free: Gaps) -> Iterator[Pair]:
    """Rows pair when all their values agree, but for NULLs that were filled and the columns that `free` gives."""
    surplus = Counter[int]()  # NULLs in each column: the old side's less the new side's
    freed = set[int]()
    for side, row in spool.rows():
        nulls = [position for position, value in enumerate(row) if value is None]
        if side == "old":
            surplus.update(nulls)
            freed |= free(row)
        else:
            surplus.subtract(nulls)
    filled = list(+surplus)

    def gaps(row: Row) -> frozenset[int]:
        return free(row).union([position for position in filled if row[position] is None])

    if gapped := freed.union(filled):
        # A row that is still there as it was must not pass for another that changed.
        for spell in (ascii, loosely) if freed else (ascii,):
            spool = yield from _guessed(spool, lambda _: frozenset(), (), spell)
        for spell in (ascii, loosely):
            spool = yield from _guessed(spool, gaps, gapped, spell)
    yield from _searched(spool, gaps)


def _guessed(
    spool: RowSpool, gaps: Gaps, gapped: Collection[int], spell: Callable[[object], str]
) -> Generator[Pair, None, RowSpool]:
    """The guesses that prove right. Returns the other rows."""
    rest = RowSpool()
    with spool, closing(CodedRows(spool.rows(), gaps, gapped, spell)) as coded:
        if gapped and spell is loosely:  # no search would find these a partner
            yield from ((row, None) for row in coded.take_stranded())
        for old, new in coded.guesses():
            if old is not None and new is not None and _agree(old, new, gaps(old)):
                yield old, new
                continue
            if old is not None:
                rest.add("old", old)
            if new is not None:
                rest.add("new", new)
    return rest


def _agree(old: Row, new: Row, gaps: Container[int]) -> bool:
    return all(position in gaps or same(was, new[position]) for position, was in enumerate(old))


def _searched(spool: RowSpool, gaps: Gaps) -> Iterator[Pair]:
    """One pass over the rows for each pattern of gaps."""
    patterns, width = {frozenset[int]()}, 0
    for side, row in spool.rows():
        width = len(row)
        if side == "old":
            patterns.add(gaps(row))
    for current in sorted(patterns, key=lambda positions: (len(positions), sorted(positions))):
        later = RowSpool()

        def due(spool: RowSpool = spool, later: RowSpool = later, current: frozenset[int] = current) -> Iterator[Sided]:
            for side, row in spool.rows():
                if side == "new" or not current or gaps(row) == current:
                    yield side, row
                else:
                    later.add(side, row)

        has_new = False
        with spool, RowSpool(due(), [p for p in range(width) if p not in current]) as round_:
            for old, new in round_.pairs():
                if old is not None and new is not None:
                    yield old, new
                else:
                    has_new = has_new or old is None
                    later.add(*(("old", old) if old is not None else ("new", new or ())))
        spool = later
        if not has_new:
            break
    with spool:
        for side, row in spool.rows():
            yield (row, None) if side == "old" else (None, row)

"""Compare each table of the old store with what it became."""

import time
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from itertools import compress

from harness.checks.comparison.changes import Changes
from harness.checks.comparison.moments import may_differ_between_runs
from harness.checks.comparison.pairing import AllRows, Members, by_key
from harness.checks.comparison.values import same, same_between
from harness.checks.secrecy import is_secret_name, shown
from harness.checks.snapshot import Snapshot
from harness.engines import DatabaseError
from harness.engines.abridging import can_be_abridged
from harness.engines.matching import Abridge, Matcher, Selection, Sides
from harness.engines.session import Row
from harness.errors import InputError
from harness.schema import Column, Table
from harness.suite.intent import Intent

SMALL = 200  # rows; up to here, a query costs more than its rows do, so one asks about many tables
KEPT_ROWS = 50  # of those that were lost or filled, for a closer look

Free = Callable[[Row], frozenset[int]]  # the positions that a `rewrite` lets change in an old row
Same = Callable[[object, object], bool]

_PLAIN_KEYS = ("integer", "text", "uuid")  # a row can be found again by the literal of such a value
_ROWID = Column("rowid", "integer", "integer", nullable=False)


def compare(
    old: Snapshot, new: Snapshot, intent: Intent, hide_values: bool, started: float | None = None
) -> list[Changes]:
    """`intent` is bound to these databases. `started` is when the upgrade did."""
    found, comparisons = [], []
    for table in old.catalog.base_tables:
        twin = new.catalog.table(intent.new_table(table.name))
        if twin and twin.partition_of:
            twin = new.catalog.table(twin.partition_of)
        name = twin.name if twin else table.name
        changes = Changes(name, table, twin, old.rows_in(table), intent.is_ledger(table.name))
        if twin:
            changes.added = new.rows_in(twin) - changes.rows
            if changes.rows:
                comparisons.append(_TableComparison(old, new, changes, intent, hide_values, started or time.time()))
        found.append(changes)
    small = [each for each in comparisons if each.changes.rows <= SMALL and not each.changes.added]
    with old.session.engine.matcher(old.session, new.session) as matcher:
        for comparison in comparisons:
            comparison.abridge(matcher.abridged)
        identical = set(compress(small, matcher.identical([each.sides for each in small]))) if small else set()
        for comparison in comparisons:
            comparison.run(matcher, is_identical=comparison in identical)
    known = {changes.table for changes in found}
    for table in new.catalog.base_tables:
        if table.name not in known:
            found.append(Changes(table.name, None, table, 0, intent.is_ledger(table.name), added=new.rows_in(table)))
    return found


def picking(table: Table, conditions: Sequence[str | None]) -> str:
    """The FROM and WHERE of the rows that any of a suite's conditions picks."""
    return f"FROM {table.source} WHERE " + " OR ".join(f"({where or '1 = 1'}\n)" for where in conditions)


class _TableComparison:
    def __init__(
        self, old: Snapshot, new: Snapshot, changes: Changes, intent: Intent, hide_values: bool, started: float
    ) -> None:
        assert changes.old
        assert changes.new
        self.changes, self._intent, self._hide_values, self._started = changes, intent, hide_values, started
        table, twin = self._table, self._twin = changes.old, changes.new
        twins = [twin.column(intent.new_column(table.name, column.name)) for column in table.columns]
        self._gone = [column for column, found in zip(table.columns, twins, strict=True) if found is None]
        kept, arrived, keys = list(compress(table.columns, twins)), list(filter(None, twins)), table.keys
        # Other tables point at a virtual table's rows by their rowids, which no column shows.
        if "module" in table.options and "module" in twin.options and not table.column(_ROWID.name):
            kept, arrived, keys = [_ROWID, *kept], [_ROWID, *arrived], ((_ROWID.name,),)
        self._old, self._new = Selection(old.session, table, kept), Selection(new.session, twin, arrived)
        self._names = [column.name for column in kept]
        self._rewrites = [rewrite for rewrite in intent.rewrite if rewrite.covers(table.name)]
        self._deletes = [delete.where for delete in intent.delete if delete.covers(table.name)]
        self._ledgers = [ledger.where for ledger in intent.ledger if ledger.covers(table.name)]
        stable = set(self._names).difference(*(rewrite.columns for rewrite in self._rewrites))
        self._key = [self._names.index(name) for name in next(filter(stable.issuperset, keys), ())]
        self._has_sparse_rows = False
        self.sides = Sides(self._old, self._new, self._key, self._fillable(stable))

    def abridge(self, how: Abridge) -> None:
        """Not a key, by which rows are looked up, nor what is rewritten, which another check reads whole."""
        rewritten = {name for rewrite in self._rewrites for name in rewrite.columns}
        abridged = {}
        for position, (old, new) in enumerate(zip(self._old.columns, self._new.columns, strict=True)):
            if can_be_abridged(old, new) and position not in self._key and old.name not in rewritten:
                abridged[position] = how
        self._old, self._new = replace(self._old, abridged=abridged), replace(self._new, abridged=abridged)
        self.sides = replace(self.sides, old=self._old, new=self._new)

    def run(self, matcher: Matcher, *, is_identical: bool) -> None:
        self._count_dropped()
        if is_identical and not (self._deletes or self._ledgers or self._rewrites):  # a `where` that fails must show
            return
        with ExitStack() as stack:
            deleted, exempt = self._picked(self._deletes, stack), self._picked(self._ledgers, stack)
            to_delete = 0
            if self._deletes:
                to_delete = self._old.session.value(f"SELECT COUNT(*) {picking(self._table, self._deletes)}")
            if not self._names:
                self._count_only(to_delete)
                return
            rewritten = [
                (self._picked([rewrite.where], stack), self._positions_of(rewrite.columns))
                for rewrite in self._rewrites
            ]

            def free(row: Row) -> frozenset[int]:
                found = frozenset[int]()
                for picked, positions in rewritten:
                    if row in picked:
                        found |= positions
                return found

            def take_sparse(old: Row, new: Row | None, positions: Sequence[int]) -> None:
                self._has_sparse_rows = True
                self._note_pair(old, new, free, deleted, exempt, positions)

            sides = replace(self.sides, take_sparse=take_sparse) if self._may_be_sparse else self.sides
            unmatched, old_keys = () if is_identical else matcher.unmatched(sides), None
            for old, new in by_key(unmatched, self._key, free, is_unique=self._new.is_keyed_by(self._key)):
                if old is not None:
                    self._note_pair(old, new, free, deleted, exempt, range(len(old)))
                elif new is not None and self._key_may_repeat:  # then the streams have ended, and a session is free
                    old_keys = old_keys or stack.enter_context(closing(Members(self._old.rows(), self._key)))
                    if new in old_keys and all(new[position] is not None for position in self._key):
                        self.changes.duplicated.add(self._identify, new)
        if self._has_sparse_rows:
            self._make_samples_whole()
        self.changes.not_deleted = max(to_delete - self.changes.deleted, 0)
        counted = Counter({self._new.columns[position].name: count for position, count in self.sides.filled.items()})
        self.changes.filled += counted
        for position in +self.sides.filled:
            self._sample_fills(position)

    def _note_pair(
        self,
        old: Row,
        new: Row | None,
        free: Free,
        deleted: Members | AllRows,
        exempt: Container[Row],
        positions: Iterable[int],
    ) -> None:
        changes = self.changes
        if new is None:
            changes.added += 1  # the row counts hide as many new rows as there are gone ones
        if old in exempt:
            changes.in_ledger += new is None or not all(map(same, old, new))
        elif new is not None:
            self._compare(old, new, free(old), positions)
        elif deleted.take(old):
            changes.deleted += 1
        else:
            changes.lost.add(self._identify, old)
            changes.lost.mark(self._identity(old))
            if len(changes.lost_rows) < KEPT_ROWS:
                changes.lost_rows.append(dict(zip(self._names, old, strict=True)))

    def _compare(self, old: Row, new: Row, free: Container[int], positions: Iterable[int]) -> None:
        changes = self.changes
        for position in positions:
            was, now = old[position], new[position]
            if (was == now and type(was) is type(now)) or self._same[position](was, now):
                continue
            name = self._new.columns[position].name
            if position in free:
                changes.rewritten[self._names[position]].add(now)
            elif self._old.columns[position].generated and self._new.columns[position].generated:
                continue
            elif was is None:
                changes.filled[name] += 1
                if len(fills := changes.fills.setdefault(name, [])) < KEPT_ROWS:
                    fills.append((old, now))
            else:
                changes.changed[name].add(self._describe, old, new, position)
                is_telling = not (self._is_hidden[position] or may_differ_between_runs(now, self._started))
                changes.changed[name].mark((self._identity(old), now if is_telling else ...))

    @property
    def _may_be_sparse(self) -> bool:
        has_plain_key = all(self._old.columns[position].kind.family in _PLAIN_KEYS for position in self._key)
        return self.changes.rows > SMALL and bool(self._key) and has_plain_key

    def _make_samples_whole(self) -> None:
        changes, session = self.changes, self._old.session

        def whole(row: Row) -> Row:
            key = {self._names[position]: row[position] for position in self._key}
            found = list(session.stream(f"{self._old.query} WHERE {session.matching(key)}"))
            return found[0] if len(found) == 1 else row

        changes.lost_rows = [dict(zip(row, whole(tuple(row.values())), strict=True)) for row in changes.lost_rows]
        for name, fills in changes.fills.items():
            changes.fills[name] = [(whole(row), now) for row, now in fills]

    @cached_property
    def _same(self) -> list[Same]:
        return list(map(same_between, self._old.columns, self._new.columns))

    @cached_property
    def _is_hidden(self) -> list[bool]:
        return [self._hide_values or is_secret_name(name) for name in self._names]

    @cached_property
    def _key_may_repeat(self) -> bool:
        """It may not where it is still a key, and is meant to where it has become part of a wider one."""
        key = {self._twin.fold(self._new.columns[position].name) for position in self._key}
        for index in self._twin.indexes:
            if index.unique and key <= {name for part in index.parts for name in part.expression.columns}:
                return False
        return bool(key)

    def _positions_of(self, names: Container[str]) -> frozenset[int]:
        return frozenset(position for position, name in enumerate(self._names) if name in names)

    def _fillable(self, stable: set[str]) -> list[int]:
        """The columns whose filled NULLs the engine may count, so that a backfill of every row is quick."""
        if self.changes.rows <= SMALL or self._ledgers:
            return []
        nullable = {column.name for column in self._old.columns if column.nullable and not column.generated}
        return sorted(self._positions_of(nullable & stable).difference(self._key))

    def _sample_fills(self, position: int) -> None:
        """The engine only counted them."""
        old, new = self._old, self._new
        sql = f"{old.query} WHERE {old.session.quote(self._names[position])} IS NULL LIMIT {KEPT_ROWS}"
        fills = self.changes.fills.setdefault(new.columns[position].name, [])
        for row in list(old.session.stream(sql)):
            key = {new.columns[each].name: row[each] for each in self._key}
            fills += [
                (row, now[position]) for now in new.session.stream(f"{new.query} WHERE {new.session.matching(key)}")
            ]

    def _identity(self, row: Row) -> list[object]:
        if self._key:
            return [row[position] for position in self._key]
        return [value for value, is_hidden in zip(row, self._is_hidden, strict=True) if not is_hidden]

    def _identify(self, row: Row) -> str:
        if self._hide_values and not self._key:
            return ""
        positions = self._key or range(min(len(row), 4))
        return ", ".join(f"{self._names[each]}={shown(row[each], self._names[each])}" for each in positions)

    def _describe(self, old: Row, new: Row, position: int) -> str:
        if self._hide_values:
            return self._identify(old)
        name = self._names[position]
        return f"{self._identify(old)} was {shown(old[position], name)}, is {shown(new[position], name)}"

    def _count_dropped(self) -> None:
        session, table = self._old.session, self._table
        names = [c.name for c in self._gone if not c.generated and not self._intent.drops(table.name, c.name)]
        if names:
            counts = ", ".join(f"COUNT({session.quote(name)})" for name in names)
            held = session.rows(f"SELECT {counts} FROM {table.source}")[0]
            self.changes.dropped_columns = {name: count for name, count in zip(names, held, strict=True) if count}

    def _count_only(self, to_delete: int) -> None:
        """No column is left to know a row by."""
        changes = self.changes
        gone, changes.added = max(-changes.added, 0), max(changes.added, 0)
        changes.deleted = min(gone, to_delete)
        changes.lost.count, changes.not_deleted = gone - changes.deleted, to_delete - changes.deleted

    def _picked(self, conditions: Sequence[str | None], stack: ExitStack) -> Members | AllRows:
        if None in conditions:
            return AllRows()
        sql = f"SELECT {self._old.select_list()} {picking(self._table, conditions)}"
        try:
            members = Members(self._old.session.stream(sql) if conditions else (), self._key or range(len(self._names)))
        except DatabaseError as error:
            raise InputError(f"The suite's `where` for {self._table.name} fails on the old store: {error}") from None
        return stack.enter_context(closing(members))

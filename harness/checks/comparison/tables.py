"""Compare each table of the old store with what it became."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from itertools import compress

from harness.checks.comparison.changes import Changes
from harness.checks.comparison.declared import Declared, open_declared, picking
from harness.checks.comparison.members import Members
from harness.checks.comparison.pairing import by_key
from harness.checks.comparison.samples import make_samples_whole, sample_fills
from harness.checks.comparison.spool import Pair
from harness.checks.comparison.tallying import Tallier
from harness.checks.snapshot import Snapshot
from harness.engines.abridging import can_be_abridged
from harness.engines.batches import Batch, by_column, in_chunks
from harness.engines.matching import Abridge, Matcher, Selection, Sides
from harness.engines.session import Row
from harness.schema import Column
from harness.suite.intent import Intent

SMALL = 200  # rows; up to here, a query costs more than its rows do, so one asks about many tables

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
        with open_declared(self._intent, self.sides) as declared:
            to_delete = 0
            if self._deletes:
                to_delete = self._old.session.value(f"SELECT COUNT(*) {picking(self._table, self._deletes)}")
            if not self._names:
                self._count_only(to_delete)
                return
            if not is_identical:
                self._tally(matcher, declared)
        self.changes.not_deleted = max(to_delete - self.changes.deleted, 0)
        for position, count in (+self.sides.filled).items():
            self.changes.filled[self._new.columns[position].name] += count
            sample_fills(self.changes, self.sides, position)

    def _tally(self, matcher: Matcher, declared: Declared) -> None:
        tallier = Tallier(self.changes, self.sides, declared, self._hide_values, self._started)
        width, has_sparse_rows = len(self._names), False

        def take_sparse(batch: Batch) -> None:
            nonlocal has_sparse_rows
            has_sparse_rows = True
            tallier.take(batch)

        unmatched = matcher.unmatched(replace(self.sides, take_sparse=take_sparse if self._may_be_sparse else None))
        pairs = by_key(unmatched, self._key, declared.free, is_unique=self._new.is_keyed_by(self._key))
        for chunk in in_chunks(self._old_with_new(pairs, tallier), [*self._old.columns, *self._new.columns]):
            if gone := by_column(row for row in chunk if len(row) == width):
                tallier.take(Batch(width, dict(enumerate(gone))))
            if both := by_column(row for row in chunk if len(row) > width):
                tallier.take(Batch(width, dict(enumerate(both[:width])), dict(enumerate(both[width:]))))
        if has_sparse_rows:
            make_samples_whole(self.changes, self.sides)

    def _old_with_new(self, pairs: Iterable[Pair], tallier: Tallier) -> Iterator[Row]:
        """Each old row, followed by the values of its new one. Further new rows with an old key are counted here."""
        with ExitStack() as stack:
            old_keys = None
            for old, new in pairs:
                if old is not None:
                    yield old + (new or ())
                elif new is not None and self._key_may_repeat:  # then the streams have ended, and a session is free
                    old_keys = old_keys or stack.enter_context(closing(self._old_keys()))
                    key = tuple([new[position] for position in self._key])
                    if None not in key and key in old_keys:
                        self.changes.duplicated.add(tallier.identify, new)

    def _old_keys(self) -> Members:
        return Members(self._old, self._key, f"FROM {self._table.source}")

    @property
    def _may_be_sparse(self) -> bool:
        has_plain_key = all(self._old.columns[position].kind.family in _PLAIN_KEYS for position in self._key)
        return self.changes.rows > SMALL and bool(self._key) and has_plain_key

    @cached_property
    def _key_may_repeat(self) -> bool:
        """It may not where it is still a key, and is meant to where it has become part of a wider one."""
        key = {self._twin.fold(self._new.columns[position].name) for position in self._key}
        for index in self._twin.indexes:
            if index.unique and key <= {name for part in index.parts for name in part.expression.columns}:
                return False
        return bool(key)

    def _fillable(self, stable: set[str]) -> list[int]:
        """The columns whose filled NULLs the engine may count, so that a backfill of every row is quick."""
        if self.changes.rows <= SMALL or self._ledgers:
            return []
        nullable = {column.name for column in self._old.columns if column.nullable and not column.generated}
        fillable = nullable & stable
        return [position for position, name in enumerate(self._names) if name in fillable and position not in self._key]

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

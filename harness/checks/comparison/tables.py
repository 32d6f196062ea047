"""What became of each table's rows: the one pass that the row, tenant, rerun and coverage checks all read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import compress

from harness.checks.comparison.pairing import Members, by_key
from harness.checks.comparison.values import same
from harness.checks.secrecy import shown
from harness.checks.snapshot import Snapshot
from harness.engines import DatabaseError
from harness.engines.matching import Matcher, Selection, Sides
from harness.engines.session import Row
from harness.errors import InputError
from harness.schema import Column, Table
from harness.suite.declarations import Intent

EXAMPLES = 3
SMALL = 200  # rows; up to here, a query costs more than its rows do, so one asks about many tables


@dataclass
class Tally:
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, describe: Callable[..., str], *row: object) -> None:
        """Only the first few are described, for there may be millions."""
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(describe(*row))

    def __str__(self) -> str:
        """The examples, to end a message."""
        shown = "; ".join(filter(None, self.examples))
        if not shown:
            return ""
        return f": {shown}; ..." if self.count > len(self.examples) else f": {shown}"


@dataclass
class Changes:
    table: str  # as it is named now
    old: Table | None
    new: Table | None
    rows: int  # that it held
    is_ledger: bool
    lost: Tally = field(default_factory=Tally)
    changed: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    filled: Counter[str] = field(default_factory=Counter)
    dropped_columns: dict[str, int] = field(default_factory=dict)  # undeclared, with the values they held
    added: int = 0
    as_declared: int = 0  # rows deleted and values rewritten
    in_ledger: int = 0  # rows that a ledger's `where` exempts, and that moved
    not_deleted: int = 0

    @property
    def any(self) -> bool:
        """Ledger rows aside."""
        return bool(self.lost.count or self.changed or self.filled or self.added or self.as_declared)


def compare(old: Snapshot, new: Snapshot, intent: Intent, hide_values: bool) -> list[Changes]:
    found, comparisons = [], []
    for table in old.catalog.base_tables:
        # Until a declared rename has happened, as after a refusal, the old name stands.
        twin = new.catalog.table(intent.new_table(table.name)) or new.catalog.table(table.name)
        twin = new.catalog.table(twin.partition_of) if twin and twin.partition_of else twin
        changes = Changes(
            twin.name if twin else table.name, table, twin, old.rows_in(table), intent.is_ledger(table.name)
        )
        if twin:
            if changes.rows:
                comparisons.append(_TableComparison(old, new, table, twin, intent, changes, hide_values))
            changes.added += new.rows_in(twin) - changes.rows
        found.append(changes)
    small = [each for each in comparisons if each.changes.rows <= SMALL and not each.changes.added]
    with old.session.engine.matcher(old.session, new.session) as matcher:
        sides = [Sides(each.old, each.new, each.key) for each in small]
        identical = set(compress(small, matcher.identical(sides))) if small else set()
        for comparison in comparisons:
            comparison.run(matcher, is_identical=comparison in identical)
    known = {changes.table for changes in found}
    for table in new.catalog.base_tables:
        if table.name not in known:
            found.append(Changes(table.name, None, table, 0, intent.is_ledger(table.name), added=new.rows_in(table)))
    return found


class _Everything:
    def __contains__(self, row: object) -> bool:
        return True


class _TableComparison:
    def __init__(
        self, old: Snapshot, new: Snapshot, table: Table, twin: Table, intent: Intent, changes: Changes, hide: bool
    ) -> None:
        self.intent, self.changes, self.hide, self.table = intent, changes, hide, table
        twins = [twin.column(column.name) for column in table.columns]
        if intent.rename:
            renamed = (twin.column(intent.new_column(table.name, column.name)) for column in table.columns)
            twins = [there or here for there, here in zip(renamed, twins, strict=True)]
        kept = list(compress(table.columns, twins))
        self.gone = [column for column, found in zip(table.columns, twins, strict=True) if found is None]
        self.old = Selection(old.session, table, kept)
        self.new = Selection(new.session, twin, list(filter(None, twins)))
        self.names = [column.name for column in kept]
        self.rewrites = [rewrite for rewrite in intent.rewrite if rewrite.covers(table.name)]
        self.stable = set(self.names).difference(*(rewrite.columns for rewrite in self.rewrites))
        self.key = [self.names.index(name) for name in next(filter(self.stable.issuperset, table.keys), ())]

    def run(self, matcher: Matcher, *, is_identical: bool) -> None:
        self._count_dropped(
            [c for c in self.gone if not c.generated and not self.intent.drops(self.table.name, c.name)]
        )
        if not self.names:
            return
        deletes = [delete.where for delete in self.intent.delete if delete.covers(self.table.name)]
        ledgers = [ledger.where for ledger in self.intent.ledger if ledger.covers(self.table.name)]
        if is_identical and not (deletes or ledgers or self.rewrites):  # a `where` that fails must always show
            return
        with ExitStack() as stack:
            deleted, exempt = self._picked(deletes, stack), self._picked(ledgers, stack)
            rewritten = [
                (
                    self._picked([rewrite.where], stack),
                    {p for p, name in enumerate(self.names) if name in rewrite.columns},
                )
                for rewrite in self.rewrites
            ]

            def free(row: Row) -> frozenset[int]:
                return frozenset(position for picked, positions in rewritten if row in picked for position in positions)

            to_delete = self.old.session.value(f"SELECT COUNT(*) {self._from(deletes)}") if deletes else 0
            sides = Sides(self.old, self.new, self.key, () if ledgers else self._fillable())
            unmatched = () if is_identical else matcher.unmatched(sides)
            for old, new in by_key(unmatched, self.key, free, is_unique=self.new.is_keyed_by(self.key)):
                if old is None:
                    continue
                self.changes.added += new is None  # the row counts hide as many new rows as there are gone ones
                if old in exempt:
                    self.changes.in_ledger += old != new
                elif new is not None:
                    self._compare(old, new, free(old))
                elif old in deleted:
                    to_delete -= 1
                    self.changes.as_declared += 1
                else:
                    self.changes.lost.add(self._identify, old)
            self.changes.not_deleted = max(to_delete, 0)
            self.changes.filled += Counter({self.new.columns[p].name: count for p, count in sides.filled.items()})

    def _fillable(self) -> list[int]:
        """The columns whose filled NULLs the engine may count, so that a backfill of every row is quick."""
        columns = enumerate(self.old.columns if self.changes.rows > SMALL else ())
        return [p for p, column in columns if column.nullable and column.name in self.stable and p not in self.key]

    def _compare(self, old: Row, new: Row, free: Container[int]) -> None:
        for position, (was, now) in enumerate(zip(old, new, strict=True)):
            if was == now or same(was, now):
                continue
            name = self.new.columns[position].name
            if position in free:
                self.changes.as_declared += 1
            elif was is None:
                self.changes.filled[name] += 1
            elif not (self.old.columns[position].generated and self.new.columns[position].generated):
                self.changes.changed[name].add(self._describe, old, new, position)

    def _identify(self, row: Row) -> str:
        if self.hide and not self.key:
            return ""
        positions = self.key or range(min(len(row), 4))
        return ", ".join(f"{self.names[p]}={shown(row[p], self.names[p])}" for p in positions)

    def _describe(self, old: Row, new: Row, position: int) -> str:
        was, now = (shown(row[position], self.names[position]) for row in (old, new))
        return self._identify(old) + ("" if self.hide else f" was {was}, is {now}")

    def _count_dropped(self, columns: Sequence[Column]) -> None:
        if columns:
            counts = ", ".join(f"COUNT({self.old.session.quote(column.name)})" for column in columns)
            held = self.old.session.rows(f"SELECT {counts} FROM {self.table.source}")[0]
            self.changes.dropped_columns = {c.name: count for c, count in zip(columns, held, strict=True) if count}

    def _from(self, conditions: Sequence[str | None]) -> str:
        return f"FROM {self.table.source} WHERE " + " OR ".join(f"({where or '1 = 1'}\n)" for where in conditions)

    def _picked(self, conditions: Sequence[str | None], stack: ExitStack) -> Container[Row]:
        if not conditions or None in conditions:
            return _Everything() if conditions else ()
        rows = self.old.session.stream(f"SELECT {self.old.select_list()} {self._from(conditions)}")
        try:
            members = Members(rows, self.key or range(len(self.names)))
        except DatabaseError as error:
            raise InputError(f"The suite's `where` for {self.table.name} fails on the old store: {error}") from None
        stack.callback(members.close)
        return members

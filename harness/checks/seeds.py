"""Hold the rows of a fresh install against the upgraded store: those that it lacks, and those that only it gained."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from harness.checks.comparison.changes import Changes, Tally
from harness.checks.evidence import Check, Evidence
from harness.checks.lineage import Lineage
from harness.checks.secrecy import shown
from harness.checks.snapshot import Snapshot
from harness.checks.steady import Steady, steady_text
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.engines.matching import Selection
from harness.engines.session import Row
from harness.results import Finding
from harness.schema import Table
from harness.suite.intent import Intent
from harness.suite.names import matches
from harness.wording import rows

logger = logging.getLogger(__name__)

CODES = Codes("rows", warnings=["inserted"], advice=["seed-missing"])

MOST_SEEDS = 10_000  # in one table of a fresh install
MOST_ROWS = 50_000  # that are read of one table of a store

_Record = dict[str, object]
_Contents = Counter[tuple[str, ...]]


class _TooManyRowsError(Exception):
    pass


class SeedsCheck(Check):
    name, codes = "seeds", CODES

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        if not evidence.finished:
            return
        lineage = Lineage(evidence.old, evidence.new, evidence.intent)
        for changes in evidence.changes:
            if changes.new and not changes.is_ledger:
                yield from _findings(evidence, lineage, changes, changes.new)


def _findings(evidence: Evidence, lineage: Lineage, changes: Changes, table: Table) -> Iterator[Finding]:
    fresh, missing = evidence.fresh, Tally()
    inserted = _added_by_the_upgrade(lineage, changes, table) - changes.duplicated.count
    name = evidence.tenancy.twin_in_template(table.name) if evidence.tenancy else table.name
    twin = fresh.catalog.table(name) if fresh else None
    if fresh and twin and twin.partition_of is None and fresh.rows_in(twin):
        try:
            seeds = _Seeds(lineage, table, fresh, twin)
            missing = seeds.missing(hide_values=evidence.hide_values)
            if inserted > 0:
                inserted -= seeds.count_gained()
        except (_TooManyRowsError, DatabaseError) as error:  # the second from a ledger's `where`
            logger.debug("The seeds of %s are not compared: %s", table.name, error)
    if missing.count:
        message = f"a fresh install has {rows(missing.count)} that the upgraded store lacks{missing}"
        yield CODES.finding("seed-missing", table.name, message, rows=missing.count)
    if inserted > 0:
        message = f"{rows(inserted)} added to the {changes.rows:,} that it held"
        if fresh:
            message += ", and not to a fresh install"
        yield CODES.finding("inserted", table.name, message, rows=inserted)


def _added_by_the_upgrade(lineage: Lineage, changes: Changes, table: Table) -> int:
    """To a table that held rows, and that no move fills. A ledger's rows do not count."""
    intent, fold = lineage.intent, lineage.new.catalog.fold
    if changes.added <= 0 or not changes.rows or changes.old is None:
        return 0
    if any(move.table and matches(fold(move.table), fold(table.name)) for move in intent.move):
        return 0
    in_ledger = _ledger_condition(intent, changes.old)
    if in_ledger is None:
        return changes.added
    try:
        before = lineage.old.session.value(f"SELECT COUNT(*) FROM {changes.old.source} WHERE {in_ledger}")
        after = lineage.new.session.value(f"SELECT COUNT(*) FROM {table.source} WHERE {in_ledger}")
    except DatabaseError as error:
        logger.debug("A ledger's `where` for %s fails on the upgraded store: %s", table.name, error)
        return changes.added
    return changes.added - max(int(after - before), 0)


def _ledger_condition(intent: Intent, table: Table) -> str | None:
    parts = [f"({ledger.where}\n)" for ledger in intent.ledger if ledger.where and ledger.covers(table.name)]
    return f"COALESCE({' OR '.join(parts)}, FALSE)" if parts else None


class _Seeds:
    """The rows of one table of a fresh install. Only its steady columns are compared."""

    def __init__(self, lineage: Lineage, table: Table, fresh: Snapshot, twin: Table) -> None:
        if fresh.rows_in(twin) > MOST_SEEDS:
            raise _TooManyRowsError(f"a fresh install has over {MOST_SEEDS:,}")
        self._lineage, self._table = lineage, table
        self._was = lineage.old_table(table.name)
        every_name = [column.name for column in twin.columns]
        found = self._read(fresh, twin, every_name)
        steady = Steady.of(fresh.catalog, twin, found)
        self._names = [name for name in steady.names if table.column(name)]
        self._old_names = [name for name in self._names if lineage.old_column(table.name, name)]
        # A key that has gained a column, such as a tenant's, still knows an old row by the rest.
        old_keys = ([name for name in key if name in self._old_names] for key in steady.natural_keys)
        self._keys = [key for key in old_keys if key]
        self._seeds = [dict(zip(every_name, row, strict=True)) for row in found]

    def missing(self, *, hide_values: bool) -> Tally:
        """Not those that the old store had under the same natural key, for a user may have changed them."""
        tally = Tally()
        lacking = _left_over(self._seeds, self._names, _contents(self._new_rows, self._names))
        for key in self._keys if lacking else ():
            # A key that includes an id can repeat without it, so each row stands for one seed.
            spare = _contents(self._old_rows, key) & _contents(self._new_rows, key)
            spare -= _contents(self._seeds, key) - _contents(lacking, key)
            lacking = _left_over(lacking, key, spare)
        for seed in lacking:
            tally.add(str, "" if hide_values else self._describe(seed))
        return tally

    def count_gained(self) -> int:
        """How many of the rows that the upgrade added are seeds."""
        new, old = _contents(self._new_rows, self._old_names), _contents(self._old_rows, self._old_names)
        return ((new - old) & _contents(self._seeds, self._old_names)).total()

    def _describe(self, seed: _Record) -> str:
        return ", ".join(f"{name}={shown(seed[name], name)}" for name in self._names[:4])

    @cached_property
    def _new_rows(self) -> list[_Record]:
        return self._candidates(self._lineage.new, self._table, {name: name for name in self._names})

    @cached_property
    def _old_rows(self) -> list[_Record]:
        if self._was is None:
            return []
        own_names = self._lineage.old_columns(self._table.name, self._old_names) or ()
        return self._candidates(self._lineage.old, self._was, dict(zip(self._old_names, own_names, strict=True)))

    def _candidates(self, at: Snapshot, table: Table, own_names: dict[str, str]) -> list[_Record]:
        """The rows that may be seeds. Of a large table, the engine picks them by one column of text."""
        conditions = []
        if at.rows_in(table) > MOST_SEEDS:
            for name in (*(name for key in self._keys for name in key), *self._old_names):
                values = {seed[name] for seed in self._seeds}
                column = table.column(own_names[name])
                if column and column.kind.family == "text" and all(type(value) is str for value in values):
                    conditions.append(f"{at.session.quote(column.name)} IN {at.session.among(values)}")
                    break
        found = self._read(at, table, list(own_names.values()), conditions)
        return [dict(zip(own_names, row, strict=False)) for row in found]

    def _read(self, at: Snapshot, table: Table, names: Sequence[str], conditions: Sequence[str] = ()) -> list[Row]:
        if in_ledger := _ledger_condition(self._lineage.intent, self._was or self._table):
            conditions = [*conditions, f"NOT {in_ledger}"]
        query = Selection(at.session, table, list(filter(None, map(table.column, names)))).query
        found = list(at.session.stream(f"{query} WHERE {' AND '.join(conditions) or '1 = 1'} LIMIT {MOST_ROWS + 1}"))
        if len(found) > MOST_ROWS:
            raise _TooManyRowsError(f"over {MOST_ROWS:,} rows may be seeds")
        return found


def _content(row: _Record, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(steady_text(row[name]) for name in names)


def _contents(found: Sequence[_Record], names: Sequence[str]) -> _Contents:
    return Counter(_content(row, names) for row in found)


def _left_over(seeds: Sequence[_Record], names: Sequence[str], available: _Contents) -> list[_Record]:
    """The seeds that remain when each of the available contents has stood for one."""
    unused, left = available.copy(), []
    for seed in seeds:
        content = _content(seed, names)
        if unused[content] > 0:
            unused[content] -= 1
        else:
            left.append(seed)
    return left

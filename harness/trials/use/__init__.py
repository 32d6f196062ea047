"""The upgraded database must work: its views, its writes, its ids and its full-text indexes."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property

from harness.checks.sequence import counters
from harness.engines import DatabaseError
from harness.engines.probing import Failure, IndexSearch, Reason
from harness.results import Finding
from harness.run.context import CellContext, Trial, TrialReport
from harness.schema import Definition, Table
from harness.schema.references import mentions, text_of
from harness.schema.triggers import operations_of, text_of_triggers
from harness.trials.use import ids
from harness.trials.use.clone import Clone
from harness.trials.use.findings import CODES, failed_write, unclonable
from harness.trials.use.scope import affected_tables
from harness.trials.use.writes import Write, try_writes

logger = logging.getLogger(__name__)

_ROWS_OF_A_VIEW = 100
_READS_THE_ROW = re.compile(r"\bNEW\s*\.|\(\s*NEW\s*\)", re.I)


class UseTrial(Trial):
    name, codes, order = "use", CODES, 20
    spans_all_releases = True

    def run(self, context: CellContext, options: object) -> TrialReport:
        if context.first_run.refused or not context.first_run.changed:
            return TrialReport()
        try:
            spare = context.spare
        except DatabaseError as error:  # the rerun has reported any cause but a broken trigger
            logger.info("The upgraded store cannot be copied, so it is not used: %s", error)
            return TrialReport(list(unclonable(context)))
        with ExitStack() as stack:
            new = stack.enter_context(Clone.open(context, spare, context.upgraded, context.upgraded_catalog))
            return TrialReport(list(_Comparison(context, new, stack).findings()))


class _Comparison:
    """Tries the upgraded store, and the old one only to see whether a failure is new."""

    def __init__(self, context: CellContext, new: Clone, stack: ExitStack) -> None:
        self._context, self._new, self._stack = context, new, stack
        self._old_tables = {}
        for table in context.old_catalog.tables.values():
            self._old_tables[new.catalog.fold(context.intent.new_table(table.name))] = table
        with context.snapshot(context.upgraded) as upgraded:
            self._counters = counters(upgraded)
        self._counted = {(counter.table, counter.name) for counter in self._counters}

    @cached_property
    def _old(self) -> Clone:
        context = self._context
        copy = self._stack.enter_context(context.clone(context.old))
        return self._stack.enter_context(Clone.open(context, copy, context.old, context.old_catalog))

    def _old_table(self, table: Table) -> Table | None:
        return self._old_tables.get(self._new.catalog.fold(table.name))

    def findings(self) -> Iterator[Finding]:
        """Reads come first, since not every table can roll a write back."""
        context, catalog = self._context, self._new.catalog
        unplannable = {found.table for found in context.first_run.findings if found.code == "integrity.broken-view"}
        views = [view for view in catalog.of_kind("view") if view.name not in unplannable]
        views = [view for view in views if not self._new.reaches_outside(text_of(view))]
        tables = affected_tables(catalog, context.first_run.changed, context.intent)
        for view in views:
            yield from self._read(view)
        for table in catalog.stored_tables:
            yield from self._search(table)
        for unreadable in catalog.of_kind("virtual table"):
            yield from self._read_virtual_table(unreadable.name)
        yield from ids.exhausted(context, self._counters, tables)
        for table in catalog.stored_tables if catalog.of_kind("sequence") else ():
            yield from self._repeated_ids(table)
        for table in tables:
            if old := self._old_table(table):
                yield from ids.no_longer_issued(context, old, table)
            yield from self._write(table, old)
        for view in views:
            if operations_of(catalog, view.name) and (writable := self._new.view_as_table(view.name)):
                yield from self._write(writable, None)

    def _read(self, view: Definition) -> Iterator[Finding]:
        statement = f"SELECT * FROM {view.source} LIMIT {_ROWS_OF_A_VIEW}"
        failure = self._new.attempt(statement)
        if not isinstance(failure, Failure) or failure.reason in (Reason.GUARD, Reason.INCONCLUSIVE):
            return
        if any(old.name == view.name for old in self._context.old_catalog.of_kind("view")):
            if isinstance(self._old.attempt(statement), Failure):
                return
        elif "materialized" in view.attributes or self._names_materialized_view(failure):
            return  # a new one is often left for the application to fill
        yield CODES.finding("view", view.name, f"{statement} fails: {failure.shown}", object=view.name)

    def _names_materialized_view(self, failure: Failure) -> bool:
        materialized = [each.name for each in self._new.catalog.of_kind("view") if "materialized" in each.attributes]
        return any(mentions(failure.message, name) for name in materialized)

    def _search(self, table: Table) -> Iterator[Finding]:
        reported = set()
        for search in self._new.searches(table):
            problem = None if search.index in reported else self._new.problem_with(search)
            if problem and self._is_new(search):
                reported.add(search.index)
                yield CODES.finding("search", table.name, f"{search.shown} {problem}", object=search.index)

    def _read_virtual_table(self, name: str) -> Iterator[Finding]:
        """The catalog could not read it. That is a fault if it misses a table or a column, and not only its module."""
        statement = f"SELECT * FROM {self._new.session.quote(name)} LIMIT 1"
        failure = self._new.attempt(statement)
        was_unreadable = any(old.name == name for old in self._context.old_catalog.of_kind("virtual table"))
        if isinstance(failure, Failure) and failure.names and not was_unreadable:
            yield CODES.finding("search", name, f"{statement} fails: {failure.shown}", object=name)

    def _is_new(self, search: IndexSearch) -> bool:
        old = self._context.old_catalog.table(search.table)
        if old is None or not any(each.index == search.index for each in self._old.searches(old)):
            return search.is_certain
        return self._old.problem_with(search) is None

    def _repeated_ids(self, table: Table) -> Iterator[Finding]:
        for column in table.columns:
            if (table.name, column.name) in self._counted or not (repeated := self._new.repeated_id(table, column)):
                continue
            old = self._old_table(table)
            was = old and old.column(column.name)
            is_old = bool(old and was and self._old.repeated_id(old, was) == repeated)
            yield ids.repeated(self._context, table, column, repeated, is_old)

    def _write(self, table: Table, old: Table | None) -> Iterator[Finding]:
        writes = try_writes(self._new, table)
        if old:
            yield from self._closed_to_inserts(table, old, _inserts(writes))
        faults = [write for write in writes if self._is_fault(write)]
        if not faults:
            return
        if old is None and table.name not in self._new.catalog.tables:
            old = self._old.view_as_table(table.name)
        before = try_writes(self._old, old) if old else []
        reported = set()
        for write in faults:
            if write.operation not in reported and not write.failed_among(before):
                reported.add(write.operation)
                yield failed_write(self._context, table, write)

    def _closed_to_inserts(self, table: Table, old: Table, inserts: list[Write]) -> Iterator[Finding]:
        """A guard may refuse any one row. One that refuses without a look at the row has closed the table."""
        if not inserts or not all(write.is_guarded and not write.is_fault for write in inserts):
            return
        triggers = text_of_triggers(self._new.catalog, table.name, "insert")
        if not triggers or _READS_THE_ROW.search(triggers) or self._new.prober.reads_session_state(triggers):
            return
        if any(write.failure is None for write in _inserts(try_writes(self._old, old))):
            yield failed_write(self._context, table, inserts[0], "refused")

    def _is_fault(self, write: Write) -> bool:
        if write.failure is None or not write.is_fault:
            return False
        if write.failure.reason is Reason.OVERFLOW:  # the probes themselves may have used up the last ids
            return not any(map(ids.is_near_its_end, self._counters))
        return True


def _inserts(writes: list[Write]) -> list[Write]:
    return [write for write in writes if write.operation == "insert"]

"""The downgraded store against the old one."""

from collections.abc import Iterator
from dataclasses import replace

from harness.checks import integrity, rows
from harness.checks.comparison.changes import Changes
from harness.checks.comparison.declared import picking
from harness.checks.drift import finding_of
from harness.checks.evidence import Evidence
from harness.checks.moves import queries_of
from harness.checks.queries import QueriesCheck
from harness.checks.sequence import SequenceCheck
from harness.checks.snapshot import Snapshot
from harness.results import Finding
from harness.run.context import CellContext
from harness.schema.diff import Difference
from harness.schema.grants import grant_differences
from harness.suite.declarations import Ledger, Move, Rewrite
from harness.suite.intent import Intent
from harness.toml_text import table_of
from harness.trials.downgrade.findings import CODES
from harness.wording import rows as counted

# Django adds rows to these for each new model, outside any migration, and leaves them when it migrates back.
KEPT_BY_FRAMEWORK = ("django_content_type", "auth_permission")

_AFTER = "after the upgrade and the downgrade"

# For each kind of loss on the way back, the upgrade's own findings that would explain it.
_EXPLAINED_BY = {
    "rows.lost": ("rows.lost", "rows.table-dropped"),
    "rows.changed": ("rows.changed", "rows.column-dropped", "tenant.owner-changed"),
}


class RoundTrip:
    def __init__(self, context: CellContext, old: Snapshot, down: Snapshot) -> None:
        self._context, self._declared = context, context.intent
        self._evidence = Evidence(old, down, None, _losses_of(context.intent), hide_values=context.hide_values)

    def findings(self) -> list[Finding]:
        found = list(self._schema())
        is_schema_whole = not any(each.fails for each in found)
        for changes in self._evidence.changes:
            if changes.old and changes.new and not changes.is_ledger:
                found += [*self._losses(changes), *self._fills(changes), *self._leftovers(changes)]
                found += self._declared_losses(changes)
        return [*found, *self._moves(is_schema_whole), *self._damage()]

    def _schema(self) -> Iterator[Finding]:
        evidence, sides = self._evidence, ("the downgraded store", "the old store")
        for each in [*evidence.differences, *grant_differences(evidence.new.catalog, evidence.old.catalog)]:
            is_in_ledger = self._declared.is_ledger(each.table or "")  # a tool keeps its own tables
            if each.what not in ("column-order", "not-compared") and not is_in_ledger:
                is_harmless = each.cosmetic or self._is_default_for_lost_values(each)
                yield finding_of(each, CODES, "schema-differs", sides, "cosmetic" if is_harmless else None)

    def _is_default_for_lost_values(self, difference: Difference) -> bool:
        """A NOT NULL column cannot come back to a table with rows without one."""
        if difference.what != "column-default":
            return False
        was = difference.things[1]
        return not (was.nullable or was.default) and self._declared.drops(difference.table or "", was.name)

    def _losses(self, changes: Changes) -> Iterator[Finding]:
        for found in rows.findings_in(changes, Intent(), finished=False):
            if found.code in ("rows.lost", "rows.changed") and not self._is_accepted_of_upgrade(found):
                yield _recoded(found, "rows-differ")

    def _fills(self, changes: Changes) -> Iterator[Finding]:
        for column, count in changes.filled.items():
            message = f"{_AFTER}, column {column} has a value in {counted(count)} where it was NULL"
            table, name = self._upgraded_names(changes.table, column)
            upgrades = [each for each in self._upgrades_findings(table, name) if each.code == "rows.filled"]
            if self._is_accepted_of_upgrade(Finding("rows.changed", "error", changes.table, "", object=column)):
                continue
            if count > sum(each.rows or 0 for each in upgrades):
                yield CODES.finding("rows-differ", changes.table, message, object=column, rows=count, cause="filled")
            elif self._declared.reason_for(Finding("rows.backfilled", "warning", table, "", object=name)):
                yield CODES.finding("not-restored", changes.table, f"{message}, as declared", object=column, rows=count)
            else:
                where = f"{self._context.engine.quote(column)} IS NULL"
                found = CODES.finding("backfill-stays", changes.table, message, object=column, rows=count)
                yield replace(found, suggestion=table_of("rewrite", table=changes.table, columns=column, where=where))

    def _leftovers(self, changes: Changes) -> Iterator[Finding]:
        # Rows that were declared to go may come back under other keys.
        count = changes.added - changes.in_ledger - self._ledger_rows_gained(changes)
        if count > 0:
            message = f"{_AFTER}, it has {counted(count)} that the old store lacks"
            name = "not-restored" if changes.table in KEPT_BY_FRAMEWORK else "rows-differ"
            yield CODES.finding(name, changes.table, message, rows=count, cause="added")

    def _ledger_rows_gained(self, changes: Changes) -> int:
        conditions = [ledger.where for ledger in self._declared.ledger if ledger.covers(changes.table)]
        if not (conditions and changes.added > 0 and changes.old and changes.new):
            return 0
        if not all(changes.new.column(column.name) for column in changes.old.columns):
            return changes.added  # the conditions may not run, and the schema's findings say why
        query = f"SELECT COUNT(*) {picking(changes.old, conditions)}"
        return max(int(self._evidence.new.session.value(query) - self._evidence.old.session.value(query)), 0)

    def _declared_losses(self, changes: Changes) -> Iterator[Finding]:
        for column, rewritten in changes.rewritten.items():
            message = f"column {column} does not get its old value back in {counted(rewritten.count)}, as declared"
            yield CODES.finding("not-restored", changes.table, message, object=column, rows=rewritten.count)

    def _moves(self, is_schema_whole: bool) -> Iterator[Finding]:
        """What was moved is not lost, so the old query must give the same rows on both stores."""
        evidence, moves = self._evidence, []
        unmoved = replace(evidence, new=evidence.old, finished=False)
        for move in self._declared.move:
            query = move.old or queries_of(move.model_copy(update={"to": move.source, "renamed": {}}), unmoved)[0]
            moves.append(Move(name=move.name, table=move.source or move.table, old=query, new=query))
        for found in QueriesCheck().run(replace(evidence, intent=Intent(move=moves))):
            if found.code == "rows.move-differs" or is_schema_whole:
                message = found.message.replace("old query", "old store").replace("new one", "downgraded one")
                yield _recoded(replace(found, message=message.replace("new query", "downgraded store")), "rows-differ")

    def _damage(self) -> Iterator[Finding]:
        evidence = self._evidence
        for found in [*SequenceCheck().run(evidence), *integrity.check(evidence.old, evidence.new, Intent())]:
            is_new_column = self._declared.drops(found.table or "", found.object or "")
            if found.code == "sequence.lowered" and is_new_column:
                continue
            if found.fails and not self._is_accepted_of_upgrade(found):
                yield _recoded(found, "damaged")

    def _is_accepted_of_upgrade(self, found: Finding) -> bool:
        """An acceptance declares a loss too, though of no more rows than the upgrade lost."""
        for each in self._upgrades_findings(*self._upgraded_names(found.table or "", found.object)):
            if each.code in _EXPLAINED_BY.get(found.code, (found.code,)) and self._declared.reason_for(each):
                return (found.rows or 0) <= (each.rows or 0) or each.code == "rows.column-dropped"
        return False

    def _upgraded_names(self, table: str, column: str | None) -> tuple[str, str | None]:
        return self._declared.new_table(table), column and self._declared.new_column(table, column)

    def _upgrades_findings(self, table: str, object: str | None) -> list[Finding]:
        findings = self._context.first_run.findings
        return [each for each in findings if each.table == table and (each.object or table) == (object or table)]


def _losses_of(declared: Intent) -> Intent:
    """Values that were declared lost may come back as anything, and rows need not come back. Names must."""
    rewrites = [Rewrite(table=each.table, columns=each.columns, where=each.where) for each in declared.rewrite]
    rewrites += [Rewrite(table=drop.table, columns=drop.columns) for drop in declared.drop if drop.columns]
    exempt = [Ledger(table=drop.table) for drop in declared.drop if drop.table and not drop.columns]
    exempt += [Ledger(table=delete.table, where=delete.where) for delete in declared.delete if delete.table]
    return Intent(rewrite=rewrites, ledger=[*(each for each in declared.ledger if each.table), *exempt])


def _recoded(found: Finding, name: str) -> Finding:
    message = f"{_AFTER}, {found.message}"
    return CODES.finding(
        name, found.table, message, object=found.object, rows=found.rows, cause=found.code, marks=found.marks
    )

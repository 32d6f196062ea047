"""Rows and values that the upgrade lost or changed without saying so."""

from collections.abc import Iterator

from harness.checks import tenant
from harness.checks.comparison.changes import Changes
from harness.checks.comparison.moments import is_since
from harness.checks.evidence import Check, Evidence
from harness.codes import Codes
from harness.results import Finding
from harness.suite.intent import Intent
from harness.wording import rows

CODES = Codes(
    "rows",
    errors=["lost", "changed", "column-dropped", "table-dropped", "not-deleted", "duplicated"],
    warnings=["backfilled"],
    notes=["added", "filled"],
)


class RowsCheck(Check):
    name, codes, order = "rows", CODES, 10

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        for changes in evidence.changes:
            yield from findings_in(changes, evidence.intent, finished=evidence.finished)
            if not changes.is_ledger:
                yield from _backfills(changes, evidence)


def findings_in(changes: Changes, intent: Intent, *, finished: bool = True) -> Iterator[Finding]:
    table = changes.table
    if changes.is_ledger:
        return
    if changes.new is None and changes.rows and not intent.drops(table):
        message = f"the table is gone, with its {rows(changes.rows)}"
        yield CODES.finding("table-dropped", table, message, rows=changes.rows)
    for column, count in changes.dropped_columns.items():
        message = f"column {column} is gone, and had a value in {rows(count)}"
        yield CODES.finding("column-dropped", table, message, object=column, rows=count)
    if count := changes.lost.count:
        yield CODES.finding("lost", table, f"{rows(count)} lost{changes.lost}", rows=count, marks=changes.lost.marks)
    if count := changes.duplicated.count:
        message = f"{rows(count)} more with the key of an old row, which had it alone{changes.duplicated}"
        yield CODES.finding("duplicated", table, message, rows=count)
    for column, tally in changes.changed.items():
        is_owner = changes.new and changes.new.fold(column) == changes.new.fold(intent.tenant_column or "")
        codes, name = (tenant.CODES, "owner-changed") if is_owner else (CODES, "changed")
        message = f"column {column} changed in {rows(tally.count)}{tally}"
        yield codes.finding(name, table, message, object=column, rows=tally.count, marks=tally.marks)
    if changes.not_deleted and finished:
        message = f"{rows(changes.not_deleted)} that should go stayed"
        yield CODES.finding("not-deleted", table, message, rows=changes.not_deleted)
    for column, count in changes.filled.items():
        message = f"column {column} was NULL and is filled in {rows(count)}"
        yield CODES.finding("filled", table, message, object=column, rows=count)
    if changes.added > 0:
        yield CODES.finding("added", table, f"{rows(changes.added)} added", rows=changes.added)


def _backfills(changes: Changes, evidence: Evidence) -> Iterator[Finding]:
    """An application takes NULL to mean something, such as that a row is not deleted."""
    table = changes.new
    for name, count in changes.filled.items():
        column = table and table.column(name)
        if not (table and column) or column is table.column(evidence.intent.tenant_column or ""):
            continue
        # A time that was copied from another column of the row is not the run's, however recent it is.
        is_timed = any(now not in row and is_since(now, evidence.started) for row, now in changes.fills.get(name, ()))
        if is_timed or column.nullable:
            how = "with the time of the run" if is_timed else "though it stays nullable"
            message = f"column {name} was NULL in {rows(count)}, and is filled {how}"
            yield CODES.finding("backfilled", changes.table, message, object=name, rows=count)

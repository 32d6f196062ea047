"""Rows and values that the upgrade lost or changed without saying so."""

from collections.abc import Iterator

from harness.checks import tenant
from harness.checks.comparison.tables import Changes
from harness.checks.evidence import Check, Evidence
from harness.codes import Codes
from harness.results import Finding
from harness.suite.declarations import Intent
from harness.wording import rows

CODES = Codes(
    "rows", errors=["lost", "changed", "column-dropped", "table-dropped", "not-deleted"], notes=["added", "filled"]
)


class RowsCheck(Check):
    name, codes, order = "rows", CODES, 10

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        for changes in evidence.changes:
            yield from findings_in(changes, evidence.intent, finished=evidence.finished)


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
        yield CODES.finding("lost", table, f"{rows(count)} lost{changes.lost}", rows=count)
    for column, tally in changes.changed.items():
        is_owner = changes.new and changes.new.fold(column) == changes.new.fold(intent.tenant_column or "")
        codes, name = (tenant.CODES, "owner-changed") if is_owner else (CODES, "changed")
        message = f"column {column} changed in {rows(tally.count)}{tally}"
        yield codes.finding(name, table, message, object=column, rows=tally.count)
    if changes.not_deleted and finished:
        message = f"{rows(changes.not_deleted)} that should go stayed"
        yield CODES.finding("not-deleted", table, message, rows=changes.not_deleted)
    for column, count in changes.filled.items():
        message = f"column {column} was NULL and is filled in {rows(count)}"
        yield CODES.finding("filled", table, message, object=column, rows=count)
    if changes.added > 0:
        yield CODES.finding("added", table, f"{rows(changes.added)} added", rows=changes.added)

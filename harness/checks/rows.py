"""Rows and values that the upgrade lost or changed without saying so."""

from collections.abc import Iterable, Iterator

from harness.checks.codes import finding, rows
from harness.checks.comparison import Changes
from harness.checks.intent import Intent
from harness.results import Finding


def check(compared: Iterable[Changes], intent: Intent, *, finished: bool = True) -> Iterator[Finding]:
    for changes in compared:
        table = changes.table
        if changes.is_ledger:
            continue
        if changes.new is None and changes.rows and not intent.drops(table):
            yield finding("rows.table-dropped", table, f"the table is gone, with its {rows(changes.rows)}")
        for column, count in changes.dropped_columns.items():
            yield finding("rows.column-dropped", table, f"column {column} is gone, and had a value in {rows(count)}")
        if changes.lost.count:
            yield finding("rows.lost", table, f"{rows(changes.lost.count)} lost{changes.lost}")
        for column, tally in changes.changed.items():
            is_owner = changes.new and changes.new.fold(column) == changes.new.fold(intent.tenant_column or "")
            code = "tenant.owner-changed" if is_owner else "rows.changed"
            yield finding(code, table, f"column {column} changed in {rows(tally.count)}{tally}")
        if changes.not_deleted and finished:
            yield finding("rows.not-deleted", table, f"{rows(changes.not_deleted)} that should go stayed")
        for column, count in changes.filled.items():
            yield finding("rows.filled", table, f"column {column} was NULL and is filled in {rows(count)}")
        if changes.added > 0:
            yield finding("rows.added", table, f"{rows(changes.added)} added")

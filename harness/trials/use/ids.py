"""Ids that cannot be issued, or that are going to be issued twice."""

import re
from collections.abc import Iterator, Sequence

from harness.checks.secrecy import shown
from harness.checks.sequence import counters
from harness.engines.counters import IdCounter
from harness.results import Finding
from harness.run.context import CellContext
from harness.schema import Column, Table
from harness.schema.references import mentions
from harness.schema.triggers import reachable_triggers
from harness.trials.use.findings import CODES

_MORE_THAN_PROBES_USE = 1000


def is_near_its_end(counter: IdCounter) -> bool:
    return counter.left is not None and counter.left < _MORE_THAN_PROBES_USE


def exhausted(context: CellContext, new: Sequence[IdCounter], affected: Sequence[Table]) -> Iterator[Finding]:
    """It is no fault of the upgrade's only if the old store was the same, and nothing near it changed."""
    spent = [counter for counter in new if counter.left == 0 and not context.intent.is_ledger(counter.table)]
    if not spent:
        return
    with context.snapshot(context.old) as old:
        before = {(counter.table, counter.name) for counter in counters(old) if counter.left == 0}
    changed = context.first_run.changed
    defaults = " ".join(str(c.default) for table in affected if table.name in changed for c in table.columns)
    for counter in spent:
        table = context.upgraded_catalog.table(counter.table)
        statement = f"nextval of {counter.name}"
        if table and table.column(counter.name):
            statement = f"INSERT INTO {table.name} without {counter.name}"
        message = f"{statement} fails: the ids end at {counter.last}, and none is left"
        is_touched = counter.table in changed or (table is None and mentions(defaults, counter.name))
        is_old = (counter.table, counter.name) in before and not is_touched
        yield _finding(counter.table, counter.name, message, "exhausted", is_old)


def repeated(context: CellContext, table: Table, column: Column, value: str, is_old: bool) -> Finding:
    example = "an id" if context.hide_values else shown(value, column.name)
    message = f"INSERT INTO {table.name} without {column.name} is going to issue {example}, which a row has already"
    return _finding(table.name, column.name, message, "repeated", is_old)


def no_longer_issued(context: CellContext, old: Table, new: Table) -> Iterator[Finding]:
    """A key that became a UUID, or another table's id, is meant to come from the application."""
    for was in old.columns:
        column = new.column(context.intent.new_column(old.name, was.name)) if was.identity else None
        if column is None or column.identity or column.default or column.generated:
            continue
        if column.kind.family != "integer" or (column.name,) not in new.keys:
            continue
        if any(column.name in key.columns for key in new.foreign_keys):
            continue
        triggers = reachable_triggers(context.upgraded_catalog, new.name, "insert")
        if not any(_assigns(text, column.name) for _, text in triggers):
            message = f"INSERT INTO {new.name} without {column.name} no longer gets an id, as it did in the old store"
            yield _finding(new.name, column.name, message, "not issued", is_old=False)


def _assigns(trigger: str, column: str) -> bool:
    field = rf"NEW\W+{re.escape(column)}\b"
    return re.search(rf"{field}\W?\s*:?=|INTO\s+{field}", trigger, re.I) is not None


def _finding(table: str, name: str, message: str, cause: str, is_old: bool) -> Finding:
    if is_old:
        message += ", as in the old store"
    return CODES.finding("id", table, message, object=name, cause=cause, severity="cosmetic" if is_old else None)

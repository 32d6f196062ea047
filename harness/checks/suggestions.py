"""The narrowest declaration that is true of a finding, as lines to paste into the suite file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from harness.checks.comparison.changes import Changes
from harness.checks.comparison.declared import picking
from harness.checks.evidence import Evidence
from harness.checks.queries import unpaired
from harness.checks.secrecy import can_be_shown
from harness.engines import DatabaseError
from harness.engines.matching import Selection, cancel
from harness.results import Finding
from harness.schema import Column, Table
from harness.toml_text import table_of

logger = logging.getLogger(__name__)

_MOST_CANDIDATES = 20  # for a new name; each costs a pass over the table


def with_suggestion(found: Finding, evidence: Evidence) -> Finding:
    is_a_fault = (found.fails or found.fails_if_strict) and not evidence.intent.reason_for(found)
    if found.suggestion or not (is_a_fault and found.table):
        return found
    changes = next((each for each in evidence.changes if each.old and each.table == found.table), None)
    try:
        suggestion = _for_rows(found, changes, evidence) if changes else None
    except DatabaseError as error:
        logger.debug("Nothing narrower than an acceptance could be found for %s: %s", found.code, error)
        return found
    return replace(found, suggestion=suggestion or _excuse_for(found))


def _excuse_for(found: Finding) -> str | None:
    if found.code.startswith("schema."):
        objects = None if found.object == found.table else found.object
        return table_of("alter", table=found.table, objects=objects, code=found.code)
    if found.code == "rows.backfilled":
        return table_of("backfill", table=found.table, columns=found.object)
    return table_of("insert", table=found.table) if found.code == "rows.inserted" else None


def _for_rows(found: Finding, changes: Changes, evidence: Evidence) -> str | None:
    table, intent = changes.old, evidence.intent
    assert table
    if not found.code.startswith(("rows.", "schema.")):
        return None
    if changes.new is None:
        if new_name := _new_table_name(table, changes.rows, evidence):
            return table_of("rename", table=table.name, to=new_name)
        return None if intent.drops(table.name) else table_of("drop", table=table.name)
    column = next((c for c in table.columns if intent.new_column(table.name, c.name) == found.object), None)
    if column and found.object and not changes.new.column(found.object) and not intent.drops(table.name, column.name):
        if column.name in changes.dropped_columns and (new_name := _new_column_name(column, changes, evidence)):
            return table_of("rename", table=table.name, column=column.name, to=new_name)
        return table_of("drop", table=table.name, columns=column.name)
    if column and found.code == "rows.changed":
        return table_of("rewrite", table=table.name, columns=column.name)
    if found.code == "rows.lost":
        if changes.lost.count + changes.deleted == changes.rows:
            return table_of("delete", table=table.name)
        where = next(_conditions_for_lost_rows(table, changes, evidence), None)
        return where and table_of("delete", table=table.name, where=where)
    return None


def _new_table_name(table: Table, rows: int, evidence: Evidence) -> str | None:
    added = [each.new for each in evidence.changes if each.new and not each.old and each.added == rows]
    for twin in added[:_MOST_CANDIDATES]:
        kept = [column for column in table.columns if twin.column(column.name)]
        arrived = [found for column in kept if (found := twin.column(column.name))]
        is_alike = 2 * len(kept) > len(table.columns) if rows else len(kept) == len(table.columns) == len(twin.columns)
        if is_alike and _hold_the_same(evidence, table, kept, twin, arrived):
            return twin.name
    return None


def _new_column_name(column: Column, changes: Changes, evidence: Evidence) -> str | None:
    table, twin, intent = changes.old, changes.new, evidence.intent
    assert table
    assert twin
    old_names = {twin.fold(intent.new_column(table.name, each.name)): each for each in table.columns}
    key = [each for name in next(iter(twin.keys), ()) if (each := twin.column(name)) and twin.fold(name) in old_names]
    old_key = [old_names[twin.fold(each.name)] for each in key]
    for candidate in [each for each in twin.columns if twin.fold(each.name) not in old_names][:_MOST_CANDIDATES]:
        if _hold_the_same(evidence, table, [*old_key, column], twin, [*key, candidate]):
            return candidate.name
    return None


def _hold_the_same(evidence: Evidence, table: Table, old: Sequence[Column], twin: Table, new: Sequence[Column]) -> bool:
    sides = Selection(evidence.old.session, table, old), Selection(evidence.new.session, twin, new)
    with (
        closing(sides[0].session.stream(sides[0].query)) as was,
        closing(sides[1].session.stream(sides[1].query)) as now,
    ):
        return not any(side == "old" for side, _ in list(unpaired(cancel(was, now))))


def _conditions_for_lost_rows(table: Table, changes: Changes, evidence: Evidence) -> Iterator[str]:
    """Each picks those rows and no others: a value that they alone share, or else their keys."""
    session, lost = evidence.old.session, changes.lost_rows
    key = next(iter(table.keys), ())
    if len(lost) < changes.lost.count or not lost:  # those that we have not seen may be others than it picks
        return
    shared = [name for name in lost[0] if name not in key and all(row[name] == lost[0][name] for row in lost)]
    shared.sort(key=lambda name: not isinstance(lost[0][name], str | None))
    for name in shared if len(lost) > 1 or not key else ():
        if not evidence.hide_values and can_be_shown(lost[0][name], name):
            where = session.matching({name: lost[0][name]})
            if session.value(f"SELECT COUNT(*) {picking(table, [where])}") == len(lost):
                yield where
    if key and all(name in row and can_be_shown(row[name], name) for row in lost for name in key):
        if len(key) == 1:
            yield f"{session.quote(key[0])} IN {session.among(row[key[0]] for row in lost)}"
        else:
            yield " OR ".join(f"({session.matching({name: row[name] for name in key})})" for row in lost)

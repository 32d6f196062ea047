"""Which tables an upgrade could affect, and which triggers a write could fire."""

import re
from collections.abc import Collection

from harness.engines import Engine
from harness.schema import Catalog, Definition, Table
from harness.schema.references import mentions, text_of, with_what_it_uses
from harness.suite.intent import Intent

OPERATIONS = ("insert", "update", "delete")
_TABLE_FOLLOWS = re.compile(r"\s(ON|TO)\s", re.I)


def affected_tables(catalog: Catalog, changed: Collection[str], intent: Intent) -> list[Table]:
    """A trigger or a routine can reach anything, even by a name that it computes, so any table with one counts."""
    changed = {catalog.fold(name) for name in changed}
    names = set(changed)
    for definition in catalog.definitions:
        if definition.kind in ("trigger", "rule") and definition.table:
            names.add(catalog.fold(definition.table))
    others = [routine.name for routine in catalog.of_kind("routine")]
    others += [each.name for each in catalog.definitions if not each.table and catalog.fold(each.name) in changed]
    others += [each.name for each in catalog.of_kind("sequence") if catalog.fold(each.table or "") in changed]
    others = list({name.partition("(")[0].rpartition(".")[2] for name in others})  # each schema may have the same
    for table in catalog.tables.values():
        own = catalog.fold(table.name)
        for key in table.foreign_keys:
            ends = {own, catalog.fold(key.target)}
            if ends & changed:
                names |= ends
        if table.partition_of and own in changed:
            names.add(table.partition_of)
        if others and _uses_any(table, others):
            names.add(own)
    found = []
    for table in catalog.tables.values():
        is_covered_by_parent = table.partition_of and not triggers_on(catalog, table.name)
        if catalog.fold(table.name) in names and not is_covered_by_parent and not intent.is_ledger(table.name):
            found.append(table)
    return found


def is_open_to_rows(engine: Engine, catalog: Catalog, table: Table) -> bool:
    """Not if an INSERT could reach beyond the scratch database."""
    programs = [text_of_triggers(catalog, table.name, "insert")]
    programs += [column.default.text for column in table.columns if column.default]
    return engine.filling.takes_rows(table) and not engine.prober.reaches_outside(" ".join(programs), catalog)


def _uses_any(table: Table, names: Collection[str]) -> bool:
    texts = [expression.text for _, _, expression in table.expressions() if expression.form != "column"]
    text = " ".join([*texts, *(column.type for column in table.columns)])
    return any(mentions(text, name) for name in names)


def triggers_on(catalog: Catalog, table: str) -> list[Definition]:
    """PostgreSQL's rules count as triggers."""
    found = []
    for each in [*catalog.of_kind("trigger"), *catalog.of_kind("rule")]:
        if catalog.fold(each.table or "") == catalog.fold(table):
            found.append(each)
    return found


def fires_on(trigger: Definition, operation: str) -> bool:
    text = str(trigger.attributes.get("fires") or text_of(trigger))
    if trigger.kind == "rule":
        return mentions(text, f"ON {operation} TO")
    return mentions(_TABLE_FOLLOWS.split(text)[0], operation)


def operations_of(catalog: Catalog, table: str) -> list[str]:
    """Those that fire a trigger."""
    triggers = triggers_on(catalog, table)
    return [operation for operation in OPERATIONS if any(fires_on(trigger, operation) for trigger in triggers)]


def reachable_triggers(catalog: Catalog, table: str, operation: str) -> list[tuple[Definition, str]]:
    """The table's own, then those of the tables that they mention. Each comes with its text and its routines'."""
    own = [trigger for trigger in triggers_on(catalog, table) if fires_on(trigger, operation)]
    found = [(trigger, with_what_it_uses(text_of(trigger), catalog)) for trigger in own]
    waiting = [trigger for trigger in catalog.of_kind("trigger") if trigger.table != table]
    for _, text in found:
        reached = [trigger for trigger in waiting if mentions(text, trigger.table or "")]
        waiting = [trigger for trigger in waiting if trigger not in reached]
        found += [(trigger, with_what_it_uses(text_of(trigger), catalog)) for trigger in reached]
    return found


def text_of_triggers(catalog: Catalog, table: str, operation: str) -> str:
    return "\n".join(text for _, text in reachable_triggers(catalog, table, operation))

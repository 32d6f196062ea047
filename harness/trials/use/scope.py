"""Which tables an upgrade could affect."""

from collections.abc import Collection

from harness.schema import Catalog, Table
from harness.schema.references import bare_name, mentions
from harness.schema.triggers import triggers_on
from harness.suite.intent import Intent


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
    others = list(set(map(bare_name, others)))  # each schema may have the same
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


def _uses_any(table: Table, names: Collection[str]) -> bool:
    texts = [expression.text for _, _, expression in table.expressions() if expression.form != "column"]
    text = " ".join([*texts, *(column.type for column in table.columns)])
    return any(mentions(text, name) for name in names)

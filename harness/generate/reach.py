"""The tables that get no generated row, because an INSERT could reach beyond the scratch database."""

from harness.engines import Engine
from harness.schema import Catalog
from harness.schema.triggers import text_of_triggers

REASON = "a write to it may reach another server"


def outward_tables(engine: Engine, catalog: Catalog) -> set[str]:
    """By a trigger or a default. A partition gets rows through its parent, so the two count together."""
    found = set()
    for table in catalog.tables.values():
        programs = [text_of_triggers(catalog, table.name, "insert")]
        programs += [column.default.text for column in table.columns if column.default]
        if engine.prober.reaches_outside(" ".join(programs), catalog):
            found.add(table.partition_of or table.name)
    return found | {table.name for table in catalog.tables.values() if table.partition_of in found}

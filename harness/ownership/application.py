"""What the application declares, told from its store where no registry says it."""

from collections import defaultdict
from pathlib import Path

from harness.ownership.deployment import Deployment
from harness.ownership.indexes import described
from harness.ownership.inventory import PLATFORM_PREFIXES
from harness.ownership.naming import object_of
from harness.ownership.registry import ColumnSpec, Registry, TableSpec, load_registry, platform_registry
from harness.ownership.steps.permissions import GRANTS, POSITIONS, SETS
from harness.ownership.terms import SEEDED, TENANT
from harness.schema import Column, Table

_COPIES = {
    "permission_sets": SETS,
    "positions": POSITIONS,
    "webhooks": "sys_webhook",
    "sharing_rules": "sys_sharing_rule",
}


def registry_of(deployment: Deployment, given: Path | None) -> Registry:
    """A registry that lists tables is the whole truth. One of names alone leaves the tables to the store."""
    platform = platform_registry()
    if given is None and not _is_the_workshop(deployment):
        declared = Registry(platform.tables, _names_in(deployment, platform))
    else:
        declared = load_registry(given)
        if given and declared.tables != platform.tables:
            return declared
    return Registry({**declared.tables, **_tables_in(deployment, declared)}, declared.names)


def _is_the_workshop(deployment: Deployment) -> bool:
    """An empty database is to become the bundled app's, and one with most of that app's tables already is."""
    own, tables = load_registry().tables.keys() - platform_registry().tables.keys(), deployment.catalog.tables
    return not tables or len(own & tables.keys()) > len(own) / 2


def _names_in(deployment: Deployment, platform: Registry) -> dict[str, list[str]]:
    """The platform seeds a row for each item that the code declares. Only a binding does not say who made it."""
    names = defaultdict(list, {kind: list(listed) for kind, listed in platform.names.items()})
    for kind, table in _COPIES.items():
        if deployment.has(table, "name", "managed_by"):
            seeded = f"SELECT DISTINCT name FROM {table} WHERE {SEEDED} AND name IS NOT NULL"
            if table == SETS:  # or step 2 would take an administrator's set of that name for a copy
                seeded += f" AND name NOT IN (SELECT name FROM {SETS} WHERE managed_by = 'admin' AND name IS NOT NULL)"
            names[kind] += deployment.session.values(seeded)
    if not deployment.has(SETS) and deployment.has(GRANTS, "permission_set"):  # 18.x keeps no copies
        granted = f"SELECT DISTINCT permission_set FROM {GRANTS} WHERE permission_set <> ''"
        names["permission_sets"] += deployment.session.values(granted)
    return dict(names)


def _tables_in(deployment: Deployment, declared: Registry) -> dict[str, TableSpec]:
    found = {}
    for table in sorted(deployment.catalog.base_tables, key=lambda table: table.name):  # the newest shard last
        name = object_of(table.name)
        fate = deployment.inventory.fates.get(name)
        is_the_applications = name not in declared.tables and not name.startswith(PLATFORM_PREFIXES)
        if is_the_applications and table.column(TENANT) and not (fate and fate.fate == "column-drop"):
            found[name] = _as_declared(table).named(name)
    return found


def _as_declared(table: Table) -> TableSpec:
    """As it stands, but that its organization uniques are plain."""
    indexes = []
    for physical in table.indexes:
        if not physical.primary and (index := described(table, physical)):
            indexes.append(index.with_tenant(None))
    columns = [_column(each) for each in table.columns if not (each.generated and each.name.endswith("__hash"))]
    key = next((index.columns for index in table.indexes if index.primary), None)
    return TableSpec(table.name, tuple(columns), key or (), tuple(indexes))


def _column(column: Column) -> ColumnSpec:
    if column.kind.name == "varchar" and column.kind.length:
        return ColumnSpec(column.name, "varchar", column.kind.length, column.nullable)
    kind = {"timestamp": "datetime", "decimal": "float"}.get(column.kind.family, column.kind.family)
    is_known = kind in ("integer", "float", "boolean", "datetime", "date", "time")
    return ColumnSpec(column.name, kind if is_known else "text", nullable=column.nullable)

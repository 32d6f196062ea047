"""A boot: add what is missing, consult the marker, and serve or refuse."""

from dataclasses import replace

from harness.engines import DatabaseError
from harness.ownership import marker
from harness.ownership.deployment import Deployment
from harness.ownership.differ import Differ, RegistryDrift
from harness.ownership.indexes import described
from harness.ownership.registry import IndexSpec, TableSpec
from harness.ownership.terms import CEREMONY_COMMAND, TENANT, RefusalError
from harness.schema import Table

CODE = "ORGANIZATION_OWNERSHIP_MIGRATION_REQUIRED"
PROBE = "idx_sys_setting_identity_probe"


def boot(deployment: Deployment, *, development: bool) -> list[str]:
    """Returns its warnings. Even a refused boot has added the tables and columns that the ceremony needs."""
    with deployment.atomic_ddl():
        is_new = _add_tables_and_columns(deployment)
        fates = deployment.inventory.fates
        if is_new and not any(deployment.has(name, TENANT) for name in fates if fates[name].fate == "column-drop"):
            try:
                marker.write_birth(deployment)
            except DatabaseError as error:
                raise _refusal("birth-write-failed", f"the birth marker could not be written ({error})") from None
    _require_certified(deployment)
    return [*_sync_indexes(deployment, development), *_rekey_settings(deployment)]


def _refusal(reason: str, because: str) -> RefusalError:
    return RefusalError(reason, f"{CODE}: {because}. Stop the server, take a backup, and run `{CEREMONY_COMMAND}`.")


def _require_certified(deployment: Deployment) -> None:
    try:
        found = marker.read(deployment)
    except RefusalError as error:
        raise _refusal("unreadable", str(error).rstrip(".")) from None
    if found is None:
        raise _refusal("absent", "this store has no ownership marker")
    if not found.verified:
        raise _refusal("unverified", "this store's ceremony has not ended with nothing blocking")
    if not found.certified:
        raise _refusal("outdated", "this store was verified for an older shape")


def _add_tables_and_columns(deployment: Deployment) -> bool:
    """Returns whether it created every table."""
    dialect = deployment.dialect
    statements = []
    had_tables = False
    views = {view.name for view in deployment.catalog.of_kind("view")}
    for name, spec in deployment.registry.tables.items():
        tables = deployment.physical(name)
        if not tables:
            statements += dialect.create_table(spec)
            continue
        had_tables = True
        additions = []
        for table in tables:
            # The rows that are there have no value for it.
            absent = [
                replace(c, nullable=c.nullable or c.default is None) for c in spec.columns if not table.column(c.name)
            ]
            additions += dialect.add_columns(spec.named(table.name), absent)
        if additions and name in views:
            columns = deployment.session.names(column.name for column in spec.columns)
            union = " UNION ALL ".join(f"SELECT {columns} FROM {shard.source}" for shard in tables)
            additions += [f"DROP VIEW {dialect.quote(name)}", f"CREATE VIEW {dialect.quote(name)} AS {union}"]
        statements += additions
    deployment.alter(statements)
    return not had_tables


def _sync_indexes(deployment: Deployment, development: bool) -> list[str]:
    """No boot applies a destructive change, and only a development boot replaces or widens anything."""

    def is_due(change: RegistryDrift) -> bool:
        return change.category == "safe" and (development or change.op == "create_index")

    changes = Differ(deployment).changes()
    statements: list[str] = []
    for change in filter(is_due, changes):
        statements += change.statements
    # Beside a legacy unique that must stay, its successor is still a missing index.
    for change in changes:
        if change.op == "replace_unique_index" and not development:
            statements += change.statements[:-1]
    deployment.alter(statements)
    return [change.message for change in changes if not is_due(change)]


def _rekey_settings(deployment: Deployment) -> list[str]:
    """Give `sys_setting` its identity index. If a probe of the same key fails, the old index stays."""
    warnings = []
    for spec in deployment.registry.tables.values():
        for index in spec.indexes:
            if index.runtime:
                try:
                    _rekey(deployment, spec, index)
                except DatabaseError as error:
                    warnings.append(f"{index.name} was left as it is: {error}")
    return warnings


def _rekey(deployment: Deployment, spec: TableSpec, index: IndexSpec) -> None:
    dialect = deployment.dialect

    def drop_probe() -> Table:
        table = deployment.catalog.tables[spec.name]
        if probe := table.index(PROBE):
            deployment.alter(dialect.drop_index(table, probe))
        return table

    table = drop_probe()  # a killed boot may have left one
    old = table.index(index.name)
    found = old and described(table, old)
    if found and (found.parts, found.unique, found.where) == (index.parts, True, None):
        return
    with deployment.atomic_ddl():
        deployment.alter(dialect.create_index(spec, replace(index, name=PROBE), None))
        drop_probe()
        deployment.alter(
            dialect.replace_index(table, old, spec, index) if old else dialect.create_index(spec, index, table)
        )

"""Apply the differ's changes. No row is ever removed or cut to make one fit."""

from collections.abc import Collection
from dataclasses import replace

from harness.ownership.deployment import Deployment
from harness.ownership.differ import Differ, RegistryDrift
from harness.ownership.indexes import duplicates, indexes_on
from harness.ownership.steps.columns import dropped_by_the_ceremony


def repair(deployment: Deployment, categories: Collection[str]) -> tuple[list[RegistryDrift], list[RegistryDrift]]:
    """Returns the changes that it made, and those that are left."""
    applied: list[RegistryDrift] = []
    tried: set[tuple[str, str, str]] = set()
    while True:
        differ = Differ(deployment)
        left = [_checked(differ, change) for change in differ.changes()]
        # One change can settle or alter the others of its table, so each round makes one a table.
        due: dict[str, RegistryDrift] = {}
        for change in sorted(left, key=lambda change: change.op == "drop_column"):
            if change.category in categories and not change.blocked and _identity(change) not in tried:
                due.setdefault(change.table, change)
        if not due:
            return applied, left
        for change in due.values():
            with deployment.atomic_ddl():
                _apply(deployment, change)
            tried.add(_identity(change))
            applied.append(change)


def _identity(change: RegistryDrift) -> tuple[str, str, str]:
    return change.table, change.op, change.name


def _checked(differ: Differ, change: RegistryDrift) -> RegistryDrift:
    obstacle = _obstacle(differ, change)
    return replace(change, blocked=True, message=f"{change.message} Not now: {obstacle}.") if obstacle else change


def _obstacle(differ: Differ, change: RegistryDrift) -> str | None:
    deployment = differ.deployment
    table, name = deployment.catalog.tables[change.table], deployment.session.quote(change.name)
    spec = deployment.spec_of(table)
    assert spec
    declared = spec.column(change.name)
    if change.op == "recreate_index":
        index = next((each for each in spec.indexes if each.name == change.name and each.unique), None)
        return duplicates(deployment.session, table.name, index) if index else None
    if change.op == "drop_column" and not differ.certified:
        is_needed = (table, change.name) in dropped_by_the_ceremony(deployment)
        return "the ceremony reads it first, and then drops it" if is_needed else None
    if change.op in ("tighten_not_null", "relax_not_null") and not deployment.dialect.can_tighten:
        return "this engine cannot alter a column"
    if change.op == "tighten_not_null" and (count := deployment.count(table.name, f"{name} IS NULL")):
        return f"it is NULL in {count} row(s)"
    if change.op == "narrow_varchar" and declared:
        count = deployment.count(table.name, f"CHAR_LENGTH({name}) > {declared.length}")
        return f"it is longer in {count} row(s)" if count else None
    return None


def _apply(deployment: Deployment, change: RegistryDrift) -> None:
    dialect, table = deployment.dialect, deployment.catalog.tables[change.table]
    spec, index, column = deployment.spec_of(table), table.index(change.name), table.column(change.name)
    assert spec
    if change.statements:
        deployment.alter(change.statements)
    elif change.op == "drop_column":
        deployment.alter(dialect.drop_column(table, change.name, indexes_on(table, change.name)))
    elif change.op == "drop_index":
        assert index
        deployment.alter(dialect.drop_index(table, index))
    elif change.op == "recreate_index":
        assert index
        declared = next(each for each in spec.indexes if each.name == index.name)
        deployment.alter(dialect.replace_index(table, index, spec, declared))
    else:
        assert column
        dialect.set_nullable(deployment.session, table, column, nullable=change.op == "relax_not_null")
        deployment.forget_catalog()

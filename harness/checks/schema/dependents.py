"""Whether an object that is gone served only what the upgrade dropped, and so is no loss of its own."""

from harness.checks.schema import sequences
from harness.checks.schema.upgrade import SchemaUpgrade
from harness.schema import Catalog, Definition, Expression, Table
from harness.schema.triggers import function_of


def goes_with_a_drop(gone: Definition, upgrade: SchemaUpgrade) -> bool:
    old = upgrade.old
    if gone.table and _is_gone(gone.table, upgrade):
        return True
    match gone.kind:
        case "view" | "trigger":
            return _reads_only_what_is_dropped(gone, upgrade)
        case "sequence":
            # A column that stays, and no longer numbers itself, has a finding of its own.
            users = list(sequences.users(gone, old))
            return _all([bool(c.identity) or upgrade.dropped_column(table.name, c.name) for table, c in users])
        case "routine":
            callers = upgrade.old_callers.get(gone.name, [])
            return _all([goes_with_a_drop(trigger, upgrade) for trigger in callers])
        case "enum" | "domain" | "type":
            return _all(_columns_that_left(gone.name, upgrade))
        case "schema":
            return _all([upgrade.dropped_table(name) for name in old.tables if name.startswith(f"{gone.name}.")])
    return False


def _all(answers: list[bool]) -> bool:
    """False if there are none: an object that we see no use for may be one that the application uses."""
    return bool(answers) and all(answers)


def _is_gone(table_or_view: str, upgrade: SchemaUpgrade) -> bool:
    return upgrade.new.table(table_or_view) is None and upgrade.new.definition("view", table_or_view) is None


def _reads_only_what_is_dropped(gone: Definition, upgrade: SchemaUpgrade) -> bool:
    """Either all the other tables that it names are dropped, or all the columns, primary keys aside."""
    names = _names_in(gone, upgrade.old)
    tables = _tables_among(names, gone.schema, upgrade.old)
    if _all([upgrade.dropped_table(table.name) for table in tables if table.name != gone.table]):
        return True
    if any(upgrade.dropped_table(table.name) for table in tables):
        return False
    dropped = []
    for table in tables:
        for column in table.columns:
            if table.fold(column.name) in names and column.name not in _primary_key(table):
                dropped.append(upgrade.dropped_column(table.name, column.name))
    return _all(dropped)


def _names_in(definition: Definition, catalog: Catalog) -> set[str]:
    """With those of a trigger's table and function."""
    bodies = list(definition.attributes.values())
    if routine := catalog.definition("routine", function_of(definition)):
        bodies += routine.attributes.values()
    names = {name for body in bodies if isinstance(body, Expression) for name in body.names}
    if table := catalog.table(definition.table or ""):
        names.add(table.fold(table.bare_name))
    return names


def _tables_among(names: set[str], schema: str, catalog: Catalog) -> list[Table]:
    """Of namesakes, those in the object's own schema, the default one or one that it names. With none there, all."""
    schemas, found = {schema, "", *names}, []
    for name in names:
        namesakes = catalog.namesakes(name)
        found += [table for table in namesakes if table.schema in schemas] or namesakes
    return found


def _primary_key(table: Table) -> tuple[str, ...]:
    return next((index.columns or () for index in table.indexes if index.primary), ())


def _columns_that_left(type_name: str, upgrade: SchemaUpgrade) -> list[bool]:
    """For each column of this type, whether it is dropped or has another. A change of type is classed on its own."""
    left = []
    for table in upgrade.old.tables.values():
        for column in table.columns:
            if column.type.removesuffix("[]").replace('"', "") == type_name:
                is_retyped = column.name in upgrade.retyped(table.name)
                left.append(is_retyped or upgrade.dropped_column(table.name, column.name))
    return left

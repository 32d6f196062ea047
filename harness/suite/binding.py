"""Replace the patterns in a cell's declarations with the names that its databases really have."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from harness.schema import Catalog, Table
from harness.suite.declarations import Drop, OnTables, Rename, Rewrite
from harness.suite.intent import Intent
from harness.suite.ledgers import is_known_ledger
from harness.suite.names import carried_over, columns_named, tables_named

OnSomeTables = TypeVar("OnSomeTables", bound=OnTables)


def bound(intent: Intent, old: Catalog, new: Catalog, fresh: Catalog | None = None) -> Intent:
    """A rename that did not happen is left out. Binding again changes nothing."""
    catalogs = [old, new, *([fresh] if fresh else [])]
    renames = [each for rename in intent.rename if not rename.column for each in _tables_renamed(rename, old, new)]
    new_names = {rename.table: rename.to for rename in renames}
    for rename in intent.rename:
        renames += _columns_renamed(rename, old, new, new_names)
    ledgers = [_on_tables(ledger, catalogs) for ledger in intent.ledger]
    # The old store's form of a table decides, so that an upgrade cannot turn a table into a ledger.
    forms = {name: table for catalog in reversed(catalogs) for name, table in catalog.tables.items()}
    known = frozenset(name for name, table in forms.items() if is_known_ledger(table))
    return intent.with_fields(
        known,
        rename=renames,
        rewrite=[each for rewrite in intent.rewrite for each in _on_columns(rewrite, old)],
        drop=[each for drop in intent.drop for each in _on_columns(drop, old)],
        delete=[_on_tables(delete, [old]) for delete in intent.delete],
        ledger=ledgers,
    )


def _columns_renamed(rename: Rename, old: Catalog, new: Catalog, new_names: dict[str, str]) -> Iterator[Rename]:
    if rename.column is None:
        return
    for table in tables_named(rename.table, old):
        twin = new.table(new_names.get(table.name, table.name))
        if twin is None:
            continue
        for column in columns_named(rename.column, table):
            for target in columns_named(carried_over(rename.column, column.name, rename.to), twin)[:1]:
                yield rename.model_copy(update={"table": table.name, "column": column.name, "to": target.name})


def _tables_renamed(rename: Rename, old: Catalog, new: Catalog) -> Iterator[Rename]:
    for table in tables_named(rename.table, old):
        name, schema = carried_over(rename.table, table.name, rename.to), table.schema
        # As in SQL, a new name without a schema stays in the table's own.
        targets = (tables_named(f"{schema}.{name}", new) if schema else []) or tables_named(name, new)
        for target in targets[:1]:
            yield rename.model_copy(update={"table": table.name, "to": target.name})


def _tables_of(declaration: OnTables, catalogs: Sequence[Catalog]) -> dict[str, Table]:
    found: dict[str, Table] = {}
    for catalog in catalogs:
        for pattern in declaration.table:
            found |= {table.name: table for table in tables_named(pattern, catalog)}
    return found


def _on_tables(declaration: OnSomeTables, catalogs: Sequence[Catalog]) -> OnSomeTables:
    return declaration.model_copy(update={"table": list(_tables_of(declaration, catalogs))})


def _on_columns(declaration: Rewrite | Drop, old: Catalog) -> Iterator[Rewrite | Drop]:
    """One for each table."""
    if declaration.columns is None:
        yield _on_tables(declaration, [old])
        return
    for name, table in _tables_of(declaration, [old]).items():
        columns = []
        for pattern in declaration.columns:
            # A virtual table's rowid is no column of the catalog's.
            columns += [column.name for column in columns_named(pattern, table)] or [pattern]
        yield declaration.model_copy(update={"table": [name], "columns": columns})

"""A database at one moment: its catalog, its census and an open connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.engines import Database, DatabaseError, Session
from harness.results import Census, TableCensus
from harness.schema import Catalog, Table
from harness.schema.keys import mentions, wraps
from harness.schema.tokens import UnreadableError


@dataclass(frozen=True)
class Snapshot:
    session: Session
    catalog: Catalog
    census: Census

    def rows_in(self, table: Table) -> int:
        return self.census.by_table[table.name].rows


@contextmanager
def snapshot(database: Database, tenant_column: str | None, known: Catalog | None = None) -> Iterator[Snapshot]:
    with database.connect(read_only=True) as session:
        catalog = known or session.catalog()
        counts = session.counts(catalog.base_tables, tenant_column)
        by_table = {table.name: _count(table, tenant_column, *counts[table.name]) for table in catalog.base_tables}
        yield Snapshot(session, catalog, Census.of(by_table))


def _count(table: Table, tenant_column: str | None, rows: int, null_rows: int) -> TableCensus:
    column = table.column(tenant_column) if tenant_column else None
    if column is None:
        return TableCensus(rows)
    uniques, wrapped = [], []
    for index in table.indexes:
        if index.unique and mentions(table, index, column.name):
            uniques.append(index.name)
            try:
                if wraps(table, index, column.name):
                    wrapped.append(index.name)
            except UnreadableError as error:
                raise DatabaseError(f"Cannot read the index {index.name} of {table.name}: {error}") from None
    return TableCensus(rows, "nullable" if column.nullable else "not-null", null_rows, tuple(uniques), tuple(wrapped))

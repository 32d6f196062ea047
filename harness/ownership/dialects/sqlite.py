"""The ceremony on SQLite, which cannot alter a column: it rebuilds the table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from harness.engines import DatabaseError, Session
from harness.engines.sqlite.ddl import with_not_null, without_not_null
from harness.ownership.dialects.base import Dialect
from harness.ownership.indexes import described
from harness.ownership.registry import CLOCKS, NOW_IN_SECONDS, ColumnSpec, IndexSpec, TableSpec
from harness.ownership.terms import TENANT
from harness.schema import Column, Table


class SqliteDialect(Dialect):
    types: ClassVar[Mapping[str, str]] = {"json": "text", "document": "text"}
    current_time = "(strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))"
    enforces_lengths = False
    # Dropping the old table must not cascade, and renaming the new one must not touch views and triggers.
    preamble: Sequence[str] = ("PRAGMA foreign_keys = OFF", "PRAGMA legacy_alter_table = ON")

    def take_turn(self, session: Session, seconds: int) -> bool:
        for setting in (*self.preamble, f"PRAGMA busy_timeout = {seconds * 1000}"):
            session.rows(setting)
        try:
            session.rows("BEGIN EXCLUSIVE")
        except DatabaseError as error:
            if "locked" not in str(error):
                raise
            return False
        session.rows("PRAGMA locking_mode = EXCLUSIVE")  # the lock outlasts the transaction
        session.rows("COMMIT")
        return True

    def is_busy(self, session: Session, tables: Sequence[Table]) -> bool:
        return False  # our turn is a lock on the whole file

    def default_of(self, column: ColumnSpec) -> str:
        return "CURRENT_TIMESTAMP" if column.default == NOW_IN_SECONDS else super().default_of(column)

    def add_columns(self, table: TableSpec, columns: Sequence[ColumnSpec]) -> list[str]:
        # An added column can have only a constant default.
        statements = []
        for column in columns:
            if column.default in CLOCKS:
                column = replace(column, default=None)
            statements += super().add_columns(table, [column])
        return statements

    def set_nullable(self, session: Session, table: Table, column: Column, *, nullable: bool) -> None:
        self._rebuild(session, table, replace(column, nullable=nullable), {})

    def set_not_null(self, session: Session, table: Table, spec: TableSpec) -> None:
        """The organization uniques come back plain."""
        column, plain = table.column(TENANT), {}
        assert column
        for index in spec.indexes:
            if _is_declared_but_for_coalesce(table, index):
                plain[index.name] = self.create_index(spec, index, table)[0]
        self._rebuild(session, table, replace(column, nullable=False), plain)

    def _rebuild(self, session: Session, table: Table, changed: Column, new_indexes: Mapping[str, str]) -> None:
        """From the table's own text, so that its checks, keys and other indexes and triggers all come through."""
        name, copy = self.quote(table.name), self.quote(f"__os_mig_{table.name}")
        (_, create), *attached = session.rows(
            f"SELECT name, sql FROM sqlite_master WHERE tbl_name = {self.literal(table.name)} COLLATE NOCASE "
            "AND sql IS NOT NULL ORDER BY type <> 'table', rowid"
        )
        stored = [self.quote(column.name) for column in table.columns if not column.generated]
        has_hidden_rowid = "without rowid" not in table.options and not any(c.identity for c in table.columns)
        if has_hidden_rowid:
            stored.insert(0, "_rowid_")
        columns = ", ".join(stored)
        edited = without_not_null if changed.nullable else with_not_null
        session.execute(edited(create, changed.name, copy))
        if any(column.identity == "autoincrement" for column in table.columns):
            session.execute(
                f"INSERT INTO sqlite_sequence SELECT {self.literal(f'__os_mig_{table.name}')}, seq "
                f"FROM sqlite_sequence WHERE name = {self.literal(table.name)}"
            )
        session.execute(f"INSERT OR ABORT INTO {copy} ({columns}) SELECT {columns} FROM {name}")
        session.execute(f"DROP TABLE {name}")
        session.execute(f"ALTER TABLE {copy} RENAME TO {name}")
        for object_name, sql in attached:
            session.execute(new_indexes.get(object_name) or sql)


def _is_declared_but_for_coalesce(table: Table, index: IndexSpec) -> bool:
    """Whether the table has this index on the tenant column, with or without COALESCE around that column."""
    physical = table.index(index.name)
    if TENANT not in index.columns or not physical or any(part.modifiers for part in physical.parts):
        return False
    found = described(table, physical)
    if found is None:
        return False
    return (found.with_tenant(None).parts, found.unique, found.where) == (index.parts, index.unique, index.where)


class RemoteLibsqlDialect(SqliteDialect):
    """A rebuild needs a transaction, and a lock needs a session. A libSQL server over HTTP offers neither."""

    can_tighten = False
    temporary = "TABLE"
    preamble = ()

    def take_turn(self, session: Session, seconds: int) -> bool:
        return True

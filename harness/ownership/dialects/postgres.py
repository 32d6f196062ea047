"""The ceremony on PostgreSQL."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from harness.engines import DatabaseError, Session
from harness.ownership.dialects.base import BUSY_SECONDS, Dialect
from harness.ownership.registry import IndexSpec, TableSpec
from harness.schema import Column, Index, Table

_LOCK = 131


class PostgresDialect(Dialect):
    types: ClassVar[Mapping[str, str]] = {
        "float": "real",
        "datetime": "timestamptz",
        "blob": "bytea",
        "document": "json",
    }
    dump_preamble = "SET client_encoding = 'UTF8';\nSET timezone = 'UTC';\n"
    character_set: ClassVar[Mapping[str, str]] = {"character_set": "UTF8"}

    def take_turn(self, session: Session, seconds: int) -> bool:
        return _within(session, seconds, f"SELECT pg_advisory_lock({_LOCK})")

    def is_busy(self, session: Session, tables: Sequence[Table]) -> bool:
        return not _within(session, BUSY_SECONDS, f"LOCK TABLE {', '.join(table.source for table in tables)}")

    def set_nullable(self, session: Session, table: Table, column: Column, *, nullable: bool) -> None:
        verb = "DROP" if nullable else "SET"
        session.execute(*self._alter(table.name, [f"ALTER COLUMN {self.quote(column.name)} {verb} NOT NULL"]))

    def create_table(self, table: TableSpec) -> list[str]:
        constraints = [self._constraint(index) for index in table.indexes if _is_a_constraint(index)]
        statements = [self._create_table(table, constraints)]
        for index in table.indexes:
            if not _is_a_constraint(index):
                statements += self.create_index(table, index, None)
        return statements

    def create_index(self, table: TableSpec, index: IndexSpec, physical: Table | None) -> list[str]:
        if _is_a_constraint(index):
            return self._alter(table.name, [f"ADD {self._constraint(index)}"])
        return super().create_index(table, index, physical)

    def drop_index(self, table: Table, index: Index) -> list[str]:
        if index.constraint:
            return self._alter(table.name, [f"DROP CONSTRAINT {self.quote(index.name)}"])
        return super().drop_index(table, index)

    def _constraint(self, index: IndexSpec) -> str:
        return f"CONSTRAINT {self.quote(index.name)} UNIQUE ({', '.join(map(self.part, index.parts))})"


def _is_a_constraint(index: IndexSpec) -> bool:
    """As in the recordings, where only partial uniques and those that had COALESCE are bare indexes."""
    return index.unique and not (index.scoped or index.where or any(part.fallback is not None for part in index.parts))


def _within(session: Session, seconds: int, locking: str) -> bool:
    try:
        with session.transaction():
            session.rows(f"SET LOCAL lock_timeout = '{seconds}s'; {locking}")
    except DatabaseError as error:
        if "lock timeout" not in str(error):
            raise
        return False
    return True

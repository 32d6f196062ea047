"""The ceremony on PostgreSQL."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from harness.engines import DatabaseError, Session
from harness.ownership.dialects.base import BUSY_SECONDS, Dialect
from harness.ownership.registry import TableSpec
from harness.ownership.terms import TENANT
from harness.schema import Index, Table

_LOCK = 131


class PostgresDialect(Dialect):
    types: ClassVar[Mapping[str, str]] = {"float": "double precision", "datetime": "timestamptz", "blob": "bytea"}
    dump_preamble = "SET client_encoding = 'UTF8';\nSET timezone = 'UTC';\n"
    character_set: ClassVar[Mapping[str, str]] = {"character_set": "UTF8"}

    def take_turn(self, session: Session, seconds: int) -> bool:
        return _within(session, seconds, f"SELECT pg_advisory_lock({_LOCK})")

    def is_busy(self, session: Session, tables: Sequence[Table]) -> bool:
        return not _within(session, BUSY_SECONDS, f"LOCK TABLE {', '.join(table.source for table in tables)}")

    def set_not_null(self, session: Session, table: Table, spec: TableSpec) -> None:
        session.execute(f"ALTER TABLE {self.quote(table.name)} ALTER COLUMN {TENANT} SET NOT NULL")

    def drop_index(self, table: Table, index: Index) -> list[str]:
        if index.constraint:
            return self._alter(table.name, [f"DROP CONSTRAINT {self.quote(index.name)}"])
        return super().drop_index(table, index)


def _within(session: Session, seconds: int, locking: str) -> bool:
    try:
        with session.transaction():
            session.rows(f"SET LOCAL lock_timeout = '{seconds}s'; {locking}")
    except DatabaseError as error:
        if "lock timeout" not in str(error):
            raise
        return False
    return True

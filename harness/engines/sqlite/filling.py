"""What generating rows asks of SQLite and libSQL."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harness.engines.filling import Filling
from harness.engines.sqlite.virtual_tables import VirtualTable
from harness.schema import Catalog, Table

if TYPE_CHECKING:
    from harness.engines.driver import Driver
    from harness.engines.session import Session


class SqliteFilling(Filling):
    def prepare(self, session: Session) -> None:
        session.execute("PRAGMA foreign_keys = ON")

    def prepare_scratch(self, session: Session, seed: int) -> None:
        session.rows("PRAGMA synchronous = OFF")
        session.rows("PRAGMA journal_mode = MEMORY")
        session.rows("PRAGMA locking_mode = EXCLUSIVE")

    def takes_rows(self, table: Table) -> bool:
        module = table.options.get("module")
        return module is None or VirtualTable.parse(table.name, str(module)).has_rows_of_its_own

    def insert(self, engine: Driver, table: Table, values: Mapping[str, object]) -> str:
        statement = super().insert(engine, table, values)
        if "on conflict" in table.options:  # REPLACE would delete a row of the store's
            return statement.replace("INSERT", "INSERT OR ABORT", 1)
        return statement

    def repeated(self, literal: str, times: int) -> str:
        return f"replace(hex(zeroblob({times})), '00', {literal})"

    def together(self, inserts: Sequence[str]) -> list[str]:
        return ["PRAGMA defer_foreign_keys = ON", *inserts]  # it lasts until the transaction ends

    @contextmanager
    def without_triggers(self, session: Session, catalog: Catalog) -> Iterator[None]:
        triggers = session.rows("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' ORDER BY rowid")
        with session.transaction():
            for name, _ in triggers:
                session.execute(f"DROP TRIGGER {session.quote(name)}")
            yield
            for _, sql in triggers:
                session.execute(sql)

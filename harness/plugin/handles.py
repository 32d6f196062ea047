"""What a scenario holds: a store that it may change, and the subject."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.checks.snapshot import snapshot
from harness.engines import Database, Session
from harness.engines.settings import Settings
from harness.results import Cell, Census
from harness.run.attempt import Attempt
from harness.run.bench import Bench
from harness.schema import Index, Table
from harness.schema.keys import shadow_of


class Store:
    """A private clone. A statement that the engine refuses raises `harness.engines.DatabaseError`."""

    def __init__(self, bench: Bench, cell: Cell, database: Database) -> None:
        self._bench, self._database = bench, database
        self._rights = Settings(superuser=bench.suite.superuser)
        self._host = bench.host(cell.engine, self._rights, bench.needs(cell))
        self.name, self.posture, self.engine = cell.store, cell.posture, cell.engine_name

    def __repr__(self) -> str:
        return f"<{self.name} on {self.engine}>"

    @property
    def url(self) -> str:
        """In SQLAlchemy's form."""
        return self._host.login(self._database, self._rights).placeholders()["url"]

    def census(self) -> Census:
        with snapshot(self._database, self._bench.suite.tenant_column) as taken:
            return taken.census

    def indexes(self) -> dict[str, str]:
        """Each index's definition as the engine spells it, by `table.index`."""
        with self._session() as session:
            tables = session.catalog().tables.values()
        return {f"{table.name}.{index.name}": _spelling(table, index) for table in tables for index in table.indexes}

    def sql(self, statement: str) -> list[dict[str, Any]]:
        """Run one statement, and return its rows."""
        with self._session() as session:
            return session.records(statement)

    def rows(self, table: str, /, **where: object) -> list[dict[str, Any]]:
        with self._session() as session:
            return session.records(f"SELECT * FROM {session.quote(table)} WHERE {session.matching(where)}")

    def insert(self, table: str, /, **values: object) -> None:
        with self._session() as session:
            session.insert(table, values)

    def update(self, table: str, values: dict[str, object], /, **where: object) -> int:
        """Returns how many rows it changed."""
        with self._session() as session:
            return session.update(table, values, session.matching(where))

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with self._host.lent(self._database) as lent, self._host.login(lent, self._rights).connect() as session:
            yield session


class Subject:
    """Each method runs the suite's steps of that name on a store. `env` adds environment variables."""

    def __init__(self, bench: Bench, cell: Cell) -> None:
        self._bench, self._cell = bench, cell

    def upgrade(self, store: Store, env: dict[str, str] | None = None) -> Attempt:
        return self._bench.attempt("upgrade", self._cell, store._database, env)

    def boot(self, store: Store, env: dict[str, str] | None = None) -> Attempt:
        return self._bench.attempt("boot", self._cell, store._database, env)

    def plan(self, store: Store, env: dict[str, str] | None = None) -> Attempt:
        return self._bench.attempt("plan", self._cell, store._database, env)


def _spelling(table: Table, index: Index) -> str:
    shadow = shadow_of(table, index)
    return f"{index.definition} AS {shadow.generated}" if shadow else index.definition

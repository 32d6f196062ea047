"""What a scenario holds: a store that it may change, and the subject."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.api import Databases
from harness.checks.snapshot import snapshot
from harness.engines import Session
from harness.results import Census
from harness.run import copies
from harness.run.attempt import Attempt
from harness.run.cell import CellRun
from harness.schema import Index, Table
from harness.schema.keys import shadow_of


class StoreHandle:
    """A private clone. A statement that the engine refuses raises `harness.engines.DatabaseError`."""

    def __init__(self, run: CellRun, source: Databases) -> None:
        self.name, self.posture, self.engine = run.cell.store, run.cell.posture, run.cell.engine_name
        self._host, self._rights, self._tenant_column = run.steps.host, run.login(), run.intent.tenant_column
        self.databases = copies.clone(self._host, source)
        self._database = self.databases.main

    def close(self) -> None:
        copies.drop(self._host, self.databases)

    def __repr__(self) -> str:
        return f"<{self.name} on {self.engine}>"

    @property
    def url(self) -> str:
        """In SQLAlchemy's form."""
        return self._host.login(self._database, self._rights).placeholders()["url"]

    def census(self) -> Census:
        with snapshot(self._database, self._tenant_column) as taken:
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


class SubjectHandle:
    """Each method runs the suite's steps of that name on a store. `env` adds environment variables."""

    def __init__(self, run: CellRun) -> None:
        self._run = run

    def upgrade(self, store: StoreHandle, env: dict[str, str] | None = None) -> Attempt:
        return self._attempt("upgrade", store, env)

    def via(self, store: StoreHandle, env: dict[str, str] | None = None) -> Attempt:
        return self._attempt("via", store, env)

    def boot(self, store: StoreHandle, env: dict[str, str] | None = None) -> Attempt:
        return self._attempt("boot", store, env)

    def plan(self, store: StoreHandle, env: dict[str, str] | None = None) -> Attempt:
        return self._attempt("plan", store, env)

    def old(self, store: StoreHandle, env: dict[str, str] | None = None) -> Attempt:
        return self._attempt("old", store, env)

    def downgrade(self, store: StoreHandle, env: dict[str, str] | None = None) -> Attempt:
        return self._attempt("downgrade", store, env)

    def _attempt(self, phase: str, store: StoreHandle, env: dict[str, str] | None) -> Attempt:
        return self._run.steps.run(phase, store.databases, env=env).redacted()


def _spelling(table: Table, index: Index) -> str:
    shadow = shadow_of(table, index)
    return f"{index.definition} AS {shadow.generated}" if shadow else index.definition

"""The statements that apply would run, learned by running its steps on a private SQLite copy.

The steps write SQL for the real engine. Each statement is noted, then translated and run on the copy, so that
later steps see what earlier ones did. A server's DDL is only noted: nothing after it depends on its effect.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlglot
from sqlglot import exp

from harness.engines import Session
from harness.engines.session import Row
from harness.engines.sqlite.transfer import replay
from harness.ownership import marker
from harness.ownership.ceremony import Ceremony, require_no_collision
from harness.ownership.deployment import Deployment
from harness.ownership.plan import require_platform
from harness.ownership.private import private_database
from harness.schema import Catalog


def rehearse(deployment: Deployment) -> tuple[list[str], list[dict[str, str | None]]]:
    """The statements, checkpoints aside, and what would block the rest."""
    require_platform(deployment)
    require_no_collision(deployment)
    with private_database() as database, database.connect() as copy:
        noting = _NotingSession(deployment, copy)
        steps = Ceremony(replace(deployment, session=noting), {"metadata": (), "template": ()}).run_steps()
    blockers = []
    for step in steps:
        blockers += step.get("blockers", ())
    return [*deployment.dialect.preamble, *noting.noted], blockers


class _NotingSession(Session):
    def __init__(self, deployment: Deployment, copy: Session) -> None:
        super().__init__(deployment.session.database, copy.connection)
        self.copy, self.real_catalog = copy, deployment.catalog
        self.is_native = self.engine.dialect == copy.engine.dialect
        self.noted: list[str] = []
        for setting in ("PRAGMA synchronous = OFF", *deployment.dialect.preamble):
            copy.rows(setting)
        with copy.transaction():
            statements = replay(deployment.session) if self.is_native else self._bare_tables(deployment.session)
            for statement in statements:
                copy.execute(statement)

    def execute(self, sql: str | bytes) -> int:
        assert isinstance(sql, str)
        if marker.ID not in sql:
            self.noted.append(sql)
        is_servers_ddl = not self.is_native and sql.startswith(
            ("ALTER ", "DROP INDEX ", "CREATE INDEX ", "CREATE UNIQUE ")
        )
        return 0 if is_servers_ddl else self.copy.execute(self._translated(sql))

    def rows(self, sql: str) -> list[Row]:
        return self.copy.rows(self._translated(sql))

    def records(self, sql: str) -> list[dict[str, Any]]:
        return self.copy.records(self._translated(sql))

    def stream(self, sql: str) -> Generator[Row]:
        return self.copy.stream(self._translated(sql))

    def catalog(self) -> Catalog:
        return self.copy.catalog() if self.is_native else self.real_catalog

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.copy.transaction():
            yield

    def _bare_tables(self, real: Session) -> Iterator[str]:
        for table in self.real_catalog.base_tables:
            names = [column.name for column in table.columns]
            quoted = self.copy.quote(table.name)
            yield f"CREATE TABLE {quoted} ({self.copy.names(names)})"
            if "id" in names:
                yield f"CREATE INDEX {self.copy.quote(f'{table.name} by id')} ON {quoted} (id)"
            for row in real.stream(f"SELECT {real.names(names)} FROM {table.source}"):
                yield f"INSERT INTO {quoted} VALUES {self.copy.among(row)}"

    def _translated(self, sql: str) -> str:
        if self.is_native:
            return sql
        tree = sqlglot.parse_one(sql, read=self.engine.dialect)
        if isinstance(tree, exp.Drop):
            tree.set("temporary", False)
        if isinstance(tree, exp.Update) and (join := tree.this.find(exp.Join)):  # SQLite says UPDATE ... FROM
            tree.set("from_", exp.From(this=join.pop().this))
            tree.where(join.args["on"], copy=False)
            for assignment in tree.expressions:
                assignment.this.set("table", None)
        for table in tree.find_all(exp.Table):
            table.set("db", None)
            table.set("only", None)
        return tree.transform(self._plain_text).sql("sqlite")

    def _plain_text(self, node: exp.Expr) -> exp.Expr:
        """sqlglot takes PostgreSQL's E'...' for bytes."""
        return exp.Literal.string(node.this) if isinstance(node, exp.ByteString) else node

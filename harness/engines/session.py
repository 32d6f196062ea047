"""One open connection, with the same few verbs on every engine."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

from harness.engines.address import Address
from harness.engines.driver import ConstraintError, DatabaseError, EngineType, Row
from harness.schema import Catalog, Table

__all__ = ["ConstraintError", "DatabaseError", "Json", "Row", "Session"]

logger = logging.getLogger(__name__)

Key = TypeVar("Key")

_TABLES_A_QUERY = 50


class Json(str):
    """The text of a value from a JSON column."""


class Session(Generic[EngineType]):
    """Autocommits outside `transaction`. Values enter SQL through `literal`, names through `quote`."""

    def __init__(self, database: Address[EngineType], connection: Any) -> None:
        self.database = database
        self.engine = database.engine
        self.connection = connection
        self.quote = self.engine.quote
        self.literal = self.engine.literal
        self._depth = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            with self.engine.translating_errors():
                self.connection.close()
        except DatabaseError as error:
            logger.debug("Cannot close the connection to %s: %s", self.database.label, error)

    def execute(self, sql: str | bytes) -> int:
        """Run one statement, and return how many rows it changed."""
        with self._cursor(sql) as cursor:
            return max(int(cursor.rowcount), 0)

    def rows(self, sql: str) -> list[Row]:
        with self._cursor(sql) as cursor:
            return list(cursor.fetchall()) if cursor.description else []

    def records(self, sql: str) -> list[dict[str, Any]]:
        with self._cursor(sql) as cursor:
            if not cursor.description:
                return []
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def columns_of(self, table: str) -> list[str]:
        return self.columns_in(self.quote(table))

    def columns_in(self, source: str) -> list[str]:
        """`source` is what a FROM clause says."""
        with self._cursor(f"SELECT * FROM {source} WHERE 1 = 0") as cursor:
            return [column[0] for column in cursor.description]

    def value(self, sql: str) -> Any:
        rows = self.rows(sql)
        return rows[0][0] if rows else None

    def values(self, sql: str) -> list[Any]:
        return [row[0] for row in self.rows(sql)]

    def stream(self, sql: str) -> Generator[Row]:
        """Exact values in flat memory. The session can do nothing else until the stream ends."""
        with self.engine.translating_errors():
            yield from self.engine.stream(self, sql)

    def insert(self, table: str, row: Mapping[str, object]) -> None:
        self.execute(f"INSERT INTO {self.quote(table)} ({self.names(row)}) VALUES {self.among(row.values())}")

    def update(self, table: str, values: Mapping[str, object], condition: str) -> int:
        assignments = ", ".join(f"{self.quote(name)} = {self.literal(value)}" for name, value in values.items())
        return self.execute(f"UPDATE {self.quote(table)} SET {assignments} WHERE {condition}")

    def matching(self, values: Mapping[str, object]) -> str:
        """A condition that each column has its value, NULL included."""
        tests = []
        for name, value in values.items():
            operator = "IS" if value is None else "="
            tests.append(f"{self.quote(name)} {operator} {self.literal(value)}")
        return " AND ".join(tests) or "1 = 1"

    def catalog(self) -> Catalog:
        return self.engine.catalog(self)

    def counts(self, tables: Sequence[Table], column: str | None = None) -> dict[str, tuple[int, int]]:
        """Each table's rows, and its NULLs in `column`."""
        selects = []
        for table in tables:
            nulls = "0"
            if column and (own := table.column(column)):
                # Not IS NULL, which an engine answers from the schema when the column claims NOT NULL.
                nulls = f"COUNT(*) - COUNT({self.quote(own.name)})"
            selects.append(f"SELECT COUNT(*), {nulls} FROM {table.source}")
        found = self.first_rows(selects)
        return {table.name: (rows, null) for table, (rows, null) in zip(tables, found, strict=True)}

    def first_rows(self, selects: Sequence[str]) -> list[Row]:
        """Of aggregates of one shape, which give one row each, in a few queries for all."""
        found: list[Row] = []
        for start in range(0, len(selects), _TABLES_A_QUERY):
            batch = enumerate(selects[start : start + _TABLES_A_QUERY])
            union = " UNION ALL ".join(f"SELECT {number}, {sql.removeprefix('SELECT ')}" for number, sql in batch)
            found += [row[1:] for row in sorted(self.rows(union))]
        return found

    def count_each(self, clauses: Mapping[Key, str]) -> Counter[Key]:
        """How many rows each `FROM ...` gives."""
        found = self.first_rows([f"SELECT COUNT(*) {clause}" for clause in clauses.values()])
        return Counter({key: count for key, (count,) in zip(clauses, found, strict=True)})

    def names(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.quote, names))

    def among(self, values: Iterable[object]) -> str:
        """A list for IN or VALUES. An empty one matches nothing."""
        return f"({', '.join(map(self.literal, values)) or 'NULL'})"

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Nested ones are savepoints. Where the engine has no sessions, each statement commits by itself."""
        if not self.engine.has_sessions:
            yield
            return
        if self._depth:
            point = f"SAVEPOINT harness_{self._depth}"
            begin, commit, undo = point, f"RELEASE {point}", f"ROLLBACK TO {point}"
        else:
            begin, commit, undo = "BEGIN", "COMMIT", "ROLLBACK"
        self.execute(begin)
        self._depth += 1
        try:
            yield
        except BaseException:
            try:
                self.execute(undo)
            except DatabaseError as error:  # it must not hide the error that caused the rollback
                logger.debug("Cannot roll back: %s", error)
            raise
        else:
            self.execute(commit)
        finally:
            self._depth -= 1

    @contextmanager
    def _cursor(self, sql: str | bytes) -> Iterator[Any]:
        with self.engine.translating_errors():
            cursor = self.connection.cursor()
            try:
                cursor.execute(sql)
                yield cursor
            finally:
                cursor.close()

"""Statements that make one database of the SQLite family again in another."""

from collections.abc import Iterable, Iterator

from harness.engines.base import Session
from harness.schema import Table
from harness.schema.tokens import tokenize

_ROWS_A_STATEMENT = 200
_STATEMENT_SIZE = 100_000  # characters


def replay(source: Session, *, as_they_are: bool = False) -> Iterator[str]:
    """`as_they_are` lets in rows that break their table's own constraints. Only a local target can do that."""
    catalog = source.catalog()
    stored = source.rows("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")
    tables = {name: sql for kind, name, _, sql in stored if kind == "table" and name in catalog.tables}
    yield f"PRAGMA user_version = {source.value('PRAGMA user_version')}"
    if as_they_are:
        yield "PRAGMA ignore_check_constraints = ON"
    # All tables come before any row, for a row may refer to a later table.
    for sql in tables.values():
        yield with_all_nullable(sql) if as_they_are else sql
    for name in tables:
        yield from _rows(source, catalog.tables[name])
    if any(map(_autoincrements, catalog.tables.values())):
        yield "DELETE FROM sqlite_sequence"
        for mark in source.rows("SELECT name, seq FROM sqlite_sequence"):
            yield f"INSERT INTO sqlite_sequence VALUES {source.among(mark)}"
    for kind, _, owner, sql in stored:
        if kind in ("view", "trigger") or (kind == "index" and owner in tables):
            yield sql
    if as_they_are:
        yield "PRAGMA writable_schema = ON"
        for name, sql in tables.items():
            yield f"UPDATE sqlite_master SET sql = {source.literal(sql)} WHERE name = {source.literal(name)}"


def _autoincrements(table: Table) -> bool:
    return any(column.identity == "autoincrement" for column in table.columns)


def _rows(source: Session, table: Table) -> Iterator[str]:
    names = source.names(column.name for column in table.columns if not column.generated)
    rows = source.stream(f"SELECT {names} FROM {table.source}")
    for batch in batches(map(source.among, rows), _ROWS_A_STATEMENT, _STATEMENT_SIZE):
        yield f"INSERT INTO {table.source} ({names}) VALUES {', '.join(batch)}"


def batches(texts: Iterable[str], most: int, size: int) -> Iterator[list[str]]:
    """Each ends when it has that many texts, or that many characters."""
    batch: list[str] = []
    length = 0
    for text in texts:
        batch.append(text)
        length += len(text)
        if len(batch) == most or length >= size:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def with_all_nullable(sql: str) -> str:
    if "NULL" not in sql.upper():
        return sql
    tokens = tokenize(sql, "sqlite")
    for before, token, after in reversed(list(zip(tokens, tokens[1:], tokens[2:], strict=False))):
        if (token.word, after.word) == ("NOT", "NULL") and before.word != "IS":
            sql = sql[: token.start] + sql[after.start :]
    return sql

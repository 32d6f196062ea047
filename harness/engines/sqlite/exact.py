"""Read every value whole through a driver that cuts a text at a NUL, or fails on one that is not UTF-8."""

from collections.abc import Iterator
from operator import methodcaller
from typing import Any

from harness.engines.base import Session
from harness.engines.session import Row

# Text comes as bytes, and bytes as hexadecimal text.
_SWAPPED = "CASE typeof({0}) WHEN 'text' THEN CAST({0} AS BLOB) WHEN 'blob' THEN hex({0}) ELSE {0} END"


def each_column_as(template: str, session: Session, sql: str) -> str:
    """The same query, with each column put through an expression."""
    query = sql.strip().rstrip(";")
    width = len(session.connection.execute(f"SELECT * FROM ({query}\n) LIMIT 0").description)
    names = [f"c{number}" for number in range(width)]
    values = ", ".join(map(template.format, names))
    return f"WITH _harness_rows({', '.join(names)}) AS ({query}\n) SELECT {values} FROM _harness_rows"


def stream(session: Session, sql: str) -> Iterator[Row]:
    encoding = session.value("PRAGMA encoding")
    back: dict[type, Any] = {bytes: methodcaller("decode", encoding, "surrogateescape"), str: bytes.fromhex}
    cursor = session.connection.execute(each_column_as(_SWAPPED, session, sql))
    for row in iter(cursor.fetchone, None):
        yield tuple([back[type(value)](value) if type(value) in back else value for value in row])

"""Embedded libSQL, through the `libsql` package. It shares SQLite's files, catalog and SQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import methodcaller
from typing import Any

from harness.engines.database import Database
from harness.engines.session import ConstraintError, DatabaseError, Row, Session
from harness.engines.sqlite import Sqlite, uri_to_open

_SWAPPED = "CASE typeof({0}) WHEN 'text' THEN CAST({0} AS BLOB) WHEN 'blob' THEN hex({0}) ELSE {0} END"


class Libsql(Sqlite):
    name = module = extra = "libsql"
    driver = "sqlite+libsql"

    def open(self, database: Database, read_only: bool) -> Any:
        connection = self.dbapi.connect(uri_to_open(database.name, read_only), isolation_level=None)
        connection.execute("PRAGMA foreign_keys = OFF")  # as on SQLite, and as a dump expects
        connection.execute("PRAGMA temp_store = FILE")  # this build would sort in memory
        return connection

    def stream(self, session: Session, sql: str) -> Iterator[Row]:
        """The package cuts a text at its first NUL and panics on one that is not UTF-8.

        So text comes as bytes, and bytes as hexadecimal text.
        """
        query = sql.strip().rstrip(";")
        width = len(session.connection.execute(f"SELECT * FROM ({query}\n) LIMIT 0").description)
        names, encoding = [f"c{number}" for number in range(width)], session.value("PRAGMA encoding")
        values = ", ".join(map(_SWAPPED.format, names))
        cursor = session.connection.execute(f"WITH q({', '.join(names)}) AS ({query}\n) SELECT {values} FROM q")
        back: dict[type, Any] = {bytes: methodcaller("decode", encoding, "surrogateescape"), str: bytes.fromhex}
        for row in iter(cursor.fetchone, None):
            yield tuple([back[type(value)](value) if type(value) in back else value for value in row])

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return ValueError, self.dbapi.Error

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            with super().translating_errors():
                yield
        except BaseException as error:
            if type(error).__name__ != "PanicException":  # Rust's, which is no Exception and cannot be imported
                raise
            raise DatabaseError(f"the libsql package gave up, as it does on text that is not UTF-8: {error}") from None

    def as_error(self, error: Exception) -> DatabaseError:
        return (ConstraintError if "constraint failed" in str(error) else DatabaseError)(str(error))


ENGINE = Libsql()

"""APSW's SQLite, behind as much of the standard library's interface as we use. It raises the same errors."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import apsw

from harness.engines.session import Row

_BUSY_MILLISECONDS = 5000  # as the standard library waits


@contextmanager
def _standard_errors() -> Iterator[None]:
    try:
        yield
    except apsw.ConstraintError as error:
        raise sqlite3.IntegrityError(str(error)) from None
    except apsw.Error as error:
        raise sqlite3.OperationalError(str(error)) from None


class ApswCursor:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._cursor = connection.cursor()
        self.description: Sequence[Any] = ()
        self.rowcount = 0

    def execute(self, sql: str) -> Self:
        def describe(cursor: apsw.Cursor, *_: object) -> bool:
            self.description = cursor.get_description()  # later, a query with no rows would have none
            return True

        self._cursor.exec_trace = describe
        with _standard_errors():
            self._cursor.execute(sql)
        self.rowcount = self._connection.changes()
        return self

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchone, None)

    def fetchone(self) -> Any:
        try:
            return next(self._cursor, None)
        except apsw.Error:
            with _standard_errors():  # entered only now, for this runs once a row
                raise

    def fetchall(self) -> list[Row]:
        return list(self)

    def close(self) -> None:
        self._cursor.close(force=True)


class ApswConnection:
    def __init__(self, uri: str) -> None:
        flags = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE
        with _standard_errors():
            self._connection = apsw.Connection(uri, flags, statementcachesize=0)
        self._connection.set_busy_timeout(_BUSY_MILLISECONDS)

    @property
    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def cursor(self) -> ApswCursor:
        return ApswCursor(self._connection)

    def execute(self, sql: str) -> ApswCursor:
        return self.cursor().execute(sql)

    def set_authorizer(self, authorizer: Callable[..., int]) -> None:
        self._connection.authorizer = authorizer

    def close(self) -> None:
        with _standard_errors():
            self._connection.close()

"""Embedded libSQL, through the `libsql` package. It shares SQLite's files, catalog and SQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.engines.base import Database
from harness.engines.registry import register
from harness.engines.session import ConstraintError, DatabaseError
from harness.engines.sqlite import Sqlite, uri_to_open


class Libsql(Sqlite):
    name = module = extra = "libsql"
    driver = "sqlite+libsql"

    def open(self, database: Database, read_only: bool) -> Any:
        connection = self.dbapi.connect(uri_to_open(database.name, read_only), isolation_level=None)
        connection.execute("PRAGMA foreign_keys = OFF")  # as on SQLite, and as a dump expects
        connection.execute("PRAGMA temp_store = FILE")  # this build would sort in memory
        return connection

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
        if "constraint failed" in str(error):
            return ConstraintError(str(error))
        return DatabaseError(str(error))


register(Libsql())

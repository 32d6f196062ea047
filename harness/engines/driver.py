"""The part of an engine that sessions and databases rest on: its client library, errors, quoting and literals."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from importlib import import_module
from typing import TYPE_CHECKING, Any

from typing_extensions import TypeVar

from harness.errors import HarnessError, missing_extra
from harness.schema import Catalog, Column

if TYPE_CHECKING:
    from sqlalchemy import URL

Row = tuple[Any, ...]


class DatabaseError(HarnessError):
    """The engine refused a statement or a connection."""

    code = ""  # the engine's own, where it gives one: an SQLSTATE, or MySQL's number


class ConstraintError(DatabaseError):
    """A statement would break a unique, NOT NULL, check or foreign key constraint."""


class Driver(ABC):
    """It knows nothing of sessions and databases. `Engine` gives the types of the methods that take one."""

    name: str
    dialect: str  # sqlglot's
    schemes: tuple[str, ...]  # of its URLs, the usual one first
    driver: str  # SQLAlchemy's scheme, with the driver
    module: str  # the driver's
    extra = ""  # ours, that installs it
    default_port: int | None = None
    has_sessions = True  # a transaction or a temporary table lasts from one statement to the next

    def __eq__(self, other: object) -> bool:
        """By name, because a database takes a copy of its engine to another process."""
        return isinstance(other, Driver) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def dbapi(self) -> Any:
        try:
            return import_module(self.module)
        except ImportError:
            raise missing_extra(f"The {self.name} engine", self.extra) from None

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        """What the driver raises."""
        return (self.dbapi.Error,)

    @abstractmethod
    def open(self, database: Any, read_only: bool) -> Any: ...

    @abstractmethod
    def is_scratch(self, database: Any) -> bool: ...

    @abstractmethod
    def placeholders(self, database: Any) -> dict[str, str]: ...

    @abstractmethod
    def session_settings(self, read_only: bool) -> Sequence[str]: ...

    @abstractmethod
    def catalog(self, session: Any) -> Catalog: ...

    @abstractmethod
    def stream(self, session: Any, sql: str) -> Iterator[Row]: ...

    def remedy(self, error: DatabaseError) -> str | None:
        """What to change, if the error is the server's fault and not the statement's."""
        return None

    def exactly(self, column: Column, alias: str = "") -> str:
        """What to select to read a column without loss."""
        return alias + self.quote(column.name)

    def differs(self, left: str, right: str) -> str:
        """A condition that two values differ, whatever their collation."""
        return f"{left} <> {right}"

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def literal(self, value: object) -> str:
        match value:
            case None:
                return "NULL"
            case bool():
                return "TRUE" if value else "FALSE"
            case float() if not math.isfinite(value):
                return self.non_finite_literal(value)
            case float():
                return self.float_literal(value)
            case int():
                return str(value)
            case Decimal():
                return f"{value:f}"  # with an exponent, MySQL would read it as a float
            case bytes():
                return self.bytes_literal(value)
        return self.text_literal(str(value))

    @abstractmethod
    def text_literal(self, text: str) -> str:
        """On one line, so that a dump survives a change of line endings."""

    def bytes_literal(self, value: bytes) -> str:
        return f"X'{value.hex()}'"

    def float_literal(self, value: float) -> str:
        return str(value)

    def non_finite_literal(self, value: float) -> str:
        return self.text_literal(str(value))

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        errors = self.errors
        try:
            yield
        except errors as error:
            raise self.as_error(error) from None

    def as_error(self, error: Exception) -> DatabaseError:
        kind = ConstraintError if isinstance(error, self.dbapi.IntegrityError) else DatabaseError
        return kind(" ".join(str(error).split()))

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        dialect: Any = url.get_dialect()
        return dict(dialect(dbapi=self.dbapi).create_connect_args(url)[1])


# What a session or a database knows its engine as. The names that base.py exports set it to `Engine`.
EngineType = TypeVar("EngineType", bound=Driver, covariant=True, default=Any)

"""The interface of an engine."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from decimal import Decimal
from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.engines.counters import IdCounter
from harness.engines.database import Database
from harness.engines.dumping import Dumper, Programs
from harness.engines.filling import Filling
from harness.engines.host import Host, is_scratch_name
from harness.engines.locking import Locking
from harness.engines.marks import Marks
from harness.engines.matching import Matcher
from harness.engines.probing import Prober
from harness.engines.script import Lexicon, Script
from harness.engines.session import ConstraintError, DatabaseError, Row, Session
from harness.errors import InputError, missing_extra
from harness.schema import Catalog, Column

if TYPE_CHECKING:
    from pathlib import Path

    from sqlalchemy import URL

    from harness.engines.server_spec import ServerSpec


class Engine(ABC):
    name: str
    dialect: str  # sqlglot's
    schemes: tuple[str, ...]  # of its URLs, the usual one first
    driver: str  # SQLAlchemy's scheme, with the driver
    module: str  # the driver's
    extra = ""  # ours, that installs it
    url_variable = ""  # names a server
    dump_name: str  # in a store folder
    lexicon: Lexicon
    marks: Marks
    filling: Filling
    locking: Locking
    prober: Prober
    server_spec: ServerSpec | None = None  # None for an engine that needs no server
    default_port: int | None = None
    default_database = ""  # to connect to when a URL names only the server
    transactional_ddl = True
    has_sessions = True  # a transaction or a temporary table lasts from one statement to the next
    clones_while_open = True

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
    def open(self, database: Database, read_only: bool) -> Any:
        """A connection of the driver's, in autocommit."""

    @abstractmethod
    def session_settings(self, read_only: bool) -> Sequence[str]: ...

    @abstractmethod
    def version(self, session: Session) -> str: ...

    @abstractmethod
    def catalog(self, session: Session) -> Catalog: ...

    @abstractmethod
    def counters(self, session: Session, catalog: Catalog) -> list[IdCounter]: ...

    @abstractmethod
    def stream(self, session: Session, sql: str) -> Iterator[Row]: ...

    @abstractmethod
    def restore(self, database: Database, script: Script) -> None:
        """Run a dump with the rights of this address. `Host.restore` chooses them for a scratch database."""

    @abstractmethod
    def host(self, run_id: str, folder: Path, admin: URL | None, password: str) -> Host: ...

    def open_dumper(self, database: Database, programs: Programs) -> AbstractContextManager[Dumper]:
        """The database in one snapshot, read-only, ready to be dumped."""
        raise InputError(
            f"{database.label} gives no snapshot to record. Export it as a dump or a file, and record that."
        )

    def settings(self, session: Session) -> Mapping[str, object]:
        """What a database keeps of itself, outside its catalog and its rows."""
        return {}

    def faults(self, session: Session) -> list[str]:
        """What would keep a run from using this server, each as a sentence that names the way out. It only reads."""
        return []

    def cautions(self, session: Session) -> list[str]:
        """Like `faults`, for what stops only some stores, subjects or postures on this server."""
        return []

    def remedy(self, error: DatabaseError) -> str | None:
        """What to change, if the error is the server's fault and not the statement's."""
        return None

    def damage(self, session: Session) -> list[tuple[str | None, str]]:
        """What the engine's own integrity check reports, by table."""
        return []

    def matcher(self, old: Session, new: Session) -> AbstractContextManager[Matcher]:
        return nullcontext(Matcher())

    def exactly(self, column: Column, alias: str = "") -> str:
        """What to select to read a column without loss."""
        return alias + self.quote(column.name)

    def differs(self, left: str, right: str) -> str:
        """A condition that two values differ, whatever their collation."""
        return f"{left} <> {right}"

    def is_scratch(self, database: Database) -> bool:
        return is_scratch_name(database.name)

    def placeholders(self, database: Database) -> dict[str, str]:
        url, schemes = database.url, {"url": self.driver, "dsn": self.schemes[0], "uri": self.schemes[-1]}
        return {name: url.set(drivername=scheme).render_as_string(False) for name, scheme in schemes.items()} | {
            "host": url.host or "",
            "port": str(url.port or self.default_port or ""),
            "user": url.username or "",
            "password": url.password or "",
        }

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

    def translating_errors(self) -> AbstractContextManager[None]:
        return _translating(self)

    def as_error(self, error: Exception) -> DatabaseError:
        kind = ConstraintError if isinstance(error, self.dbapi.IntegrityError) else DatabaseError
        return kind(" ".join(str(error).split()))

    def connect_arguments(self, url: URL) -> dict[str, Any]:
        dialect: Any = url.get_dialect()
        return dict(dialect(dbapi=self.dbapi).create_connect_args(url)[1])


@contextmanager
def _translating(engine: Engine) -> Iterator[None]:
    errors = engine.errors
    try:
        yield
    except errors as error:
        raise engine.as_error(error) from None

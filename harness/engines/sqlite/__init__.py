"""SQLite, through the standard library, or through APSW where a database needs a newer one."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engines.address import Address
from harness.engines.base import Database, Engine, Session
from harness.engines.counters import IdCounter
from harness.engines.dumping import Dumper, Programs
from harness.engines.host import Host, is_scratch_name
from harness.engines.matching import Matcher
from harness.engines.registry import register
from harness.engines.script import Script
from harness.engines.session import DatabaseError, Row
from harness.engines.sqlite import catalog, exact, literals, restore, versions
from harness.engines.sqlite.counters import id_counters
from harness.engines.sqlite.dump import USUAL_SETTINGS, SqliteDumper
from harness.engines.sqlite.filling import SqliteFilling
from harness.engines.sqlite.host import FileHost
from harness.engines.sqlite.lexicon import LEXICON
from harness.engines.sqlite.locking import SqliteLocking
from harness.engines.sqlite.marks import MARKS
from harness.engines.sqlite.matching import OLD_SIDE, attached_matcher
from harness.engines.sqlite.probing import SqliteProber
from harness.errors import UnavailableError
from harness.schema import Catalog

if TYPE_CHECKING:
    from sqlalchemy import URL


_MOST_PROBLEMS = 100_000  # by default the check stops at 100, and so many old ones would hide the new
_MOST_KINDS_OF_PROBLEM = 100  # a damaged index has a message of its own for each row


class Sqlite(Engine):
    name = dialect = dump_kind = ddl_family = driver = "sqlite"
    schemes: tuple[str, ...] = ("sqlite",)
    module = "sqlite3"
    dump_name = "database.sql"
    has_plain_dump_names = True
    lexicon = LEXICON
    marks = MARKS
    filling = SqliteFilling()
    locking = SqliteLocking()
    prober = SqliteProber()

    def open(self, database: Database, read_only: bool) -> Any:
        if sqlite3.sqlite_version_info < (3, 37):
            raise UnavailableError(f"This Python has SQLite {sqlite3.sqlite_version}; 3.37 or later is needed.")
        path, uri = database.name, uri_to_open(database.name, read_only)
        connection = _open_ours(uri)
        if not (read_only or versions.is_noted(path)):
            return connection
        problem = versions.what_ours_cannot_read(connection)
        if problem is None:
            return connection
        connection.close()  # which also brings the header up to date from a WAL
        writer = versions.writer_of(path)
        if writer <= versions.OURS:
            return _open_ours(uri)
        newer = versions.apsw_version()
        if newer is None or (newer < writer and versions.what_apsw_cannot_read(uri)):
            cause = f"SQLite {versions.spelt(writer)} wrote this database, and an older one cannot read it ({problem})."
            raise versions.too_old(cause, writer)
        versions.note_writer(path, writer)
        return versions.open_newer(uri)

    def session_settings(self, read_only: bool) -> Sequence[str]:
        return ["PRAGMA query_only = ON"] if read_only else []

    def version(self, session: Session) -> str:
        return str(session.value("SELECT sqlite_version()"))

    def catalog(self, session: Session) -> Catalog:
        return catalog.read(session)

    def counters(self, session: Session, catalog: Catalog) -> list[IdCounter]:
        return id_counters(session, catalog)

    def stream(self, session: Session, sql: str) -> Iterator[Row]:
        if not isinstance(session.connection, sqlite3.Connection):
            yield from exact.stream(session, sql)
            return
        with closing(session.connection.cursor()) as cursor:
            yield from cursor.execute(sql)

    def restore(self, database: Database, script: Script) -> None:
        restore.restore(database, script)

    @contextmanager
    def open_dumper(self, database: Database, programs: Programs) -> Iterator[Dumper]:
        with database.connect(read_only=True) as session, session.transaction():
            yield SqliteDumper(session)

    def host(self, run_id: str, folder: Path, admin: URL | None, password: str) -> Host:
        return FileHost(run_id, self, folder)

    def settings(self, session: Session) -> Mapping[str, object]:
        return {pragma: session.value(f"PRAGMA {pragma}") for pragma in USUAL_SETTINGS}

    def schema_edits(self, session: Session) -> int | None:
        return int(session.value("PRAGMA schema_version")) if self.server_spec is None else None

    def damage(self, session: Session) -> list[tuple[str | None, str]]:
        problems = Counter(session.values(f"PRAGMA main.integrity_check({_MOST_PROBLEMS})"))
        del problems["ok"]
        owners = session.rows("SELECT name, tbl_name FROM sqlite_master ORDER BY length(name) DESC")

        def table_in(problem: str) -> str | None:
            for name, table in owners:
                if f" {name}." in problem or problem.endswith(f" {name}"):
                    return str(table)
            return None

        found = []
        for problem, count in problems.most_common(_MOST_KINDS_OF_PROBLEM):
            found += [(table_in(problem), problem)] * count
        return found

    @contextmanager
    def matcher(self, old: Session, new: Session) -> Iterator[Matcher]:
        if type(old.connection) is not type(new.connection):  # only one of them needs the newer SQLite
            yield Matcher()
            return
        try:
            new.execute(f"ATTACH {self.literal(uri_to_open(old.database.name, read_only=True))} AS {OLD_SIDE}")
        except DatabaseError as error:
            if "encoding" not in str(error):  # one connection cannot read both UTF-8 and UTF-16
                raise
            yield Matcher()
            return
        yield attached_matcher(old, new)
        new.execute(f"DETACH {OLD_SIDE}")  # or a suite's query would find there a table that is gone

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        return sqlite3.Error, UnicodeDecodeError  # the second when a message quotes a damaged schema

    def as_error(self, error: Exception) -> DatabaseError:
        if isinstance(error, UnicodeDecodeError):
            return DatabaseError(error.object.decode(errors="replace"))
        return super().as_error(error)

    def differs(self, left: str, right: str) -> str:
        return f"{left} <> {right} COLLATE BINARY"

    def placeholders(self, database: Address) -> dict[str, str]:
        path = database.name
        return {"url": f"{self.driver}:///{path}", "dsn": f"sqlite:///{path}", "uri": f"file:{path}", "path": path}

    def text_literal(self, text: str) -> str:
        return literals.text(text)

    def float_literal(self, value: float) -> str:
        return literals.real(value)

    def non_finite_literal(self, value: float) -> str:
        return {"inf": "9e999", "-inf": "-9e999"}.get(str(value), "NULL")


def _open_ours(uri: str) -> sqlite3.Connection:
    # No statement comes twice, and those of a dump are large.
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, cached_statements=0)
    connection.text_factory = methodcaller("decode", "utf-8", "surrogateescape")
    return connection


def uri_of(path: str, read_only: bool) -> str:
    return f"{Path(path).absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"


def uri_to_open(path: str, read_only: bool) -> str:
    # Only a writable connection rolls back the journal that a killed subject left.
    return uri_of(path, read_only and not is_scratch_name(path))


register(Sqlite(), is_default=True)

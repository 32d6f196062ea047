"""PostgreSQL, through psycopg 3."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engines.base import Database, Engine, Session
from harness.engines.counters import IdCounter
from harness.engines.dumping import Dumper, Programs
from harness.engines.host import Host
from harness.engines.matching import Matcher
from harness.engines.postgres import catalog, dump, faults, restore
from harness.engines.postgres.copy import Copy
from harness.engines.postgres.counters import id_counters
from harness.engines.postgres.filling import PostgresFilling
from harness.engines.postgres.host import PostgresHost
from harness.engines.postgres.lexicon import LEXICON
from harness.engines.postgres.locking import PostgresLocking
from harness.engines.postgres.marks import MARKS
from harness.engines.postgres.matching import PostgresMatcher
from harness.engines.postgres.probing import PostgresProber
from harness.engines.postgres.server import PostgresServerSpec
from harness.engines.registry import register
from harness.engines.script import Script
from harness.engines.session import DatabaseError, Row
from harness.schema import Catalog

if TYPE_CHECKING:
    from sqlalchemy import URL

_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r"})


class Postgres(Engine):
    name = dialect = dump_kind = ddl_family = extra = "postgres"
    url_variable = "HARNESS_POSTGRES_URL"
    schemes = ("postgresql", "postgres")
    driver = "postgresql+psycopg"
    module = "psycopg"
    dump_name = "postgres.sql"
    has_schemas = True
    lexicon = LEXICON
    marks = MARKS
    filling = PostgresFilling()
    locking = PostgresLocking()
    prober = PostgresProber()
    server_spec = PostgresServerSpec()
    default_port = 5432
    default_database = "postgres"
    clones_while_open = False

    def open(self, database: Database, read_only: bool) -> Any:
        arguments = {"connect_timeout": 10, **self.connect_arguments(database.url), "client_encoding": "UTF8"}
        arguments.pop("context", None)
        connection = self.dbapi.connect(**arguments, autocommit=True, prepare_threshold=None)
        for kind in ("json", "jsonb"):  # as text, the way the other engines give it
            connection.adapters.register_loader(kind, import_module("psycopg.types.string").TextLoader)
        return connection

    def session_settings(self, read_only: bool) -> Sequence[str]:
        # With row_security off, a policy that would hide rows from us is an error, not a smaller count.
        return [
            "SET search_path = public; SET row_security = off; SET timezone = 'UTC'; SET datestyle = ISO;"
            "SET intervalstyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex;"
            "SET standard_conforming_strings = on; SET synchronize_seqscans = off; SET jit = off;"
            f"SET default_transaction_read_only = {read_only}"
        ]

    def version(self, session: Session) -> str:
        return str(session.value("SHOW server_version")).split()[0]

    def catalog(self, session: Session) -> Catalog:
        return catalog.read(session)

    def counters(self, session: Session, catalog: Catalog) -> list[IdCounter]:
        return id_counters(session, catalog)

    def stream(self, session: Session, sql: str) -> Iterator[Row]:
        copy = Copy(session, sql)
        return map(copy.decode, copy.lines())

    def matcher(self, old: Session, new: Session) -> AbstractContextManager[Matcher]:
        return nullcontext(PostgresMatcher())

    def restore(self, database: Database, script: Script) -> None:
        restore.restore(database, database, script)

    def open_dumper(self, database: Database, programs: Programs) -> AbstractContextManager[Dumper]:
        return dump.open_dumper(database, programs)

    def host(self, run_id: str, folder: Path, admin: URL | None, password: str) -> Host:
        assert admin is not None
        return PostgresHost(run_id, Database(self, admin), password)

    def faults(self, session: Session) -> list[str]:
        return faults.of_server(session)

    def cautions(self, session: Session) -> list[str]:
        return faults.cautions(session)

    def remedy(self, error: DatabaseError) -> str | None:
        return faults.remedy(error)

    def as_error(self, error: Exception) -> DatabaseError:
        translated = super().as_error(error)
        translated.code = getattr(error, "sqlstate", None) or ""
        if not translated.code and isinstance(error, self.dbapi.OperationalError):
            translated.code = faults.LOST_CONNECTION
        return translated

    def differs(self, left: str, right: str) -> str:
        return f'{left}::text <> {right}::text COLLATE "C"'

    def text_literal(self, text: str) -> str:
        escaped = text.translate(_ESCAPES)
        return ("'" if escaped == text else "E'") + escaped.replace("'", "''") + "'"

    def bytes_literal(self, value: bytes) -> str:
        return f"decode('{value.hex()}', 'hex')"


register(Postgres(), is_default=True)

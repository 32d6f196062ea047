"""A libSQL server, through libsql-client. Each statement stands alone: there is no session, and no transaction."""

from __future__ import annotations

import logging
import math
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engines.address import Address
from harness.engines.base import Database, Engine, Session
from harness.engines.host import Host
from harness.engines.libsql import Libsql
from harness.engines.libsql.host import CLAIM, RemoteHost, is_claimed
from harness.engines.registry import register
from harness.engines.server_spec import ServerSpec
from harness.engines.session import DatabaseError, Row
from harness.engines.sqlite.exact import each_column_as
from harness.schema import Catalog

if TYPE_CHECKING:
    from sqlalchemy import URL

_SERVERS_OWN = (CLAIM, "libsql_wasm_func_table", "_litestream_seq", "_litestream_lock")
_TOO_LARGE = "RESPONSE_TOO_LARGE"  # sqld's code for an answer of over 10 MB
_ROWS_A_PAGE = 2**15
_NO_WEBSOCKET = (
    "The client opens a WebSocket for libsql:// and wss://, and this server refuses one. Write https:// in the URL. "
    "Turso's cloud answers so, and is not supported."
)

logger = logging.getLogger(__name__)


class SqldServerSpec(ServerSpec):
    default_version = "latest"
    image = "ghcr.io/tursodatabase/libsql-server"

    def admin_url(self, host: str, port: int, password: str) -> str:
        return f"http://{host}:{port}"

    def container(self, password: str) -> tuple[dict[str, str], list[str]]:
        return {"SQLD_NODE": "primary"}, []


@dataclass
class _RemoteCursor:
    """As much of the DB-API as a session uses."""

    client: Any
    description: Sequence[tuple[str]] = ()
    rowcount: int = 0
    rows: list[Row] = field(default_factory=list)

    def execute(self, sql: str) -> None:
        try:
            result = self.client.execute(sql)
        except TypeError:  # the server sends an infinity as null, on which the client fails
            raise DatabaseError("The answer holds an infinite number, which a libSQL server cannot send.") from None
        self.description, self.rowcount = [(name,) for name in result.columns], result.rows_affected
        self.rows = [row.astuple() for row in result.rows]

    def fetchall(self) -> list[Row]:
        return self.rows

    def close(self) -> None:
        self.rows = []


@dataclass
class _RemoteConnection:
    client: Any

    def cursor(self) -> _RemoteCursor:
        return _RemoteCursor(self.client)

    def execute(self, sql: str) -> _RemoteCursor:
        cursor = self.cursor()
        cursor.execute(sql)
        return cursor

    def close(self) -> None:
        self.client.close()  # or its thread keeps the process from ending


class RemoteLibsql(Libsql):
    name = ddl_family = "libsql-remote"
    module = "libsql_client"
    schemes = ("libsql", "http", "https", "ws", "wss")
    driver = ""
    url_variable = "HARNESS_LIBSQL_URL"
    server_spec = SqldServerSpec()
    default_port = 8080
    transactional_ddl = has_sessions = False

    def open(self, database: Database, read_only: bool) -> Any:
        return _RemoteConnection(self.dbapi.create_client_sync(self.placeholders(database)["url"]))

    def session_settings(self, read_only: bool) -> Sequence[str]:
        return ["SELECT 1"]  # the client connects only when it is first used

    def catalog(self, session: Session) -> Catalog:
        found = super().catalog(session)
        tables = {name: table for name, table in found.tables.items() if name not in _SERVERS_OWN}
        return replace(found, tables=tables)

    def stream(self, session: Session, sql: str) -> Iterator[Row]:
        """An infinity travels as a text that no row can hold by chance."""
        mark = secrets.token_hex(16)
        infinities = {f"+{mark}": math.inf, f"-{mark}": -math.inf}
        # The plus sign stops affinity from making the text 'Inf' equal to the number.
        template = f"CASE +{{0}} WHEN 9e999 THEN '+{mark}' WHEN -9e999 THEN '-{mark}' ELSE {{0}} END"
        for row in _in_pages(session, each_column_as(template, session, sql)):
            yield tuple(infinities.get(value, value) for value in row)

    open_dumper = Engine.open_dumper  # type: ignore[assignment]

    def host(self, run_id: str, folder: Path, admin: URL | None, password: str) -> Host:
        assert admin is not None
        return RemoteHost(run_id, Database(self, admin), folder)

    def is_scratch(self, database: Address) -> bool:
        with Database(self, database.address).connect() as session:
            return is_claimed(session)

    def placeholders(self, database: Address) -> dict[str, str]:
        url = database.url
        addresses = dict.fromkeys(("url", "dsn", "uri"), url.render_as_string(hide_password=False))
        return Engine.placeholders(self, database) | addresses | {"password": str(url.query.get("authToken", ""))}

    @property
    def errors(self) -> tuple[type[Exception], ...]:
        # A server that answers with an error where the client expects a result gives a KeyError.
        return self.dbapi.LibsqlError, import_module("aiohttp").ClientError, OSError, KeyError

    def as_error(self, error: Exception) -> DatabaseError:
        message = f"{type(error).__name__}: {error}"
        if "WSServerHandshakeError" in message:
            message = f"{_NO_WEBSOCKET} ({message})"
        return super().as_error(Exception(message))


def _in_pages(session: Session, query: str) -> Iterator[Row]:
    """A page halves when the server finds it too large, and grows again slowly."""
    offset, size = 0, _ROWS_A_PAGE
    while True:
        try:
            page = session.rows(f"{query} LIMIT {size} OFFSET {offset}")
        except DatabaseError as error:
            if _TOO_LARGE not in str(error):
                raise
            if size == 1:
                raise DatabaseError(
                    f"One row is larger than {session.database.label} will send. Raise sqld's --max-response-size."
                ) from None
            logger.debug("A page of %d rows is too large for the server.", size)
            size //= 2
            continue
        yield from page
        if len(page) < size:
            return
        offset += size
        size = min(size + size // 8 + 1, _ROWS_A_PAGE)


register(RemoteLibsql())

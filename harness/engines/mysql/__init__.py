"""MySQL, through PyMySQL."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engines.base import Database, Engine, Session
from harness.engines.counters import IdCounter
from harness.engines.dumping import Dumper, Programs
from harness.engines.host import Host
from harness.engines.matching import Matcher
from harness.engines.mysql import catalog, dump, faults, restore
from harness.engines.mysql.counters import id_counters
from harness.engines.mysql.filling import MysqlFilling
from harness.engines.mysql.host import MysqlHost
from harness.engines.mysql.lexicon import LEXICON
from harness.engines.mysql.locking import MysqlLocking
from harness.engines.mysql.marks import MARKS, is_mariadbs, version_needed
from harness.engines.mysql.matching import MysqlMatcher, as_utf8_bytes, same_value
from harness.engines.mysql.probing import MysqlProber
from harness.engines.mysql.server import MysqlServerSpec
from harness.engines.registry import register
from harness.engines.script import Script
from harness.engines.session import ConstraintError, DatabaseError, Row
from harness.schema import Catalog, Column

if TYPE_CHECKING:
    from sqlalchemy import URL

logger = logging.getLogger(__name__)

# A server's own sql_select_limit would hide rows and tables from us, with no error.
SESSION_SETTINGS = (
    "time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', "
    f"net_write_timeout = 3600, sql_select_limit = {2**64 - 1}"
)

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\n": "\\n", "\r": "\\r", "\0": "\\0", "\x1a": "\\Z"})
_CONSTRAINT_CODES = (1138, 1364, 3819)  # PyMySQL files these under other errors
_ONLY_MARIADB_TAKES = ("1101", "3105")  # a bare default on TEXT, and a value for a generated column


class Mysql(Engine):
    name = dialect = dump_kind = ddl_family = extra = "mysql"
    url_variable = "HARNESS_MYSQL_URL"
    schemes: tuple[str, ...] = ("mysql",)
    driver = "mysql+pymysql"
    module = "pymysql"
    dump_name = "mysql.sql"
    lexicon = LEXICON
    marks = MARKS
    filling = MysqlFilling()
    locking = MysqlLocking()
    prober = MysqlProber()
    server_spec = MysqlServerSpec()
    default_port = 3306
    transactional_ddl = False

    def open(self, database: Database, read_only: bool) -> Any:
        url = database.url
        arguments = {"connect_timeout": 10, **self.connect_arguments(url), "charset": "utf8mb4"}
        if url.host == "127.0.0.1" and not any(key.startswith("ssl") for key in arguments):
            arguments["ssl_disabled"] = True  # loading certificates takes longer than most of our sessions
        from harness.engines.mysql.connection import MysqlConnection  # late, because it imports the driver

        return MysqlConnection(**arguments, autocommit=True)

    def name_of_server(self, database: Database) -> str:
        try:
            with self.translating_errors(), closing(self.open(database, True)) as connection:
                return "mariadb" if "MariaDB" in connection.get_server_info() else "mysql"
        except DatabaseError as error:  # whoever connects next reports it
            logger.debug("Cannot ask %s what it is: %s", database.label, error)
            return self.name

    def advice_on(self, refused: str, error: DatabaseError) -> str | None:
        if error.code in _ONLY_MARIADB_TAKES or is_mariadbs(refused):
            return f"This is written for MariaDB. Give --engine mariadb{version_needed(refused)}"
        return None

    def session_settings(self, read_only: bool) -> Sequence[str]:
        return [f"SET {SESSION_SETTINGS}, information_schema_stats_expiry = 0, transaction_read_only = {read_only}"]

    def version(self, session: Session) -> str:
        return str(session.value("SELECT version()")).partition("-")[0]

    def catalog(self, session: Session) -> Catalog:
        return catalog.read(session)

    def counters(self, session: Session, catalog: Catalog) -> list[IdCounter]:
        return id_counters(session, catalog)

    def stream(self, session: Session, sql: str) -> Iterator[Row]:
        with session.connection.cursor(self.dbapi.cursors.SSCursor) as cursor:
            cursor.execute(sql)
            yield from iter(cursor.fetchone, None)

    def matcher(self, old: Session, new: Session) -> AbstractContextManager[Matcher]:
        return nullcontext(MysqlMatcher(self.quote(old.database.name), same_value))

    def restore(self, database: Database, script: Script) -> None:
        restore.restore(database, database, script)

    def open_dumper(self, database: Database, programs: Programs) -> AbstractContextManager[Dumper]:
        return dump.MysqlDumper.opened(database)

    def host(self, run_id: str, folder: Path, admin: URL | None, password: str) -> Host:
        assert admin is not None
        return MysqlHost(run_id, Database(self, admin), password)

    def faults(self, session: Session) -> list[str]:
        return faults.of_server(session)

    def cautions(self, session: Session) -> list[str]:
        return faults.cautions(session)

    def remedy(self, error: DatabaseError) -> str | None:
        return faults.remedy(error)

    def exactly(self, column: Column, alias: str = "") -> str:
        name = super().exactly(column, alias)
        if column.kind.name == "float":  # a plain SELECT rounds it to six digits
            return f"CAST({name} AS DOUBLE)"
        if column.kind.family == "bit":
            return f"{name} + 0"
        return name

    def differs(self, left: str, right: str) -> str:
        return f"{as_utf8_bytes(left)} <> {as_utf8_bytes(right)}"

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def text_literal(self, text: str) -> str:
        return f"'{text.translate(_ESCAPES)}'"

    def float_literal(self, value: float) -> str:
        # Without an exponent it is a DECIMAL, which has no negative zero.
        return "-0e0" if str(value) == "-0.0" else str(value)

    def as_error(self, error: Exception) -> DatabaseError:
        if len(error.args) != 2:
            return super().as_error(error)
        code, message = error.args
        broken = isinstance(error, self.dbapi.IntegrityError) or code in _CONSTRAINT_CODES
        kind = ConstraintError if broken else DatabaseError
        translated = kind(f"{message} ({code})")
        translated.code = str(code)
        return translated


register(Mysql(), is_default=True)

"""MariaDB, as far as it differs from MySQL."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.engines.address import Address
from harness.engines.base import Database, Session
from harness.engines.counters import IdCounter
from harness.engines.dumping import Dumper, Programs
from harness.engines.host import Host
from harness.engines.mariadb import faults, history, sequences
from harness.engines.mariadb.catalog import MariadbCatalogReader
from harness.engines.mariadb.dump import MariadbDumper
from harness.engines.mariadb.filling import MariadbFilling
from harness.engines.mariadb.host import MariadbHost
from harness.engines.mariadb.locking import MariadbLocking
from harness.engines.mariadb.probing import MariadbProber
from harness.engines.mariadb.server import MariadbServerSpec
from harness.engines.mysql import SESSION_SETTINGS, Mysql
from harness.engines.registry import register
from harness.engines.session import DatabaseError
from harness.schema import Catalog, Table

if TYPE_CHECKING:
    from sqlalchemy import URL


class Mariadb(Mysql):
    name = dump_kind = ddl_family = "mariadb"
    borrowed_dump_kind = "mysql"
    url_variable = "HARNESS_MARIADB_URL"
    schemes = ("mariadb",)
    dump_name = "mariadb.sql"
    lexicon = replace(Mysql.lexicon, block_comment=r"/\*(?!M?!(?!999999))")  # it runs /*M! too
    filling = MariadbFilling()
    locking = MariadbLocking()
    prober = MariadbProber()
    server_spec = MariadbServerSpec()

    def session_settings(self, read_only: bool) -> Sequence[str]:
        return [
            f"SET {SESSION_SETTINGS}",
            f"SET SESSION TRANSACTION {'READ ONLY' if read_only else 'READ WRITE'}",
        ]

    def catalog(self, session: Session) -> Catalog:
        return MariadbCatalogReader(session).read()

    def counters(self, session: Session, catalog: Catalog) -> list[IdCounter]:
        return [*super().counters(session, catalog), *sequences.counters(session, catalog)]

    def past_versions(self, session: Session, table: Table, until: object = None) -> tuple[int, object]:
        return history.past_versions(session, table, until)

    def open_dumper(self, database: Database, programs: Programs) -> AbstractContextManager[Dumper]:
        return MariadbDumper.opened(database)

    def host(self, run_id: str, folder: Path, admin: URL | None, password: str) -> Host:
        assert admin is not None
        return MariadbHost(run_id, Database(self, admin), password)

    def faults(self, session: Session) -> list[str]:
        return faults.of_version(self.version(session)) or [*super().faults(session), *faults.of_rights(session)]

    def remedy(self, error: DatabaseError) -> str | None:
        return faults.remedy(error)

    def advice_on(self, refused: str, error: DatabaseError) -> str | None:
        return faults.advice_on(refused, error)

    def placeholders(self, database: Address) -> dict[str, str]:
        """Most drivers and tools know MariaDB by MySQL's scheme alone."""
        url = database.url.set(drivername="mysql").render_as_string(hide_password=False)
        return super().placeholders(database) | {"dsn": url, "uri": url}


register(Mariadb())

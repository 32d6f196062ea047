"""The interface of an engine, with sessions and databases that know their engine as one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.engines.address import Address
from harness.engines.counters import IdCounter
from harness.engines.driver import DatabaseError, Driver, Row
from harness.engines.dumping import Dumper, Programs
from harness.engines.filling import Filling
from harness.engines.host import Host, is_scratch_name
from harness.engines.locking import Locking
from harness.engines.marks import Marks
from harness.engines.matching import Matcher
from harness.engines.probing import Prober
from harness.engines.script import Lexicon, Script
from harness.engines.server_spec import ServerSpec
from harness.errors import InputError
from harness.schema import Catalog, Table

__all__ = ["Database", "Engine", "Session"]

if TYPE_CHECKING:
    from sqlalchemy import URL

    from harness.engines.database import Database as AnyDatabase
    from harness.engines.session import Session as AnySession

    Database = AnyDatabase["Engine"]
    Session = AnySession["Engine"]
else:  # the plain classes, so that isinstance works
    from harness.engines.database import Database
    from harness.engines.session import Session


class Engine(Driver):
    dump_kind: str  # the name of the engine whose dumps it takes: libSQL takes SQLite's
    borrowed_dump_kind = ""  # it takes that dump where a store has none of its own kind
    dump_name: str  # in a store folder
    has_plain_dump_names = False  # the dump of another database is just NAME.sql
    ddl_family: str  # engines of one family take the same statements to change a schema
    url_variable = ""  # names a server
    lexicon: Lexicon
    marks: Marks
    filling: Filling
    locking: Locking
    prober: Prober
    server_spec: ServerSpec | None = None  # None for an engine that needs no server
    default_database = ""  # to connect to when a URL names only the server
    transactional_ddl = True
    clones_while_open = True
    has_schemas = False  # several within one database

    @abstractmethod
    def open(self, database: Database, read_only: bool) -> Any:
        """A connection of the driver's, in autocommit."""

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

    def name_of_server(self, database: Database) -> str:
        """The engine that answers there. A URL does not tell, where two engines speak one protocol."""
        return self.name

    def advice_on(self, refused: str, error: DatabaseError) -> str | None:
        """What to do about a dump's statement that was written for another engine, or for another version."""
        return None

    def settings(self, session: Session) -> Mapping[str, object]:
        """What a database keeps of itself, outside its catalog and its rows."""
        return {}

    def schema_edits(self, session: Session) -> int | None:
        """How many statements have changed the database's schema, where the engine counts them."""
        return None

    def faults(self, session: Session) -> list[str]:
        """What would keep a run from using this server, each as a sentence that names the way out. It only reads."""
        return []

    def cautions(self, session: Session) -> list[str]:
        """Like `faults`, for what stops only some stores, subjects or postures on this server."""
        return []

    def damage(self, session: Session) -> list[tuple[str | None, str]]:
        """What the engine's own integrity check reports, by table."""
        return []

    def past_versions(self, session: Session, table: Table, until: object = None) -> tuple[int, object]:
        """How many versions of its rows a table keeps that had ended by then, and when the last of them ended."""
        return 0, None

    def matcher(self, old: Session, new: Session) -> AbstractContextManager[Matcher]:
        return nullcontext(Matcher())

    def is_scratch(self, database: Address) -> bool:
        return is_scratch_name(database.name)

    def placeholders(self, database: Address) -> dict[str, str]:
        url = database.url
        return {
            "url": url.set(drivername=self.driver).render_as_string(hide_password=False),
            "dsn": url.set(drivername=self.schemes[0]).render_as_string(hide_password=False),
            "uri": url.set(drivername=self.schemes[-1]).render_as_string(hide_password=False),
            "host": url.host or "",
            "port": str(url.port or self.default_port or ""),
            "user": url.username or "",
            "password": url.password or "",
        }

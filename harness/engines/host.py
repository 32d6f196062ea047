"""The scratch databases and throwaway roles of one run."""

from __future__ import annotations

import hashlib
import logging
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from harness.engines.address import Address
from harness.engines.database import Database
from harness.engines.script import Script
from harness.engines.session import DatabaseError, Session
from harness.engines.settings import Settings
from harness.engines.tap.watcher import Tapped, Watcher
from harness.engines.tap.wire import Conversation, proxy

logger = logging.getLogger(__name__)

_DATABASE = re.compile(r"harness_(?P<run>[0-9a-f]{12})_[0-9a-f]{8}(?P<kept>_kept)?")
_ROLE = re.compile(r"harness_(?P<run>[0-9a-f]{12})(_[0-9a-f]{6}|_l[0-9a-f]{8})?")  # a posture's, or a restore's
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_OTHER_ADDRESSES = {"host", "hostaddr", "port", "service", "unix_socket"}


def is_scratch_name(name: str) -> bool:
    return _DATABASE.fullmatch(Path(name).name.removesuffix(".db")) is not None


@dataclass(frozen=True)
class Charset:
    name: str | None = None
    collation: str | None = None


class Host(ABC):
    """Where one engine's scratch databases live. It hands out addresses with full rights."""

    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.listing: Path | None = None  # a file that gets the name of each new database, from any process
        self.is_ours = False  # the harness started its server, which serves nothing else

    @abstractmethod
    def create(self, charset: Charset, *, keep: bool = False) -> Database: ...

    @abstractmethod
    def clone(self, source: Database, *, keep: bool = False) -> Database: ...

    @abstractmethod
    def drop(self, database: Address) -> None: ...

    @abstractmethod
    def version(self) -> str: ...

    def restore(self, database: Database, script: Script, settings: Settings) -> None:
        """Run a dump in this scratch database. Whatever the settings, it gets no rights on a user's database."""
        database.engine.restore(database, script)

    def are_identical(self, one: Database, other: Database) -> bool:
        """True only where that is certain, and quicker to see than by reading the catalogs and rows."""
        return False

    @contextmanager
    def claimed(self, *, disposable: bool) -> Iterator[None]:
        """For as long as the run lasts."""
        yield

    @contextmanager
    def lent(self, database: Database) -> Iterator[Database]:
        """Where a subject finds the database, for as long as it needs it."""
        yield database

    def prepare(self, settings: Settings, probe: Database) -> None:
        """Make `login` work for these settings. Called once a run, with a scratch database to try it on."""
        return

    def login(self, database: Database, settings: Settings) -> Database:
        """The address that a subject gets."""
        return database

    def client_defaults(self) -> dict[str, str]:
        """Variables that a subject's driver needs in order to connect. The suite may set them otherwise."""
        return {}

    def environment(self, settings: Settings, witness: Path) -> dict[str, str]:
        """Variables that apply what a login cannot. Whatever obeys them creates `witness`."""
        return {}

    @contextmanager
    def tapped(self, login: Database, watcher: Watcher, folder: Path) -> Iterator[Tapped]:
        """Report to `watcher` what a subject does at `login`, where that can be seen."""
        yield Tapped(login)

    def new_name(self, keep: bool) -> str:
        name = f"harness_{self.run_id}_{secrets.token_hex(4)}{'_kept' if keep else ''}"
        if self.listing:
            with self.listing.open("a") as file:
                print(name, file=file)
        return name


class ServerHost(Host):
    conversation: type[Conversation]
    without_tls: ClassVar[Mapping[str, str]] = {}  # variables that tell a subject's driver not to insist on TLS

    def __init__(self, run_id: str, admin: Database, password: str) -> None:
        super().__init__(run_id)
        self.admin = admin
        self.password = password
        self.owner = f"harness_{run_id}"

    @abstractmethod
    def create_role(self, session: Session, role: str, settings: Settings) -> None: ...

    @abstractmethod
    def drop_role(self, session: Session, role: str) -> None: ...

    @abstractmethod
    def lock_role(self, session: Session, role: str) -> None: ...

    @abstractmethod
    def databases(self, session: Session) -> list[str]: ...

    @abstractmethod
    def roles(self, session: Session) -> list[str]: ...

    @abstractmethod
    def hold(self, session: Session, run_id: str) -> None:
        """Mark the run as live for as long as the session lasts."""

    @abstractmethod
    def is_live(self, session: Session, run_id: str) -> bool: ...

    def version(self) -> str:
        with self.admin.connect() as session:
            return str(self.admin.engine.version(session))

    def role(self, settings: Settings) -> str:
        digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:6]
        return self.owner if settings == Settings() else f"{self.owner}_{digest}"

    def prepare(self, settings: Settings, probe: Database) -> None:
        if self.role(settings) != self.owner:
            with self.admin.connect() as session:
                self.create_role(session, self.role(settings), settings)

    def login(self, database: Database, settings: Settings) -> Database:
        return replace(database, address=database.url.set(username=self.role(settings), password=self.password))

    @contextmanager
    def tapped(self, login: Database, watcher: Watcher, folder: Path) -> Iterator[Tapped]:
        url = login.url
        # The proxy speaks no TLS, so it crosses a network only for a trial that needs it.
        is_near = url.host in _LOOPBACK or (watcher.for_trial and url.host)
        if not is_near or url.query.keys() & _OTHER_ADDRESSES:
            yield Tapped(login)
            return
        with proxy(str(url.host), url.port or login.engine.default_port or 0, self.conversation, watcher) as port:
            yield Tapped(replace(login, address=url.set(host="127.0.0.1", port=port)), dict(self.without_tls))

    @contextmanager
    def claimed(self, *, disposable: bool) -> Iterator[None]:
        """Hold the run's lock; clear dead runs first and, unless the server goes too, this run last."""
        with self.admin.connect() as session:
            self.hold(session, self.run_id)
            names = [*map(_DATABASE.fullmatch, self.databases(session)), *map(_ROLE.fullmatch, self.roles(session))]
            for run_id in {name["run"] for name in names if name}:
                try:
                    if not self.is_live(session, run_id):
                        self._clear(run_id)
                except DatabaseError as error:  # another user's dead run may be beyond our rights
                    logger.debug("Cannot clear away the run %s: %s", run_id, error)
            try:
                self.create_role(session, self.owner, Settings())
                yield
            finally:
                if not disposable:
                    self._clear(self.run_id)

    def _clear(self, run_id: str) -> None:
        with self.admin.connect() as session:
            ours = [m for name in self.databases(session) if (m := _DATABASE.fullmatch(name)) and m["run"] == run_id]
            for match in ours:
                if not match["kept"]:
                    self.drop(self.admin.named(match[0]))
            # A kept database still needs the roles that own its objects.
            retire = self.lock_role if any(match["kept"] for match in ours) else self.drop_role
            for role in sorted(self.roles(session), reverse=True):
                if (named := _ROLE.fullmatch(role)) and named["run"] == run_id:
                    retire(session, role)

"""The scratch databases and throwaway roles of one run on a server, and the clearing away of dead runs."""

import hashlib
import logging
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from harness.engines.base import Database, Session
from harness.engines.driver import DatabaseError
from harness.engines.host import SCRATCH_NAME, Host
from harness.engines.settings import Settings
from harness.engines.tap.watcher import Tapped, Watcher
from harness.engines.tap.wire import Conversation, proxy

logger = logging.getLogger(__name__)

_ROLE = re.compile(r"harness_(?P<run>[0-9a-f]{12})(_[0-9a-f]{6}|_l[0-9a-f]{8})?")  # a posture's, or a restore's
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_OTHER_ADDRESSES = {"host", "hostaddr", "port", "service", "unix_socket"}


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
            return self.admin.engine.version(session)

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
            names = _matches(SCRATCH_NAME, self.databases(session)) + _matches(_ROLE, self.roles(session))
            for run_id in {name["run"] for name in names}:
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
            databases = [name for name in _matches(SCRATCH_NAME, self.databases(session)) if name["run"] == run_id]
            for name in databases:
                if not name["kept"]:
                    self.drop(self.admin.named(name[0]))
            has_kept = any(name["kept"] for name in databases)
            for role in _matches(_ROLE, sorted(self.roles(session), reverse=True)):
                if role["run"] != run_id:
                    continue
                if has_kept:  # a kept database still needs the roles that own its objects
                    self.lock_role(session, role[0])
                else:
                    self.drop_role(session, role[0])


def _matches(pattern: re.Pattern[str], names: Iterable[str]) -> list[re.Match[str]]:
    return [match for match in map(pattern.fullmatch, names) if match]

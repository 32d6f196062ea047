"""Scratch databases and users on a MySQL server."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.engines.address import Address
from harness.engines.base import Database, Session
from harness.engines.host import Charset
from harness.engines.mysql.clone import ProgramCopier, TableCopier
from harness.engines.mysql.grants import has_wildcards, make_superuser, try_to_grant
from harness.engines.mysql.listings import CHARSET
from harness.engines.mysql.restore import restore
from harness.engines.mysql.settings import MysqlSettingRules, variables
from harness.engines.mysql.wire import MysqlConversation
from harness.engines.script import Script
from harness.engines.server_host import ServerHost
from harness.engines.session import DatabaseError
from harness.engines.settings import Settings
from harness.engines.tap.watcher import Tapped, Watcher

logger = logging.getLogger(__name__)

_SECONDS_TO_LET_GO = 10


class MysqlHost(ServerHost):
    conversation = MysqlConversation
    table_copier = TableCopier
    setting_rules = MysqlSettingRules()
    rights_that_skip_init_connect = "SUPER, CONNECTION_ADMIN"

    def create(self, charset: Charset, *, keep: bool = False) -> Database:
        name = self.new_name(keep)
        with self.admin.connect() as session:
            collate = f"COLLATE {session.literal(charset.collation)}" if charset.collation else ""
            session.execute(f"CREATE DATABASE {name} CHARSET {session.literal(charset.name or 'utf8mb4')} {collate}")
            if not has_wildcards(session):
                for role in self._subject_roles(session):
                    session.execute(f"GRANT ALL ON {name}.* TO {role}")
        return self.admin.named(name)

    def clone(self, source: Database, *, keep: bool = False) -> Database:
        with source.connect(read_only=True) as reader:
            copy = self.create(Charset(*reader.rows(CHARSET)[0]), keep=keep)
            renamed = {source.name: copy.name, self._loader(source): self.owner} if source.is_scratch else {}
            with copy.connect() as writer:
                self.table_copier(reader, writer).copy()
                ProgramCopier(reader, writer, self.login(copy, Settings()), renamed).copy()
        return copy

    def restore(self, database: Database, script: Script, settings: Settings) -> None:
        """As a user of its own, which stays, locked, as the definer of the dump's views and programs."""
        loader, password = self._loader(database), secrets.token_hex(16)  # not the one that subjects get
        with self.admin.connect() as session:
            session.execute(f"CREATE USER IF NOT EXISTS {loader} IDENTIFIED BY {session.literal(password)}")
            session.execute(f"ALTER USER {loader} IDENTIFIED BY {session.literal(password)} ACCOUNT UNLOCK")
            name = database.name.replace("_", r"\_") if has_wildcards(session) else database.name
            session.execute(f"GRANT ALL ON `{name}`.* TO {loader}")
            may_set_variables = try_to_grant(session, "SESSION_VARIABLES_ADMIN", loader)
        # After a failure the database is never used, and the end of the run drops this user.
        restore(replace(database, address=database.url.set(username=loader, password=password)), database, script)
        with self.admin.connect() as session:
            if may_set_variables:
                session.execute(f"REVOKE SESSION_VARIABLES_ADMIN ON *.* FROM {loader}")
            self.lock_role(session, loader)

    def _loader(self, database: Database) -> str:
        return f"{self.owner}_l{database.name.split('_')[2]}"

    def _subject_roles(self, session: Session) -> list[str]:
        ours = [role for role in self.roles(session) if role.startswith(self.owner)]
        return [role for role in {self.owner, *ours} if not role.startswith(f"{self.owner}_l")]

    def drop(self, database: Address) -> None:
        with self.admin.connect() as session:
            # A connection that a killed subject left behind would block the drop.
            for process in _subjects_sessions(session, database):
                try:
                    session.execute(f"KILL {process}")
                except DatabaseError as error:
                    logger.debug("Connection %s has probably ended by itself: %s", process, error)
            session.execute(f"DROP DATABASE IF EXISTS {database.name}")

    @contextmanager
    def tapped(self, login: Database, watcher: Watcher, folder: Path) -> Iterator[Tapped]:
        with super().tapped(login, watcher, folder) as tapped:
            yield tapped
        if watcher.is_stopped:  # the server hangs up on a session before it frees its locks
            deadline = time.monotonic() + _SECONDS_TO_LET_GO
            with self.admin.connect() as session:
                while _subjects_sessions(session, login) and time.monotonic() < deadline:
                    time.sleep(0.005)

    def create_role(self, session: Session, role: str, settings: Settings) -> None:
        session.execute(f"CREATE USER {role} IDENTIFIED BY {session.literal(self.password)}")
        if attributes := dict(variables(session, settings)):
            self.setting_rules.add_attributes(session, role, attributes)
        if settings.superuser:
            make_superuser(session, role)
            session.execute(f"REVOKE {self.rights_that_skip_init_connect} ON *.* FROM {role}")
        elif has_wildcards(session):
            session.execute(rf"GRANT ALL ON `harness\_{self.run_id}\_%`.* TO {role}")
        else:  # `create` grants those that come later
            for name in self.databases(session):
                if name.startswith(f"{self.owner}_"):
                    session.execute(f"GRANT ALL ON {name}.* TO {role}")
        # Until a user has logged in once, caching_sha2_password needs TLS or the server's key, which some drivers
        # will not ask for.
        self.login(self.admin.named(""), settings).connect().close()

    def prepare(self, settings: Settings, probe: Database) -> None:
        super().prepare(settings, probe)
        self.setting_rules.check_passed_on(self.admin, self.login(probe, settings), settings)

    def drop_role(self, session: Session, role: str) -> None:
        session.execute(f"DROP USER IF EXISTS {role}")

    def lock_role(self, session: Session, role: str) -> None:
        session.execute(f"ALTER USER {role} ACCOUNT LOCK")

    def databases(self, session: Session) -> list[str]:
        return session.values("SHOW DATABASES")

    def roles(self, session: Session) -> list[str]:
        return session.values("SELECT user FROM information_schema.user_attributes")

    def hold(self, session: Session, run_id: str) -> None:
        session.execute("SET wait_timeout = 31536000")
        session.execute(f"DO GET_LOCK('harness_{run_id}', 0)")

    def is_live(self, session: Session, run_id: str) -> bool:
        return not session.value(f"SELECT IS_FREE_LOCK('harness_{run_id}')")


def _subjects_sessions(session: Session, database: Address) -> list[int]:
    return session.values(
        f"SELECT id FROM information_schema.processlist WHERE db = '{database.name}' AND user LIKE 'harness%'"
    )

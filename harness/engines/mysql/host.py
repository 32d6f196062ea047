"""Scratch databases and users on a MySQL server."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.engines.bulk import by_first
from harness.engines.database import Database
from harness.engines.host import Charset, ServerHost
from harness.engines.mysql.listings import CHARSET, EVENTS, ROUTINES, TRIGGERS
from harness.engines.mysql.settings import check_passed_on, variables
from harness.engines.mysql.wire import MysqlConversation
from harness.engines.session import DatabaseError, Session
from harness.engines.settings import Settings
from harness.engines.tap.watcher import Point, Tapped, Watcher

_TABLES = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = DATABASE()"
_STORED_COLUMNS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = DATABASE() AND generation_expression = '' ORDER BY ordinal_position"""
_SECONDS_TO_LET_GO = 10


class MysqlHost(ServerHost):
    conversation = MysqlConversation

    def create(self, charset: Charset, *, keep: bool = False) -> Database:
        name = self.new_name(keep)
        with self.admin.connect() as session:
            collate = f"COLLATE {session.literal(charset.collation)}" if charset.collation else ""
            session.execute(f"CREATE DATABASE {name} CHARSET {session.literal(charset.name or 'utf8mb4')} {collate}")
        return self.admin.named(name)

    def clone(self, source: Database, *, keep: bool = False) -> Database:
        """MySQL cannot copy a database, so this replays the definitions and copies the rows across."""
        with source.connect(read_only=True) as reader:
            charset = Charset(*reader.rows(CHARSET)[0])
            copy = self.create(charset, keep=keep)
            with copy.connect() as writer:
                writer.execute("SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'")
                kinds = reader.rows(_TABLES)
                _copy_tables(reader, writer, [name for name, kind in kinds if kind == "BASE TABLE"])
                _copy_programs(reader, writer, reader.rows(ROUTINES))
                _copy_views(reader, writer, [name for name, kind in kinds if kind == "VIEW"])
                _copy_programs(reader, writer, reader.rows(TRIGGERS) + reader.rows(EVENTS))
        return copy

    def drop(self, database: Database) -> None:
        with self.admin.connect() as session:
            # A connection that a killed subject left behind would block the drop.
            for process in _subjects_sessions(session, database):
                try:
                    session.execute(f"KILL {process}")
                except DatabaseError:  # it ended by itself
                    continue
            session.execute(f"DROP DATABASE IF EXISTS {database.name}")

    @contextmanager
    def tapped(self, login: Database, watcher: Watcher, folder: Path) -> Iterator[Tapped]:
        with super().tapped(login, watcher, folder) as tapped:
            yield tapped
        if isinstance(watcher.stop, Point):  # the server hangs up on a session before it frees its locks
            deadline = time.monotonic() + _SECONDS_TO_LET_GO
            with self.admin.connect() as session:
                while _subjects_sessions(session, login) and time.monotonic() < deadline:
                    time.sleep(0.005)

    def create_role(self, session: Session, role: str, settings: Settings) -> None:
        attribute = session.literal(json.dumps(dict(variables(session, settings))))
        session.execute(f"CREATE USER {role} IDENTIFIED BY {session.literal(self.password)} ATTRIBUTE {attribute}")
        scope = "*.*" if settings.superuser else rf"`harness\_{self.run_id}\_%`.*"
        session.execute(f"GRANT ALL ON {scope} TO {role}")
        if settings.superuser:  # with these two, the server would skip init_connect
            session.execute(f"REVOKE SUPER, CONNECTION_ADMIN ON *.* FROM {role}")

    def prepare(self, settings: Settings, probe: Database) -> None:
        super().prepare(settings, probe)
        check_passed_on(self.admin, self.login(probe, settings), settings)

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


def _subjects_sessions(session: Session, database: Database) -> list[int]:
    return session.values(
        f"SELECT id FROM information_schema.processlist WHERE db = '{database.name}' AND user LIKE 'harness%'"
    )


def _copy_tables(reader: Session, writer: Session, tables: list[str]) -> None:
    columns = by_first(reader.rows(_STORED_COLUMNS))
    for table in tables:
        name, listed = reader.quote(table), reader.names(column for (column,) in columns[table])
        writer.execute(reader.rows(f"SHOW CREATE TABLE {name}")[0][1])
        writer.execute(f"INSERT INTO {name} ({listed}) SELECT {listed} FROM {reader.database.name}.{name}")


def _copy_programs(reader: Session, writer: Session, programs: list[tuple[str, str]]) -> None:
    for kind, name in programs:
        shown = reader.rows(f"SHOW CREATE {kind} {reader.quote(name)}")[0]
        writer.execute(f"SET sql_mode = {writer.literal(shown[1])}")
        writer.execute(shown[3 if kind == "EVENT" else 2])


def _copy_views(reader: Session, writer: Session, views: list[str]) -> None:
    """A view may rest on another, so each round creates those that it can."""
    writer.execute("SET sql_mode = ''")
    while views:
        waiting = {}
        for view in views:
            try:
                text = reader.rows(f"SHOW CREATE VIEW {reader.quote(view)}")[0][1]
                writer.execute(text.replace(reader.database.name, writer.database.name))
            except DatabaseError as error:
                waiting[view] = error
        if len(waiting) == len(views):
            raise DatabaseError("; ".join(f"Cannot copy the view {view}: {why}" for view, why in waiting.items()))
        views = list(waiting)

"""MySQL cannot copy a database, so a clone replays the definitions and copies the rows across."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import chain

from harness.engines.base import Database, Session
from harness.engines.bulk import by_first
from harness.engines.mysql.listings import EVENTS, ROUTINES, TRIGGERS
from harness.engines.mysql.programs import allow_keyless_tables
from harness.engines.mysql.tablespaces import without_tablespaces
from harness.engines.session import DatabaseError

logger = logging.getLogger(__name__)

_TABLES = "SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = DATABASE()"
_STORED_COLUMNS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = DATABASE() AND COALESCE(generation_expression, '') = '' ORDER BY ordinal_position"""
_LINKS = """
    SELECT table_name, referenced_table_name FROM information_schema.referential_constraints
    WHERE constraint_schema = DATABASE()"""
_NEEDS_ANOTHER_RIGHT = "1227"
_WORTH_SHARING = 20  # tables


class TableCopier:
    def __init__(self, reader: Session, writer: Session) -> None:
        self.reader, self.writer = reader, writer
        self.columns = by_first(reader.rows(_STORED_COLUMNS))

    def copy(self) -> None:
        _prepare(self.writer)
        self.copy_tables()

    def copy_tables(self) -> None:
        tables = named(self.reader, "BASE TABLE")
        helpers_share = self._helpers_share(tables)
        with ThreadPoolExecutor(1) as thread:
            helping = thread.submit(self._copy_apart, helpers_share)
            for table in tables:
                if table not in helpers_share:
                    self.copy_table(table)
        helping.result()

    def _helpers_share(self, tables: Sequence[str]) -> list[str]:
        """A second connection takes some of those that no foreign key links. With the others, two could deadlock."""
        if len(tables) < _WORTH_SHARING:
            return []
        linked = set(chain.from_iterable(self.reader.rows(_LINKS)))
        return [table for table in tables if table not in linked][: len(tables) // 2]

    def _copy_apart(self, tables: Sequence[str]) -> None:
        if not tables:
            return
        helper = copy(self)
        with Database.of(self.reader).connect(read_only=True) as reader, Database.of(self.writer).connect() as writer:
            _prepare(writer)
            helper.reader, helper.writer = reader, writer
            for table in tables:
                helper.copy_table(table)

    def copy_table(self, table: str, more_columns: Sequence[str] = (), period: str = "") -> None:
        name = self.reader.quote(table)
        listed = self.reader.names([*(column for (column,) in self.columns[table]), *more_columns])
        self.writer.execute(self.definition(name))
        source = f"{self.reader.database.name}.{name} {period}"
        self.writer.execute(f"INSERT INTO {name} ({listed}) SELECT {listed} FROM {source}")

    def definition(self, name: str) -> str | bytes:
        return without_tablespaces(self.reader.rows(f"SHOW CREATE TABLE {name}")[0][1])


class ProgramCopier:
    """Copies routines, views, triggers and events, none of which may go on naming the source."""

    def __init__(self, reader: Session, writer: Session, owner: Database, renamed: Mapping[str, str]) -> None:
        """`renamed` holds names that the harness made up, so they mean the same wherever they stand."""
        self.reader, self.writer, self.owner, self.renamed = reader, writer, owner, renamed

    def copy(self) -> None:
        self._copy_programs(ROUTINES)
        self._copy_views()
        self._copy_programs(TRIGGERS)
        self._copy_programs(EVENTS)

    def _copy_programs(self, listing: str) -> None:
        for kind, name in self.reader.rows(listing):
            shown = self.reader.rows(f"SHOW CREATE {kind} {self.reader.quote(name)}")[0]
            text = shown[3 if kind == "EVENT" else 2]
            if text is None:
                raise DatabaseError(f"The server's user may not read the {kind.lower()} {name}. Grant it SHOW_ROUTINE.")
            self._create(text, sql_mode=shown[1])

    def _copy_views(self) -> None:
        """A view may rest on another, so each round creates those that it can."""
        views = named(self.reader, "VIEW")
        while views:
            waiting = {}
            for view in views:
                try:
                    self._create(self.reader.rows(f"SHOW CREATE VIEW {self.reader.quote(view)}")[0][1], sql_mode="")
                except DatabaseError as error:
                    waiting[view] = error
            if len(waiting) == len(views):
                raise DatabaseError("; ".join(f"Cannot copy the view {view}: {why}" for view, why in waiting.items()))
            views = list(waiting)

    def _create(self, text: str, sql_mode: str) -> None:
        for old, new in self.renamed.items():
            text = text.replace(old, new)
        setting = f"SET sql_mode = {self.writer.literal(sql_mode)}"
        self.writer.execute(setting)
        try:
            self.writer.execute(text)
        except DatabaseError as error:
            if error.code != _NEEDS_ANOTHER_RIGHT:
                raise
            logger.debug("The server's user may not name a definer, so the definer creates it: %s", error)
            with self.owner.connect() as session:
                session.execute(setting)
                session.execute(text)


def _prepare(writer: Session) -> None:
    writer.execute("SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'")
    allow_keyless_tables(writer)


def named(reader: Session, kind: str) -> list[str]:
    return [name for name, found in reader.rows(_TABLES) if found == kind]

"""Write a MySQL database as a script that the `mysql` client can run too. mysqldump would round every FLOAT."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from graphlib import TopologicalSorter

from harness.engines.base import Database, Session
from harness.engines.bulk import by_first
from harness.engines.dumping import LOCK_SECONDS, Dumper, Masks, RowText, stored_columns
from harness.engines.host import Charset
from harness.engines.mysql.lexicon import HEADER, LEXICON
from harness.engines.mysql.listings import CHARSET, EVENTS, ROUTINES, TRIGGERS
from harness.engines.mysql.matching import as_bytes
from harness.engines.mysql.restore import without_definer
from harness.engines.session import DatabaseError, Row
from harness.errors import InputError
from harness.schema import Column, Table
from harness.schema.tokens import tokenize

_STATEMENT_SIZE = 2**19  # characters; the least that a server takes is 4 MB
_ROUND_TRIP = ("utf8mb4", "utf8mb3", "utf8", "latin1", "ascii")  # character sets that come back whole from UTF-8
_SETTINGS = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00', foreign_key_checks = 0"
_KEPT_BY_A_PROGRAM = ("sql_mode", "time_zone", "collation_connection")
_NEXT_ID = re.compile(r"^(\).*?) AUTO_INCREMENT=\d+", re.MULTILINE)  # among the options that follow the columns
_TABLES = """
    SELECT table_name, transactions = 'YES'
    FROM information_schema.tables JOIN information_schema.engines USING (engine)
    WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')"""
_VIEW_USES = """
    SELECT view_name, table_name FROM information_schema.view_table_usage
    WHERE view_schema = DATABASE() AND table_schema = DATABASE() ORDER BY 1, 2"""


def _connected(database: Database) -> Session:
    try:
        return database.connect(read_only=True)
    except DatabaseError as error:
        if "information_schema_stats_expiry" not in str(error):
            raise
    raise InputError(
        f"{database.label} is a MySQL before 8.0, which the harness cannot read. "
        "Make a dump with mysqldump, and record that."
    )


class MysqlDumper(Dumper):
    time_limit = "max_execution_time"

    @classmethod
    @contextmanager
    def opened(cls, database: Database) -> Iterator[Dumper]:
        with _connected(database) as session:
            session.execute(
                f"SET lock_wait_timeout = {LOCK_SECONDS}, wait_timeout = 86400, sql_quote_show_create = 1,"
                f"{cls.time_limit} = 0"
            )
            session.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            tables = session.rows(_TABLES)
            session.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            for name, _ in tables:  # a table that a transaction has read cannot be altered until it ends
                session.rows(f"SELECT 1 FROM {session.quote(name)} LIMIT 1")
            yield cls(session, [name for name, has_snapshots in tables if not has_snapshots])

    def charset(self) -> Charset:
        return Charset(*self.session.rows(CHARSET)[0])

    def text(self, masks: Masks) -> Iterator[str]:
        yield f"{HEADER}\n"
        yield f"SET NAMES utf8mb4;\nSET {_SETTINGS};\n"
        yield from self.before_tables()
        definitions = self.definitions()
        for name, table in sorted(self.catalog.tables.items()):
            definition = definitions[name]
            if any(column.identity and column.name in masks.columns.get(name, ()) for column in table.columns):
                definition = _NEXT_ID.sub(r"\1", definition, count=1)
            yield f"\n{definition};\n"
            yield from self.rows(table, masks)
        yield from self._programs(ROUTINES)
        yield from self._views()
        yield from self._programs(TRIGGERS)
        yield from self._programs(EVENTS)
        yield f"\n{LEXICON.footer}\n"

    def before_tables(self) -> Iterator[str]:
        yield from ()

    def warnings(self, masks: Masks) -> Iterator[str]:
        """MySQL hides what a user has no right to, and says nothing."""
        rights = set()
        for grant in self.session.values("SHOW GRANTS"):
            tokens = tokenize(grant, "mysql")
            words = [token.word for token in tokens]
            if words[0] == "GRANT" and "ON" in words:
                on = words.index("ON")
                pattern = tokens[on + 1].text.replace("\\", "").replace("%", "*")
                if words[on + 2 : on + 4] == [".", "*"] and fnmatchcase(self.session.database.name, pattern):
                    rights.update(words[:on])
                    if pattern == "*" and "SELECT" in words[:on]:
                        rights.add("SHOW_ROUTINE")
        needs = {"tables": ["SELECT"], "triggers": ["TRIGGER"], "events": ["EVENT"]}
        needs["routines"] = ["SHOW_ROUTINE", "EXECUTE", "ROUTINE"]
        if hidden := {kind: any_of[0] for kind, any_of in needs.items() if rights.isdisjoint(["ALL", *any_of])}:
            yield (
                f"this user may not see all {', '.join(hidden)}, and those that it cannot see are not recorded. "
                f"Grant it {', '.join(hidden.values())}"
            )

    def definitions(self) -> dict[str, str]:
        """As bytes, for a literal in an expression is in its own character set."""
        session = self.session
        session.execute("SET character_set_results = binary")
        shown = {name: session.rows(f"SHOW CREATE TABLE {t.source}")[0][1] for name, t in self.catalog.tables.items()}
        session.execute("SET character_set_results = utf8mb4")
        return {name: _by_collation_alone(text.decode(errors="surrogateescape")) for name, text in shown.items()}

    def rows(self, table: Table, masks: Masks) -> Iterator[str]:
        session, columns = self.session, stored_columns(table)
        masked = masks.positions(table, columns)
        read = ", ".join(self._reading(column, position in masked) for position, column in enumerate(columns))
        # The table's name keeps the order from being that of an expression with a column's name.
        order = ""
        if table.keys:
            order = " ORDER BY " + ", ".join(f"{table.source}.{session.quote(name)}" for name in table.keys[0])
        rows = session.stream(f"SELECT {read or 1} FROM {self.all_rows_of(table)}{order}")
        head, size = f"INSERT INTO {table.source} ({session.names(column.name for column in columns)}) VALUES\n", 0
        for row in masks.applied(table, columns, rows):
            text = f"({','.join(map(session.literal, row[: len(columns)]))})"
            if size and size + len(text) > _STATEMENT_SIZE:
                yield ";\n"
                size = 0
            yield RowText(f",\n{text}" if size else head + text)
            size += len(text)
        if size:
            yield ";\n"

    def all_rows_of(self, table: Table) -> str:
        return table.source

    def used_by_views(self) -> list[Row]:
        """Each view, with each table or view that it reads."""
        return self.session.rows(_VIEW_USES)

    def _reading(self, column: Column, is_masked: bool) -> str:
        name, kind = self.session.quote(column.name), column.kind
        if kind.family == "time":  # the driver would make a duration of it
            return f"CAST({name} AS CHAR)"
        if kind.family == "text" and kind.charset not in _ROUND_TRIP and not is_masked:
            return as_bytes(name)
        return str(self.session.engine.exactly(column))

    def _views(self) -> Iterator[str]:
        views = sorted(view.name for view in self.catalog.of_kind("view"))
        uses = by_first(self.used_by_views() if views else [])
        graph = {}
        for view in views:
            graph[view] = [name for (name,) in uses[view] if name in views]
        for view in TopologicalSorter(graph).static_order():
            shown = self.session.records(f"SHOW CREATE VIEW {self.session.quote(view)}")[0]
            collation = self.session.literal(shown["collation_connection"])
            yield f"\nSET sql_mode = '', collation_connection = {collation};\n{self.portable(shown['Create View'])};\n"

    def _programs(self, listing: str) -> Iterator[str]:
        session = self.session
        for kind, name in session.rows(listing):
            shown = session.records(f"SHOW CREATE {kind} {session.quote(name)}")[0]
            text = shown.get("SQL Original Statement") or shown.get(f"Create {kind.title()}")
            if not text:
                raise DatabaseError(f"this user may not read the {kind.lower()} {name}. Grant it SHOW_ROUTINE")
            settings = [f"{key} = {session.literal(shown[key])}" for key in _KEPT_BY_A_PROGRAM if key in shown]
            yield f"\nSET {', '.join(settings)};\n"
            delimiter = ";;"
            while delimiter in text:
                delimiter += "$"
            yield f"DELIMITER {delimiter}\n{self.portable(text)}\n{delimiter}\nDELIMITER ;\n"

    def portable(self, text: str) -> str:
        """A store is restored under another name, and by another user."""
        name = self.session.database.name
        is_ambiguous = name in self.catalog.tables
        return without_definer(text if is_ambiguous else text.replace(f"{self.session.quote(name)}.", ""))


def _by_collation_alone(definition: str) -> str:
    """A column shows its character set too once it has been restored, and that would change the next dump."""
    tokens = tokenize(definition, "mysql") if " CHARACTER SET " in definition else []
    for position in reversed(range(len(tokens) - 3)):
        character, set_, _, collate = tokens[position : position + 4]
        if (character.word, set_.word, collate.word) == ("CHARACTER", "SET", "COLLATE"):
            definition = definition[: character.start] + definition[collate.start :]
    return definition

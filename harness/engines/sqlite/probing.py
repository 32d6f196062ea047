"""What trying a statement on a clone asks of SQLite and libSQL."""

import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from weakref import WeakSet

from harness.engines.probing import SAMPLE, SECONDS, Failure, IndexSearch, Prober, Reason, words_in
from harness.engines.session import ConstraintError, DatabaseError, Row, Session
from harness.engines.settings import Settings
from harness.engines.sqlite.virtual_tables import VirtualTable
from harness.schema import Catalog, Column, Table

_MOST_ROWS_CHECKED = 1000  # an index's own check reads them all
_STEPS_BETWEEN_LOOKS = 10_000  # at the clock
_NULL = re.compile(r"NOT NULL constraint failed: (.+)\.(.+)")
_CHECK = re.compile(r"CHECK constraint failed: (.+)")
_FUNCTION = re.compile(r"(?:no such|unknown) function: (\w+)")
_MISSING = re.compile(r"(?:no such (?:column|table): |has no column named )(?:.*\.)?(.+)|table (.+) has \d+ columns")
_INCONCLUSIVE = re.compile(r"interrupted|is locked|no such (collation|module|tokenizer|function: REGEXP)|gave up", re.I)
_OVERFLOW = re.compile(r"database or disk is full|integer overflow")
_VALUE = re.compile(r"malformed JSON|JSON (path|cannot)|datatype mismatch|cannot store|too big|image is malformed")


class SqliteProber(Prober):
    def __init__(self) -> None:
        self._with_foreign_keys: WeakSet[Session] = WeakSet()

    def prepare(self, session: Session, settings: Settings, original: str) -> None:
        if settings.foreign_keys is not False:
            self._with_foreign_keys.add(session)

    def prepare_to_commit(self, session: Session, settings: Settings, original: str) -> None:
        session.execute("PRAGMA synchronous = OFF")
        session.execute(f"PRAGMA foreign_keys = {'OFF' if settings.foreign_keys is False else 'ON'}")

    def run(self, session: Session, statement: str) -> list[Row]:
        if isinstance(session.connection, sqlite3.Connection):  # the other drivers cannot be interrupted
            deadline = time.monotonic() + SECONDS
            session.connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_LOOKS)
        return session.rows(statement)

    def attempt(self, session: Session, statement: str, after: Sequence[str] = ()) -> list[Row] | Failure:
        outcome = super().attempt(session, statement, after)
        if isinstance(outcome, Failure) and outcome.reason in (Reason.BROKEN, Reason.VALUE):
            if not _is_raised(session, outcome.message):
                return outcome
            outcome = Failure(Reason.GUARD, outcome.message)
        if session in self._with_foreign_keys and statement.startswith(("INSERT", "DELETE")):
            return self._broken_foreign_key(session, statement) or outcome
        return outcome

    def _broken_foreign_key(self, session: Session, statement: str) -> Failure | None:
        """SQLite refuses to compile a write if a key names a missing table, or columns that are not unique."""
        session.execute("PRAGMA foreign_keys = ON")
        try:
            self.run(session, f"EXPLAIN QUERY PLAN {statement}")
        except DatabaseError as error:
            if str(error).startswith(("foreign key mismatch", "no such table")):
                return Failure(Reason.BROKEN, f"{error}, when foreign keys are on", in_trigger=False)
        finally:
            session.execute("PRAGMA foreign_keys = OFF")
        return None

    def explain(self, error: DatabaseError) -> Failure:
        message = str(error)
        if found := _NULL.search(message):
            return Failure(Reason.CONSTRAINT, message, (found[1],), table=found[1], null_column=found[2])
        if found := _CHECK.search(message):
            return Failure(Reason.CONSTRAINT, message, check=found[1])
        if "constraint failed" in message:
            return Failure(Reason.CONSTRAINT, message)
        if _INCONCLUSIVE.search(message):
            return Failure(Reason.INCONCLUSIVE, message)
        if _OVERFLOW.search(message):
            return Failure(Reason.OVERFLOW, message)
        if _VALUE.search(message):
            return Failure(Reason.VALUE, message)
        if isinstance(error, ConstraintError):
            return Failure(Reason.GUARD, message)
        if found := _FUNCTION.search(message):
            return Failure(Reason.BROKEN, message, (found[1],), missing_function=found[1])
        if found := _MISSING.search(message):
            return Failure(Reason.BROKEN, message, (found[1] or found[2],))
        return Failure(Reason.BROKEN, message)

    def first_row(self, table: Table) -> str:
        if "view" in table.options:
            # One by one, since SQLite refuses a row value in the WHERE of a write to a view.
            names = ['"' + column.name.replace('"', '""') + '"' for column in table.columns]
            return "WHERE " + " AND ".join(f"{name} IS (SELECT {name} FROM {table.source} LIMIT 1)" for name in names)
        return f"WHERE _rowid_ = (SELECT min(_rowid_) FROM {table.source})"

    def takes_writes(self, table: Table) -> bool:
        return "module" not in table.options

    def view_as_table(self, session: Session, name: str, source: str) -> Table | None:
        listed = self.read(session, f"SELECT name FROM pragma_table_info({session.literal(name)})")
        columns = tuple(Column(column, "", "", nullable=True) for (column,) in listed)
        return Table(name, source, columns, options={"view": "yes"})

    def searches(self, session: Session, catalog: Catalog, table: Table) -> Iterator[IndexSearch]:
        if "module" not in table.options:
            return
        index = VirtualTable.parse(table.name, str(table.options["module"]))
        if not index.is_search_index:
            return
        feeds = _triggers_that_fill(catalog, table)
        # An index that is meant to hold only some of the rows cannot be compared with them all.
        is_whole = not any(re.search(r"\b(WHEN|WHERE)\b", text, re.I) for _, text in feeds)
        if index.options.get("content"):
            yield from self._search_for_rows(session, table, index, is_whole)
        elif is_whole:
            for owner, _ in feeds:
                if self.read(session, f"SELECT 1 FROM {session.quote(owner)} LIMIT 1"):
                    statement = f"SELECT rowid FROM {table.source} LIMIT 1"
                    yield IndexSearch(table.name, table.name, statement, statement)

    def _search_for_rows(
        self, session: Session, table: Table, index: VirtualTable, is_whole: bool
    ) -> Iterator[IndexSearch]:
        """Without MATCH, a query of such an index reads the table that holds its text."""
        name = table.source
        indexed = [column.name for column in table.columns if _is_indexed(column, index)]
        query = f"SELECT rowid, {session.names(indexed)} FROM {name}"
        rows = self.attempt(session, f"{query} LIMIT {SAMPLE}")
        if isinstance(rows, Failure):
            yield IndexSearch(table.name, table.name, f"{query} LIMIT 1", f"{query} LIMIT 1")
            return
        for rowid, *texts in rows + self.read(session, f"{query} ORDER BY rowid DESC LIMIT {SAMPLE}"):
            if words := words_in(texts):
                terms = session.literal(" OR ".join(f'"{word}"' for word in words))
                search = f"SELECT rowid FROM {name} WHERE {name} MATCH"
                statement = f"{search} {terms} AND rowid = {session.literal(rowid)}"
                yield IndexSearch(table.name, table.name, statement, f"{search} ? AND rowid = ?", is_whole)
        if not self.read(session, f"SELECT rowid FROM {name} LIMIT 1 OFFSET {_MOST_ROWS_CHECKED}"):
            check = f"INSERT INTO {name} ({name}) VALUES ('integrity-check')"
            if index.module == "fts5":  # only with this rank does it look at the text
                check = f"INSERT INTO {name} ({name}, rank) VALUES ('integrity-check', 1)"
            yield IndexSearch(table.name, table.name, check, check, is_whole, is_integrity_check=True)


def _is_raised(session: Session, message: str) -> bool:
    """libSQL gives only the text of a RAISE, so we look for that in the triggers."""
    texts = session.values("SELECT sql FROM sqlite_master WHERE type = 'trigger'")
    return any(message in text or message.replace("'", "''") in text for text in texts)


def _is_indexed(column: Column, index: VirtualTable) -> bool:
    name = rf"(?<!\w){re.escape(column.name)}(?!\w)"
    return not re.search(rf"{name}\W*\sUNINDEXED|notindexed\s*=\W*{name}", index.sql, re.I)


def _triggers_that_fill(catalog: Catalog, index: Table) -> list[tuple[str, str]]:
    """The table and the text of each trigger that adds a new row to the index."""
    fills = re.compile(rf"\bINTO\W+{re.escape(index.name)}(?!\w)", re.I)
    found = []
    for trigger in catalog.of_kind("trigger"):
        text = " ".join(map(str, trigger.attributes.values()))
        if trigger.table and fills.search(text) and re.match(r"\s*((BEFORE|AFTER)\s+)?INSERT\b", text, re.I):
            found.append((trigger.table, text))
    return found

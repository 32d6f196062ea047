"""What trying a statement on a clone asks of MySQL."""

import logging
import re
import threading
from collections.abc import Iterator

from harness.engines.database import Database
from harness.engines.probing import SAMPLE, SECONDS, Failure, IndexSearch, Prober, Reason, words_in
from harness.engines.session import ConstraintError, DatabaseError, Row, Session
from harness.engines.settings import Settings
from harness.schema import Catalog, Column, Index, Table
from harness.schema.tokens import UnreadableError, tokenize

logger = logging.getLogger(__name__)

_NULL, _CHECK = ("1048", "1364"), ("3819", "4025")
_SIGNALS = ("1643", "1644")
_DENIED = ("1044", "1142", "1143", "1227", "1370")
_INCONCLUSIVE = ("1205", "1213", "1317", "1526", "1690", "3024")  # out of time, no partition, or a count below zero
_OVERFLOW = ("1264", "1467")
# A missing or ambiguous name, a wrong count of values, a missing definer, or what no trigger may do.
_BROKEN = (
    *("1046", "1049", "1052", "1054", "1109", "1136", "1146", "1191", "1222", "1241", "1267", "1288", "1305"),
    *("1318", "1321", "1336", "1356", "1414", "1415", "1422", "1424", "1442", "1449", "1456", "1471", "3105"),
)
_NAME = re.compile(r"(?:'|FUNCTION |PROCEDURE )(?:[^'\s]*\.)?([^'\s]+)")
_IDEOGRAPHS = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}")


class MysqlProber(Prober):
    no_values = "() VALUES ()"

    def prepare(self, session: Session, settings: Settings, original: str) -> None:
        session.execute(
            f"SET foreign_key_checks = 0, sql_safe_updates = 0, max_execution_time = {SECONDS * 1000},"
            f"innodb_lock_wait_timeout = {SECONDS}, lock_wait_timeout = {SECONDS}"
        )

    def prepare_to_commit(self, session: Session, settings: Settings, original: str) -> None:
        self.prepare(session, settings, original)
        session.execute("SET foreign_key_checks = 1")

    def upsert(self, session: Session, unique: Index, column: str | None) -> str:
        name = session.quote(column or unique.parts[0].expression.text)
        return f"ON DUPLICATE KEY UPDATE {name} = VALUES({name})"

    def run(self, session: Session, statement: str) -> list[Row]:
        """The server's own time limit holds only for a SELECT."""
        timer = threading.Timer(SECONDS, _interrupt, [session])
        timer.start()
        try:
            return session.rows(statement)
        finally:
            timer.cancel()
            timer.join()

    def explain(self, error: DatabaseError) -> Failure:
        message, names = str(error), tuple(_NAME.findall(str(error))[:1])
        state = getattr(error.__context__, "sqlstate", None) or ""  # the driver's error has it
        if error.code in _SIGNALS or error.code in _DENIED or state.startswith("45"):
            return Failure(Reason.GUARD, message)
        if error.code in _NULL and names:
            return Failure(Reason.CONSTRAINT, message, null_column=names[0])
        if error.code in _CHECK and names:
            return Failure(Reason.CONSTRAINT, message, check=names[0])
        if isinstance(error, ConstraintError) or (state.startswith("23") and error.code not in _BROKEN):
            return Failure(Reason.CONSTRAINT, message)
        if error.code in _INCONCLUSIVE:
            return Failure(Reason.INCONCLUSIVE, message)
        if error.code in _OVERFLOW:
            return Failure(Reason.OVERFLOW, message)
        if error.code in _BROKEN:
            return Failure(Reason.BROKEN, message, names)
        return Failure(Reason.VALUE, message)

    def first_row(self, table: Table) -> str:
        return "LIMIT 1"

    def readable(self, session: Session, column: Column) -> str:
        if column.kind.family == "time":  # the driver makes a span of it
            return f"CAST({session.quote(column.name)} AS CHAR)"
        return str(session.engine.exactly(column))

    def reads_session_state(self, text: str) -> bool:
        return re.search(r"(?<![\w'@])@\w", text) is not None

    def triggers_that_stop_a_clone(self, catalog: Catalog) -> dict[str, str]:
        """MySQL lets a column go from under a trigger, but will not create that trigger again."""
        found = {}
        for trigger in catalog.of_kind("trigger"):
            table = catalog.tables[trigger.table or ""]
            for row, column in _columns_of_the_row(str(trigger.attributes.get("does", ""))):
                if not table.column(column):
                    found[trigger.name] = f"it names {row}.{column}, and the table has no such column"
        return found

    def searches(self, session: Session, catalog: Catalog, table: Table) -> Iterator[IndexSearch]:
        """The server keeps these indexes itself, but a new parser or collation may no longer find a word."""
        for index in table.indexes:
            if index.options.get("using") != "FULLTEXT" or not index.columns:
                continue
            columns = session.names(index.columns)
            search = f"SELECT 1 FROM {table.source} WHERE MATCH ({columns}) AGAINST"
            for row in self.read(session, f"SELECT {columns} FROM {table.source} LIMIT {SAMPLE}"):
                for word in words_in(row)[:2] + _IDEOGRAPHS.findall(str(row))[:1]:
                    statement = f"{search} ({session.literal(word)} IN BOOLEAN MODE) LIMIT 1"
                    yield IndexSearch(
                        table.name, index.name, statement, f"{search} (? IN BOOLEAN MODE)", is_certain=False
                    )


def _interrupt(session: Session) -> None:
    try:
        with Database.of(session).connect() as other:
            other.execute(f"KILL QUERY {session.connection.thread_id()}")
    except DatabaseError as error:  # the probe's own connection meets whatever is wrong with the server
        logger.debug("Cannot interrupt a probe: %s", error)


def _columns_of_the_row(body: str) -> list[tuple[str, str]]:
    try:
        tokens = tokenize(body, "mysql")
    except UnreadableError as error:
        logger.debug("A trigger's body cannot be read, so its columns are not checked: %s", error)
        return []
    found = []
    for row, dot, column in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if row.kind != "literal" and row.text.upper() in ("NEW", "OLD") and dot.word == ".":
            found.append((row.text.upper(), column.text))
    return found

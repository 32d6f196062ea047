"""What trying a statement on a clone asks of PostgreSQL."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from harness.engines.postgres.statements import without_only
from harness.engines.probing import SAMPLE, SECONDS, Failure, HeldType, IndexSearch, Prober, Reason
from harness.engines.session import DatabaseError, Session
from harness.engines.settings import Settings
from harness.schema import Catalog, Column, Definition, Table
from harness.schema.references import mentions, with_what_it_uses

logger = logging.getLogger(__name__)

_IDS_DRAWN = 100
_ROWS_WITHOUT_INDEX = 1000
# The server's functions that report a RAISE or an ASSERT, and a setting that the application would have made.
_RAISING = ("exec_stmt_raise", "exec_stmt_assert")
_READING_A_SETTING = ("find_option", "GetConfigOptionByName")
_GUARDS = ("42501", "44000", "P0001", "P0002")
_OVERFLOWS = ("2200H", "22003")
_BROKEN = ("0A", "2F", "39", "3F", "42", "54001", "55000")
_INCONCLUSIVE = ("08", "25", "40", "53", "55P03", "57", "58", "HV")
_RUNNING = re.compile(r'function "?(?:\w+\.)?(\w+)')
_CALLS_OUT = re.compile(r"\b(dblink\w*|http(_\w+)?)\s*\(|\b(TO|FROM)\s+PROGRAM\b", re.I)
_QUOTED = re.compile(r'"(?:[^"]*\.)?([^"]+)"')

# A clone lacks what ALTER DATABASE set on its original.
_SEARCH_PATH = """
    SELECT set_config('search_path', substr(setting, length('search_path=') + 1), false)
    FROM pg_catalog.pg_db_role_setting s JOIN pg_catalog.pg_database d ON d.oid = s.setdatabase,
        unnest(s.setconfig) setting
    WHERE d.datname = {} AND starts_with(setting, 'search_path=')"""
_HELD_TYPES = """
    SELECT attname, concat(format_type(atttypid, atttypmod), ' COLLATE ' || nullif(collname, 'default')),
        atttypid, atttypmod, attcollation
    FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_collation c ON c.oid = attcollation
    WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped"""
_OWN_SCHEMA = """
    SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''),
        relnamespace::regnamespace), true)
    FROM pg_catalog.pg_class WHERE oid = {}::regclass"""


class PostgresProber(Prober):
    """After `prepare`, the whole session is one transaction, which is never committed."""

    begin, undo = "SAVEPOINT probe", "ROLLBACK TO probe; RELEASE probe"

    def prepare(self, session: Session, settings: Settings, original: str) -> None:
        self.prepare_to_commit(session, settings, original)
        session.execute("BEGIN; SET CONSTRAINTS ALL IMMEDIATE")

    def prepare_to_commit(self, session: Session, settings: Settings, original: str) -> None:
        session.execute(
            f"RESET search_path; SET row_security = on; SET statement_timeout = '{SECONDS}s';"
            f"SET idle_in_transaction_session_timeout = 0; {_SEARCH_PATH.format(session.literal(original))};"
            "SET synchronous_commit = off"
        )

    @contextmanager
    def opened(self, session: Session, catalog: Catalog, table: Table) -> Iterator[None]:
        """The owner may also lift forced row security, which would hide the rows and refuse new ones."""
        session.execute("SAVEPOINT opened")
        try:
            for statement in self._openings(session, catalog, table):
                try:
                    session.execute(f"SAVEPOINT step; {statement}; RELEASE step")
                except DatabaseError as error:  # the probes then meet a refusal, which is no finding
                    logger.debug("Cannot open %s for probes: %s", table.name, error)
                    session.execute("ROLLBACK TO step")
            yield
        finally:
            session.execute("ROLLBACK TO opened; RELEASE opened")

    def _openings(self, session: Session, catalog: Catalog, table: Table) -> Iterator[str]:
        if not self.target(table).startswith("public."):  # whoever writes there is likely to have it on the path
            yield _OWN_SCHEMA.format(session.literal(self.target(table)))
        if "forced row security" in table.options:
            yield f"ALTER TABLE {table.source} NO FORCE ROW LEVEL SECURITY"
        own = [(table, key) for key in table.foreign_keys if key.target != table.name]
        for other, key in [*own, *catalog.keys_to(table.name)]:
            yield f"ALTER TABLE {other.source} DROP CONSTRAINT {session.quote(key.name)}"

    def explain(self, error: DatabaseError) -> Failure:
        details = getattr(error.__context__, "diag", None)  # the driver's error has them
        if details is None or not details.message_primary:
            return Failure(Reason.INCONCLUSIVE, str(error))
        message, code = details.message_primary, error.code
        if details.source_function in _RAISING or code in _GUARDS:
            return Failure(Reason.GUARD, message)
        # A missing setting is for the application to make.
        if details.source_function in _READING_A_SETTING or code.startswith(_INCONCLUSIVE):
            return Failure(Reason.INCONCLUSIVE, message)
        running = _RUNNING.findall(details.context or "")
        if code.startswith("23"):
            return Failure(
                Reason.CONSTRAINT,
                message,
                tuple(running),
                table=details.table_name,
                null_column=details.column_name if code == "23502" else None,
                check=details.constraint_name if code == "23514" else None,
                in_trigger=bool(running),
            )
        if code in _OVERFLOWS:
            return Failure(Reason.OVERFLOW, message, tuple(running), in_trigger=bool(running))
        if code.startswith(_BROKEN):
            return Failure(Reason.BROKEN, message, tuple(running or _QUOTED.findall(message)[:1]))
        return Failure(Reason.VALUE, message, tuple(running), in_trigger=bool(running))

    def first_row(self, table: Table) -> str:
        if "view" in table.options:
            columns = ", ".join('"' + column.name.replace('"', '""') + '"' for column in table.columns)
            return f"WHERE ROW({columns})::text = (SELECT ROW({columns})::text FROM {table.source} LIMIT 1)"
        return f"WHERE ctid = (SELECT ctid FROM {table.source} LIMIT 1)"

    def readable(self, session: Session, column: Column) -> str:
        return f"{session.quote(column.name)}::text"

    def target(self, table: Table) -> str:
        return without_only(table.source)

    def held_types(self, session: Session, source: str) -> dict[str, HeldType]:
        """A clone keeps the oids of its template, so those of the two sides can be compared."""
        rows = session.rows(_HELD_TYPES.format(session.literal(without_only(source))))
        return {name: HeldType(tuple(identity), shown) for name, shown, *identity in rows}

    def takes_values(self, column: Column) -> bool:
        return column.generated is None and column.identity != "generated always"

    def reads_session_state(self, text: str) -> bool:
        return mentions(text, "current_setting")

    def reaches_outside(self, text: str, catalog: Catalog) -> bool:
        text = with_what_it_uses(text, catalog)
        foreign = catalog.of_kind("foreign table")
        return _CALLS_OUT.search(text) is not None or any(mentions(text, table.name) for table in foreign)

    def view_as_table(self, session: Session, name: str, source: str) -> Table | None:
        query = f"SELECT attname FROM pg_attribute WHERE attrelid = {session.literal(source)}::regclass AND attnum > 0"
        columns = tuple(Column(column, "", "", nullable=True) for (column,) in self.read(session, query))
        return Table(name, source, columns, options={"view": "yes"})

    def searches(self, session: Session, catalog: Catalog, table: Table) -> Iterator[IndexSearch]:
        """A tsvector was never filled if it is empty in each of a few rows, until an update has a trigger fill it."""
        if not catalog.attached_to(table.name, "trigger"):
            return
        for column in table.columns:
            if column.kind.name != "tsvector" or column.generated:
                continue
            name = session.quote(column.name)
            quoted = [session.quote(each.name) for each in table.columns if self.takes_values(each)]
            statement = f"""
                WITH sample AS MATERIALIZED (SELECT ctid AS place, {name} AS words FROM {table.source} LIMIT {SAMPLE}),
                updated AS (
                    UPDATE {table.source} SET {", ".join(f"{each} = {each}" for each in quoted)}
                    WHERE ctid = ANY (ARRAY(SELECT place FROM sample)) RETURNING {name} AS words)
                SELECT 1 WHERE EXISTS (SELECT FROM sample WHERE length(words) > 0)
                    OR NOT EXISTS (SELECT FROM updated WHERE length(words) > 0)"""
            if not isinstance(self.attempt(session, statement), Failure):  # the writes report a broken trigger
                yield IndexSearch(
                    table.name, column.name, statement, f"SELECT * FROM {self.target(table)} WHERE {name} @@ ?"
                )

    def repeated_id(
        self, session: Session, catalog: Catalog, table: Table, column: Column, triggers: str
    ) -> str | None:
        expression = column.default.text if column.default else ""
        if assigned := re.search(rf'\bNEW\."?{re.escape(column.name)}"?\s*:=([^;]*);', triggers, re.I):
            expression = assigned[1]
        if "(" not in expression:
            return None
        text = with_what_it_uses(expression, catalog)
        for sequence in catalog.of_kind("sequence") if "nextval" in text.lower() else ():
            if mentions(text, sequence.name):
                return self._draw(session, table, column, expression, sequence)
        return None

    def _draw(
        self, session: Session, table: Table, column: Column, expression: str, sequence: Definition
    ) -> str | None:
        """The next ids, and those around any later number that the highest id contains."""
        name, counter = session.quote(column.name), session.literal(sequence.source)
        rows = table.source
        if not any(index.columns == (column.name,) for index in table.indexes):
            rows = f"(SELECT {name} FROM {table.source} LIMIT {_ROWS_WITHOUT_INDEX})"
        state = self.read(session, f"SELECT last_value, is_called FROM {sequence.source}")
        if not state or sequence.attributes.get("cycle"):
            return None
        (last, is_called), step = state[0], int(str(sequence.attributes["increment"]))
        highest = self.read(session, f"SELECT max({name})::text FROM {rows} t")
        starts = [state[0]]
        for number in map(int, re.findall(r"\d{1,18}", str(highest))):
            if step == 1 and number > last:
                starts.append((number, False))
        is_unique = any(index.unique and index.columns == (column.name,) for index in table.indexes)
        # Values that repeat among themselves, as those of `nextval(...) % 4` do, are not meant as ids.
        are_ids = "true" if is_unique else "(SELECT count(DISTINCT id) = count(*) FROM drawn)"
        for count in (_IDS_DRAWN, 1):  # the sequence may not have many left
            for start, called in starts:
                query = f"""
                    WITH drawn AS MATERIALIZED (
                        SELECT ({expression})::{column.type} AS id FROM generate_series(1, {count}))
                    SELECT id::text FROM drawn
                    WHERE {are_ids} AND EXISTS (SELECT FROM {rows} t WHERE t.{name} = drawn.id) LIMIT 1"""
                found = self.attempt(session, query, [f"SELECT setval({counter}, {start}, {called})"])
                self.attempt(session, f"SELECT setval({counter}, {last}, {is_called})")  # no rollback does that
                if found and not isinstance(found, Failure):
                    return str(found[0][0])
            if not is_unique:
                break
        return None

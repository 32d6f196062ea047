"""Write a PostgreSQL database as a plain dump: pg_dump's schema, around rows that are in order and masked."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module

from harness.engines.base import Database, Session
from harness.engines.bulk import by_first
from harness.engines.dumping import LOCK_SECONDS, Dumper, Masks, Programs, RowText, stored_columns
from harness.engines.host import Charset
from harness.engines.postgres.copy import Copy
from harness.engines.postgres.counters import SEQUENCE_USERS
from harness.engines.postgres.dumped_grants import without_owner
from harness.engines.postgres.lexicon import HEADER, LEXICON
from harness.engines.postgres.server import PostgresServerSpec
from harness.engines.postgres.statements import without_only
from harness.engines.session import DatabaseError, Row
from harness.errors import InputError
from harness.schema import Definition, Table

_FLAGS = ("--no-owner", "--no-tablespaces", "--no-subscriptions", "--no-security-labels")
_WRAPPING = ("--", "\\restrict ", "\\unrestrict ")  # versions and random keys, around the first and last statement
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_BETWEEN_PARTS_OF_A_LARGE_OBJECT = re.compile(r"'\);\nSELECT pg_catalog\.lowrite\(0, '\\x")
_TITLE = re.compile(r"^-- (Data for )?Name: .*; Type: .*; Owner: -$", re.MULTILINE)  # pg_dump's, of each object
_DATABASE_OWNER = "SELECT datdba::regrole::text FROM pg_database WHERE datname = current_database()"
_POLICY_ROLES = """
    SELECT DISTINCT p.polname, r.rolname FROM pg_policy p JOIN pg_roles r ON r.oid = ANY (p.polroles) ORDER BY 1, 2"""
_NO_TIME_LIMITS = """
    SELECT set_config(name, '0', false) FROM pg_settings
    WHERE name IN ('statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"""


@contextmanager
def open_dumper(database: Database, programs: Programs) -> Iterator[Dumper]:
    with database.connect(read_only=True) as session:
        if (major := session.connection.info.server_version // 10000) < PostgresServerSpec.oldest_major:
            raise InputError(
                f"{database.label} is PostgreSQL {major}, and the harness reads {PostgresServerSpec.oldest_major} and "
                "later. Make a dump with pg_dump, and record that."
            )
        pg_dump = str(programs("pg_dump", major))
        session.execute(f"{_NO_TIME_LIMITS}; SET lock_timeout = '{LOCK_SECONDS}s'")
        tables = ", ".join(table.source for table in session.catalog().stored_tables)
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        if tables:  # before the snapshot is taken, for a TRUNCATE would empty a table in the snapshot too
            session.execute(f"LOCK {tables} IN ACCESS SHARE MODE")
        yield PostgresDumper(session, pg_dump, session.value("SELECT pg_export_snapshot()"))


class PostgresDumper(Dumper):
    def __init__(self, session: Session, pg_dump: str, snapshot: str) -> None:
        super().__init__(session)
        self.pg_dump, self.snapshot = pg_dump, snapshot

    def charset(self) -> Charset:
        own = "SELECT pg_encoding_to_char(encoding), datcollate FROM pg_database WHERE datname = current_database()"
        return Charset(*self.session.rows(own)[0])

    def text(self, masks: Masks) -> Iterator[str]:
        ours = [f"--exclude-table-data={without_only(table.source)}" for table in self.catalog.tables.values()]
        restarted = self._masked_sequences(masks)
        ours += [f"--exclude-table-data={sequence}" for sequence in restarted]
        # All of pg_dump's work comes first: later, it could queue behind an ALTER that waits for our locks.
        before, rest, after = self._section("pre-data"), self._section("data", *ours), self._section("post-data")
        yield f"--\n{HEADER}\n--\n\n{before}\n\n"
        for table in self.catalog.stored_tables:
            yield from self._rows(table, masks)
        yield f"{rest}\n\n"  # sequences, large objects, and the tables of extensions
        for sequence, users in restarted.items():
            yield self._restart(sequence, users)
        yield f"{after}\n\n--\n{LEXICON.footer}\n--\n"

    def warnings(self, masks: Masks) -> Iterator[str]:
        """A search vector has its words stemmed and sorted, so a value need not be found in it."""
        if not masks.columns:
            return
        for table in self.catalog.stored_tables:
            for column in stored_columns(table):
                if column.kind.name != "tsvector" or column.name in masks.columns.get(table.name, ()):
                    continue
                filled = f"SELECT 1 FROM {table.source} WHERE length({self.session.quote(column.name)}) > 0 LIMIT 1"
                if self.session.rows(filled):
                    name = f"{table.name}.{column.name}"
                    yield f"{name} is a search index, and may hold words of masked values. Add --mask {name}"

    def not_restorable(self, restored: Session) -> Iterator[tuple[Definition, str]]:
        present = set(restored.values("SELECT rolname FROM pg_roles"))
        missing = {policy: role for policy, role in self.session.rows(_POLICY_ROLES) if role not in present}
        there = {(policy.table, policy.name) for policy in restored.catalog().of_kind("policy")} if missing else set()
        for policy in self.catalog.of_kind("policy"):
            if policy.name in missing and (policy.table, policy.name) not in there:
                yield policy, f"the server lacks the role {missing[policy.name]}"

    def searchable(self, statements: str) -> str:
        return _BETWEEN_PARTS_OF_A_LARGE_OBJECT.sub("", _TITLE.sub("", statements))

    def restarted_counters(self, masks: Masks) -> set[tuple[str, str]]:
        restarted = super().restarted_counters(masks)
        for users in self._masked_sequences(masks).values():
            restarted.update((table, column) for table, _, column in users)
        return restarted

    def _section(self, section: str, *flags: str) -> str:
        address, environment = self._login
        ended = subprocess.run(
            [
                *(self.pg_dump, f"--section={section}", f"--snapshot={self.snapshot}", "--encoding=UTF8", *_FLAGS),
                *(f"--lock-wait-timeout={LOCK_SECONDS}s", "--no-password", f"--dbname={address}", *flags),
            ],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if ended.returncode:
            raise DatabaseError(" ".join(ended.stderr.decode(errors="replace").split())[:500])
        lines = ended.stdout.decode(errors="surrogateescape").split("\n")
        code = [number for number, line in enumerate(lines) if line and not line.startswith(_WRAPPING)]
        return without_owner("\n".join(lines[code[0] : code[-1] + 1]), self.session.value(_DATABASE_OWNER))

    @cached_property
    def _login(self) -> tuple[str, dict[str, str]]:
        """The password goes by the environment, which other users cannot read."""
        arguments = self.session.engine.connect_arguments(self.session.database.url)
        arguments.pop("context", None)
        password = {"PGPASSWORD": arguments.pop("password")} if "password" in arguments else {}
        return import_module("psycopg.conninfo").make_conninfo(**arguments), {**os.environ, "PGTZ": "UTC", **password}

    def _rows(self, table: Table, masks: Masks) -> Iterator[str]:
        columns = stored_columns(table)
        names = self.session.names(column.name for column in columns)
        order = self.key_order(table) or (f' ORDER BY ROW({names})::text COLLATE "C"' if names else "")
        copy, masked = Copy(self.session, f"SELECT {names} FROM {table.source}{order}"), masks.positions(table, columns)
        listed = f" ({names})" if names else ""
        yield f"COPY {without_only(table.source)}{listed} FROM stdin;\n"
        for line in copy.lines():
            text = line.decode(errors="surrogateescape")
            if masked:
                fields, row = text[:-1].split("\t"), copy.decode(line)
                for position in masked:
                    fields[position] = _field(masks.replacement(columns[position], row[position]))
                text = "\t".join(fields) + "\n"
            yield RowText(text)
        yield "\\.\n\n"

    def _masked_sequences(self, masks: Masks) -> dict[str, list[Row]]:
        """Each sequence that numbers a masked column, with all the columns that it numbers."""
        found = {}
        for sequence, users in sorted(by_first(self.session.rows(SEQUENCE_USERS)).items()):
            if any(column in masks.columns.get(table, ()) for table, _, column in users):
                found[sequence] = sorted(users)
        return found

    def _restart(self, sequence: str, users: list[Row]) -> str:
        """Go on from the furthest id that is within the sequence's range. One outside it is never met."""
        name = self.session.literal(sequence)
        settings = f"SELECT seqincrement, seqmin, seqmax FROM pg_sequence WHERE seqrelid = {name}::regclass"
        step, least, most = self.session.rows(settings)[0]
        furthest = "max" if step > 0 else "min"
        # Without ONLY, a partitioned table gives the rows of its partitions.
        selects = [f"SELECT {self.session.quote(column)} FROM {without_only(source)}" for _, source, column in users]
        return (
            f"SELECT pg_catalog.setval({name}, {furthest}(id)::bigint) FROM ({' UNION ALL '.join(selects)}) ids (id) "
            f"WHERE id BETWEEN {least} AND {most};\n\n"
        )


def _field(value: object) -> str:
    if value is None:
        return "\\N"
    return (f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)).translate(_ESCAPES)

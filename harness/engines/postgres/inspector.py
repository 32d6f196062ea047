"""Tell what each statement of one PostgreSQL session locked and did, from the session's state before and after it."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from harness.engines.locking import FEW_ROWS, Blocks, Lock, LockWatch, Watched, Work
from harness.engines.postgres.lock_state import (
    OF_ALL_TABLES,
    OF_LOCKED_TABLES,
    State,
    TableState,
    read_state,
    reporting,
)
from harness.engines.postgres.plans import plan_of
from harness.engines.postgres.stepping import REPORT, Answer, ClientStatement, PostgresStepper
from harness.engines.session import DatabaseError, Session
from harness.engines.tap import statements
from harness.engines.tap.watcher import Watcher
from harness.engines.tap.wire import Conversing, End

logger = logging.getLogger(__name__)

_LOCKS = {  # the weakest first
    "RowExclusiveLock": Lock("ROW EXCLUSIVE", Blocks.NOBODY),
    "ShareUpdateExclusiveLock": Lock("SHARE UPDATE EXCLUSIVE", Blocks.NOBODY),
    "ShareLock": Lock("SHARE", Blocks.WRITERS),
    "ShareRowExclusiveLock": Lock("SHARE ROW EXCLUSIVE", Blocks.WRITERS),
    "ExclusiveLock": Lock("EXCLUSIVE", Blocks.WRITERS),
    "AccessExclusiveLock": Lock("ACCESS EXCLUSIVE", Blocks.READERS_AND_WRITERS),
}
_INDEX_LOCK = Lock("ACCESS EXCLUSIVE on an index", Blocks.READERS_AND_WRITERS)  # the planner opens every index
_SETTINGS = ("SET", "RESET", "SHOW", "DISCARD", "DEALLOCATE")  # after a query of ours, SET TRANSACTION would fail
_QUERIES = ("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "WITH", "TABLE", "VALUES", "EXECUTE")
_PROGRAMS = ("DO", "CALL")
_WITHOUT_A_PLAN = (*_PROGRAMS, "DECLARE", "FETCH", "MOVE", "TRUNCATE")
_INNER_STATEMENT = re.compile(r'SQL statement "((?!SELECT upgrade_harness_).*?)"\nPL/pgSQL', re.S)


class PostgresWatch(LockWatch, Conversing):
    def __init__(self, admin: Session, rows: Mapping[str, int]) -> None:
        super().__init__(rows)
        self.admin = admin
        self.old = read_state(admin.value(OF_ALL_TABLES)).tables
        self.old_names = {table.full_name for table in self.old.values()}
        self.old_indexes = {int(index): table for table in self.old.values() for index in table.index_files}
        views = admin.values("SELECT oid::int8 FROM pg_class WHERE relkind = 'm'")
        self.large_oids = {oid for oid, table in self.old.items() if table.full_name in rows or oid in views}
        self.may_report = admin.value("SHOW is_superuser") == "on"
        if admin.value("SHOW track_counts") == "off":
            self.unseen.append(("", "the server counts no scans. Set track_counts = on"))

    def conversation(self, client: End, server: End, watcher: Watcher) -> PostgresStepper:
        return PostgresStepper(client, server, watcher, lambda session: _PostgresInspector(self, session))

    def rows_in(self, table: TableState) -> int:
        """In the old store."""
        return self.rows.get(self.old.get(table.oid, table).full_name, 0)


class _PostgresInspector:
    def __init__(self, watch: PostgresWatch, session: PostgresStepper) -> None:
        self._watch, self._session = watch, session
        self._state: State | None = None  # of all tables, while it is known to be current
        self._has_written = False

    def forget(self) -> None:
        self._state = None
        self._has_written &= self._session.is_in_transaction

    def inspect(self, statement: ClientStatement, run: Callable[[], Answer]) -> Answer:
        session, verb = self._session, statements.verb(statement.text, "postgres")
        only_reads = verb != "EXECUTE" and statements.only_reads(statement.text, "postgres", session.watcher.routines)
        if verb in _SETTINGS or (only_reads and not self._has_written):
            return run()
        self._has_written = True
        before = self._state or read_state(session.ask(OF_ALL_TABLES))
        is_program = verb in _PROGRAMS or (verb == "SELECT" and not only_reads)
        avoids_scans = verb in (*_QUERIES, *_WITHOUT_A_PLAN) and not only_reads
        with self._reports(is_wanted=is_program), self._avoiding_scans(is_wanted=avoids_scans):
            answer = run()
        if answer.error or not session.is_in_transaction:
            if not answer.error:
                self._watch.unseen.append((statement.text, "its transaction ended with it. Send COMMIT by itself"))
            self._state = None
            return answer
        before = self._note_reports(statement, before, answer)
        after = self._state = self._read(before, OF_ALL_TABLES if is_program else OF_LOCKED_TABLES)
        if verb in _QUERIES:
            work = self._work_of_query(statement, before, after)
        elif verb in _WITHOUT_A_PLAN:
            work = self._work_without_plan(before, after)
        else:
            work = self._work_of_ddl(before, after)
        self._note(statement.text, before, after, work)
        return answer

    def inspect_alone(self, statement: ClientStatement, run: Callable[[], Answer]) -> Answer:
        self._has_written = False
        before = read_state(self._session.ask(OF_ALL_TABLES))
        is_program = statements.verb(statement.text, "postgres") in _PROGRAMS
        with self._reports(is_wanted=is_program), self._avoiding_scans(is_wanted=is_program):
            answer = run()
        if not is_program:
            self._note_new_files(statement, before, read_state(self._session.ask(OF_ALL_TABLES)))
        elif self._watch.may_report:
            self._note_reports(statement, before, answer)
        else:
            why = "it commits as it goes, and only a superuser can look inside it. Name one in the server's URL"
            self._watch.unseen.append((statement.text, why))
        return answer

    def _read(self, before: State, query: str) -> State:
        state = read_state(self._session.ask(query))
        return replace(state, tables=before.tables | state.tables)

    @contextmanager
    def _avoiding_scans(self, *, is_wanted: bool) -> Iterator[None]:
        """So that a function or a trigger, whose plans we do not see, scans only where it has no other way."""
        if not is_wanted:
            yield
            return
        session = self._session
        change = "SELECT set_config('enable_seqscan', '{}', false), set_config('jit', '{}', false)"
        usual = session.ask("SELECT current_setting('enable_seqscan') || ' ' || current_setting('jit')").split()
        session.ask(change.format("off", "off"))
        yield
        if not session.has_failed_transaction:  # whose rollback does the same
            session.ask(change.format(*usual))

    @contextmanager
    def _reports(self, *, is_wanted: bool) -> Iterator[None]:
        """Event triggers show the order of things inside a program. They exist only while it runs."""
        if not (is_wanted and self._watch.may_report):
            yield
            return
        session = self._session
        start, end = reporting(session.ask("SELECT pg_backend_pid()"), at_commits=not session.is_in_transaction)
        self._change_catalog(start)
        yield
        self._change_catalog(end)

    def _change_catalog(self, sql: str) -> None:
        self._watch.admin.execute(sql)
        if self._session.is_in_transaction:  # it hears of the change only when it takes a new lock
            with self._session.undone():
                self._session.ask("SELECT count(*) FROM pg_catalog.pg_event_trigger")

    def _note_reports(self, statement: ClientStatement, before: State, answer: Answer) -> State:
        """Returns the last state that was reported."""
        for notice in answer.fields(b"N"):
            if notice[b"C"] != REPORT:
                continue
            after = read_state(notice[b"D"])
            if notice[b"M"] == "ddl_command_end":
                inner = _INNER_STATEMENT.search(notice.get(b"W", ""))
                self._note(inner[1] if inner else statement.text, before, after, self._work_of_ddl(before, after))
            elif after.transaction == before.transaction:
                self._note(statement.text, before, after, self._work_without_plan(before, after))
            before = after
        return before

    def _large_tables(self, before: State, after: State) -> Iterator[tuple[TableState, TableState]]:
        for oid in sorted(self._watch.large_oids & before.tables.keys() & after.tables.keys()):
            if before.tables[oid] is not after.tables[oid]:
                yield before.tables[oid], after.tables[oid]

    def _work_of_ddl(self, before: State, after: State) -> dict[int, Work]:
        work: dict[int, Work] = {}
        for old, new in self._large_tables(before, after):
            if new.file != old.file:
                work[new.oid] = "rewrite"
            elif _was_read(old, new) and set(new.index_files.values()) - set(old.index_files.values()):
                work[new.oid] = "index-build"
            elif _was_read(old, new) and new.referrers <= old.referrers:  # a key's target is only looked up
                work[new.oid] = "scan"
        return work

    def _work_without_plan(self, before: State, after: State) -> dict[int, Work]:
        work: dict[int, Work] = {}
        for old, new in self._large_tables(before, after):
            is_written = (new.oid, "RowExclusiveLock") in set(after.locks) - set(before.locks)
            if new.file != old.file and new.looks_empty:  # it was truncated
                self._watch.large_oids.discard(new.oid)
            elif new.file != old.file:
                work[new.oid] = "rewrite"
            elif new.scans > old.scans:
                work[new.oid] = "backfill" if is_written or new.changed > old.changed else "scan"
            elif new.changed - old.changed >= max(self._watch.rows_in(new), FEW_ROWS + 1):
                work[new.oid] = "backfill"
        return work

    def _work_of_query(self, statement: ClientStatement, before: State, after: State) -> dict[int, Work]:
        work = self._work_without_plan(before, after)
        if not any(_was_read(*pair) for pair in self._large_tables(before, after)):
            return work
        try:
            plan = plan_of(statement, self._session)
        except DatabaseError as error:
            logger.debug("A statement has no plan, so each of its scans counts: %s", error)
            return self._work_of_ddl(before, after)
        self._state = self._read(after, OF_LOCKED_TABLES)  # the planner looks into indexes too
        large = {(new.schema, new.name): new.oid for _, new in self._large_tables(before, after)}
        for relation in plan.named & large.keys():
            work.pop(large[relation], None)
        if read_whole := plan.read_whole & large.keys():
            work |= {large[relation]: "scan" for relation in sorted(read_whole)}
            work |= {large[relation]: "backfill" for relation in sorted(plan.changed & large.keys())}
        return work

    def _note_new_files(self, statement: ClientStatement, before: State, after: State) -> None:
        """Its locks are gone. But a table or an index gets a new file only under a lock that keeps all others out."""
        locks: list[tuple[int, str]] = []
        work: dict[int, Work] = {}
        for oid in before.tables.keys() & after.tables.keys():
            old, new = before.tables[oid], after.tables[oid]
            rebuilt = [index for index, file in new.index_files.items() if old.index_files.get(index, file) != file]
            if new.file != old.file:
                locks.append((oid, "AccessExclusiveLock"))
                work[oid] = "rewrite"
            elif rebuilt:
                locks += [(oid, "ShareLock"), *((int(index), "AccessExclusiveLock") for index in rebuilt)]
                work[oid] = "index-build"
            elif new.index_files.keys() - old.index_files.keys():
                locks.append((oid, "ShareUpdateExclusiveLock"))
                work[oid] = "index-build"
        work = {oid: kind for oid, kind in work.items() if oid in self._watch.large_oids}
        self._note(statement.text, after, replace(after, locks=locks), work)

    def _note(self, text: str, before: State, after: State, work: dict[int, Work]) -> None:
        watch, changed, without_identity = self._watch, Counter[str](), set()
        names = self._names(before, after)
        for oid, new in after.tables.items():
            old = before.tables.get(oid)
            if work and oid not in watch.old and new.inserted > (old.inserted if old else 0):
                watch.large_oids.add(oid)
            if old and oid in watch.large_oids and new.changed > old.changed:
                changed[names[oid]] += new.changed - old.changed
            if oid in watch.old and watch.old[oid].has_identity and not new.has_identity:
                without_identity.add(names[oid])
        named = {names[oid]: kind for oid, kind in work.items()}
        locks = self._locks(after, names)
        watch.statements.append(
            Watched(text, after.transaction, locks, named, after.has_timeout, changed, without_identity)
        )

    def _names(self, before: State, after: State) -> dict[int, str]:
        """An old table keeps its old name. A partition goes by its table's, unless it is being attached or detached."""
        names = {oid: table.full_name for oid, table in (after.tables | self._watch.old).items()}
        for oid, table in after.tables.items():
            if table.root in names and before.tables.get(oid, table).root == table.root:
                names[oid] = names[table.root]
        return names

    def _locks(self, state: State, names: Mapping[int, str]) -> dict[str, Lock]:
        watch, locks = self._watch, {}
        for mode, lock in _LOCKS.items():
            for oid in sorted(oid for oid, held in state.locks if held == mode):
                if names.get(oid) in watch.old_names:  # a new table may have taken an old one's place
                    locks[names[oid]] = lock
        for oid, mode in state.locks:
            if mode == "AccessExclusiveLock" and oid in watch.old_indexes:
                name = names[watch.old_indexes[oid].oid]
                if locks.get(name) != _LOCKS[mode]:
                    locks[name] = _INDEX_LOCK
        return locks


def _was_read(old: TableState, new: TableState) -> bool:
    return new.scans > old.scans or new.index_scans > old.index_scans

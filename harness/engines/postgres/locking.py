"""Watch PostgreSQL's locks, and stop a concurrent index build halfway."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ClassVar

from harness.engines.database import Database
from harness.engines.locking import Locking, LockWatch, Work
from harness.engines.postgres.inspector import PostgresWatch
from harness.engines.session import Session
from harness.engines.tap import statements

_CANCEL_WHAT_WAITS_FOR_US = """
    SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"""
_TICK = 0.005


class PostgresLocking(Locking):
    online_ways: ClassVar[Mapping[Work, str]] = {
        "rewrite": (
            "Add a new column with no default or a constant one, fill it in batches while a trigger keeps it in step, "
            "and then switch to it. To compact a table, use plain VACUUM or pg_repack. "
            "Refresh a materialized view CONCURRENTLY."
        ),
        "index-build": (
            "Use CREATE INDEX CONCURRENTLY or REINDEX CONCURRENTLY, outside any transaction. "
            "For a primary key or a unique, then add the constraint USING INDEX."
        ),
        "scan": (
            "Add a check or a foreign key as NOT VALID, and VALIDATE it in a later transaction. "
            "SET NOT NULL and ATTACH PARTITION skip their scan when a valid check already proves them. "
            "Run a query before the lock is taken, or after the commit."
        ),
        "backfill": "Commit the change of schema first, and then change the rows in batches, with a commit after each.",
    }
    way_to_time_out = "SET lock_timeout = '2s'"

    @contextmanager
    def watch(self, database: Database, rows: Mapping[str, int]) -> Iterator[LockWatch]:
        with database.connect() as admin:
            yield PostgresWatch(admin, rows)

    def can_stop_halfway(self, statement: str) -> bool:
        words = statements.head(statement, "postgres")
        return words[:1] in (["CREATE"], ["REINDEX"]) and "CONCURRENTLY" in words[:6]

    @contextmanager
    def stopping_halfway(self, database: Database) -> Iterator[None]:
        """Before it marks its index valid, a build waits for every older snapshot. We hold one, and cancel it there."""
        is_over = threading.Event()
        with database.connect() as session, ThreadPoolExecutor(1) as thread:
            session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            cancelling = thread.submit(_cancel, session, is_over)
            try:
                yield
            finally:
                is_over.set()
            cancelling.result()


def _cancel(session: Session, is_over: threading.Event) -> None:
    try:
        while not session.rows(_CANCEL_WHAT_WAITS_FOR_US) and not is_over.wait(_TICK):
            continue
    except BaseException:
        session.close()  # or the build would wait for ever
        raise

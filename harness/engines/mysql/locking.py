"""Watch MySQL's locks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar

from harness.engines.database import Database
from harness.engines.locking import Locking, LockWatch, Work
from harness.engines.mysql.inspector import MysqlWatch


class MysqlLocking(Locking):
    online_ways: ClassVar[Mapping[Work, str]] = {
        "rewrite": (
            "Use a form that takes LOCK=NONE: add a new column and fill it in batches, make a generated column "
            "VIRTUAL, or add a foreign key with foreign_key_checks = 0. "
            "Otherwise copy the table with gh-ost or pt-online-schema-change."
        ),
        "index-build": (
            "Build the index with LOCK=NONE, outside LOCK TABLES. "
            "For a FULLTEXT or SPATIAL one, copy the table with gh-ost or pt-online-schema-change."
        ),
        "scan": "Read outside LOCK TABLES, and copy rows in batches or under READ COMMITTED.",
        "backfill": "Unlock the tables first, and then change the rows in batches, with a commit after each.",
    }
    way_to_time_out = "SET lock_wait_timeout = 2"

    @contextmanager
    def watch(self, database: Database, rows: Mapping[str, int]) -> Iterator[LockWatch]:
        with database.connect() as admin:
            yield MysqlWatch(admin, rows)

"""A SQLite database of our own, for work that must not touch the real one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.engines import Database, database_at


@contextmanager
def private_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "private.db"
        path.touch()
        yield database_at(f"file:{path}")

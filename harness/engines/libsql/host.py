"""One remote database stands in for all the scratch ones.

A libSQL URL names a single database, and nothing can create another. So stores wait in local files. Each is
loaded into the remote database for as long as a subject needs it, and read back when the subject is done.
"""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.engines.database import Database
from harness.engines.session import Session
from harness.engines.settings import Settings
from harness.engines.sqlite.host import FileHost
from harness.engines.sqlite.transfer import replay
from harness.errors import HarnessError

CLAIM = "_harness_claim"  # a table that says that the database's contents are ours, and whose

_STATEMENTS_A_BATCH = 500


class RemoteHost(FileHost):
    def __init__(self, run_id: str, remote: Database, folder: Path) -> None:
        super().__init__(run_id, Database("sqlite", ""), folder)
        self.remote = remote

    def version(self) -> str:
        with self.remote.connect() as session:
            return self.remote.engine.version(session)

    def prepare(self, settings: Settings, probe: Database) -> None:
        if settings.foreign_keys is not None:
            raise HarnessError("A posture cannot set foreign_keys on a libSQL server. Leave that engine out.")

    @contextmanager
    def lent(self, database: Database) -> Iterator[Database]:
        with (self.folder / "libsql-remote.turn").open("a") as turn, self.remote.connect() as remote:
            fcntl.flock(turn, fcntl.LOCK_EX)
            self._claim(remote)
            try:
                with database.connect(read_only=True) as local:
                    _in_batches(remote, list(replay(local)))
                yield self.remote
                self.drop(database)
                Path(database.name).parent.mkdir()
                Path(database.name).touch()
                with database.connect() as local, local.transaction():
                    for statement in replay(remote, as_they_are=True):
                        local.execute(statement)
            finally:
                _empty(remote)

    def _claim(self, remote: Session) -> None:
        if is_claimed(remote):
            machine, process = remote.rows(f"SELECT machine, process FROM {CLAIM}")[0]
            if machine != socket.gethostname() or _is_alive(process):
                raise HarnessError(
                    f"A run on {machine} is using {self.remote.label}. Wait for it, or if it is dead, drop every table."
                )
            _empty(remote)
        if (catalog := remote.catalog()).tables or catalog.definitions:
            raise HarnessError(f"{self.remote.label} is not empty, so the harness leaves it alone. Name an empty one.")
        owner = f"{remote.literal(socket.gethostname())} AS machine, {os.getpid()} AS process"
        remote.execute(f"CREATE TABLE {CLAIM} AS SELECT {owner}")


def is_claimed(remote: Session) -> bool:
    return bool(remote.rows(f"SELECT 1 FROM sqlite_master WHERE name = '{CLAIM}'"))


def _in_batches(remote: Session, statements: list[str]) -> None:
    for start in range(0, len(statements), _STATEMENTS_A_BATCH):
        with remote.engine.translating_errors():
            # A batch is a transaction, and a server enforces foreign keys.
            batch = ["PRAGMA defer_foreign_keys = ON", *statements[start : start + _STATEMENTS_A_BATCH]]
            remote.connection.client.batch(batch)


def _empty(remote: Session) -> None:
    catalog = remote.catalog()
    drops = [f"DROP VIEW {view.source}" for view in catalog.of_kind("view")]
    _in_batches(
        remote, [*drops, *(f"DROP TABLE {table.source}" for table in catalog.tables.values()), f"DROP TABLE {CLAIM}"]
    )


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    return True

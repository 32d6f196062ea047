"""One remote database stands in for all the scratch ones.

A libSQL URL names a single database, and nothing can create another. So stores wait in local files. Each is
loaded into the remote database for as long as a subject needs it, and read back when the subject is done.
"""

import fcntl
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from harness.engines.base import Database, Session
from harness.engines.registry import get_engine
from harness.engines.script import Script
from harness.engines.settings import Settings
from harness.engines.sqlite import versions
from harness.engines.sqlite.host import FileHost
from harness.engines.sqlite.transfer import batches, replay
from harness.errors import HarnessError, InputError

CLAIM = "_harness_claim"  # a table that says that the database's contents are ours, and whose

_STATEMENTS_A_BATCH = 500
_BATCH_SIZE = 500_000  # characters
# The client wraps a batch in a transaction, inside which the pragma would do nothing. It lasts for this batch alone.
_WITHOUT_FOREIGN_KEYS = ("COMMIT", "PRAGMA foreign_keys = OFF", "BEGIN")


class RemoteHost(FileHost):
    def __init__(self, run_id: str, remote: Database, folder: Path) -> None:
        super().__init__(run_id, get_engine("sqlite"), folder)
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
                    _in_batches(remote, replay(local))
                yield self.remote
                self._read_back(remote, database)
            finally:
                _empty(remote)

    def _read_back(self, remote: Session, database: Database) -> None:
        self.drop(database)
        Path(database.name).parent.mkdir()
        Path(database.name).touch()
        statements = chain(["BEGIN"], replay(remote, as_they_are=True), ["COMMIT"])
        script = Script(f"What the subject left in {self.remote.label}", (f"{sql}\n;\n" for sql in statements))
        try:
            database.engine.restore(database, script)
        except InputError as error:  # it is no input of the user's
            raise HarnessError(str(error)) from None
        versions.note_writer(database.name, versions.parsed(remote.engine.version(remote)))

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


def _in_batches(remote: Session, statements: Iterable[str]) -> None:
    for batch in batches(statements, _STATEMENTS_A_BATCH, _BATCH_SIZE):
        with remote.engine.translating_errors():
            remote.connection.client.batch([*_WITHOUT_FOREIGN_KEYS, *batch])


def _empty(remote: Session) -> None:
    catalog = remote.catalog()
    views = [f"DROP VIEW {view.source}" for view in catalog.of_kind("view")]
    tables = [f"DROP TABLE {table.source}" for table in catalog.tables.values()]
    _in_batches(remote, [*views, *tables, "PRAGMA user_version = 0", f"DROP TABLE {CLAIM}"])


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    return True

"""Tell which of SQLite's transactions rebuild or rewrite a table, from what each commit leaves in the file."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.engines.database import Database
from harness.engines.locking import Blocks, Lock, Locking, LockWatch, Watched, Work
from harness.engines.session import DatabaseError, Row, Session
from harness.engines.tap.observer import Cut

logger = logging.getLogger(__name__)

_WRITE_LOCK = Lock("the database's write lock", Blocks.WRITERS)
_SAMPLE = 10  # rows of each table


class SqliteLocking(Locking):
    @contextmanager
    def watch(self, database: Database, rows: Mapping[str, int]) -> Iterator[LockWatch]:
        with tempfile.TemporaryDirectory(dir=Path(database.name).parent.parent) as folder:
            yield _SqliteWatch(database, Path(folder), rows)


@dataclass(frozen=True)
class _Stored:
    """A table after a commit."""

    page: int  # its first, which stays through a rename and changes in a rebuild
    definition: str
    columns: list[Row]  # each one's type, NOT NULL, default and place in the key
    rows: list[Row]


class _SqliteWatch(LockWatch):
    def __init__(self, database: Database, folder: Path, rows: Mapping[str, int]) -> None:
        super().__init__(rows)
        self._database, self._copy = database, database.named(str(folder / "copy.db"))
        with self._open_copy() as session:
            self._tables = _read_tables(session, {})
        self._last_seen = dict(self._tables)  # a rebuild may take several commits, between which the table is gone
        self._filled_in: dict[int, int] = {}  # by its first page, the transaction that filled a new table

    def committed(self, statement: str, cut: Cut | None) -> None:
        try:
            with self._open_copy() as session:
                self._note_commit(statement, session)
        except DatabaseError as error:
            self.unseen.append((statement, f"the file cannot be read after its commit: {error}"))

    def _open_copy(self) -> Session:
        """The subject may still hold its lock on the file itself."""
        for suffix in ("", "-wal", "-shm"):
            Path(self._copy.name + suffix).unlink(missing_ok=True)
            if suffix != "-shm" and Path(self._database.name + suffix).exists():
                shutil.copyfile(self._database.name + suffix, self._copy.name + suffix)
        return self._copy.connect(read_only=True)

    def _note_commit(self, statement: str, session: Session) -> None:
        number, tables = len(self.statements), _read_tables(session, self._tables)
        self.statements.append(Watched(statement, number))
        pages_with_rows = {table.page for table in self._tables.values() if table.rows}
        for name, new in tables.items():
            old = self._last_seen.get(name)
            if new.rows and new.page not in pages_with_rows:
                self._filled_in[new.page] = number
            if name not in self.rows or old is None or old == new:
                continue
            if old.page != new.page:
                self._add(self._filled_in.get(new.page, number), name, "rewrite")
            elif old.columns != new.columns[: len(old.columns)]:
                self._add(number, name, "rewrite")
            else:
                self._add(number, name, "backfill" if _every_row_changed(old, new, session) else None)
        self._tables = tables
        self._last_seen |= tables

    def _add(self, number: int, table: str, work: Work | None) -> None:
        watched = self.statements[number]
        watched = replace(watched, locks={**watched.locks, table: _WRITE_LOCK})
        self.statements[number] = replace(watched, work={**watched.work, table: work}) if work else watched


def _read_tables(session: Session, known: Mapping[str, _Stored]) -> dict[str, _Stored]:
    tables = {}
    listed = session.rows("SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
    for name, page, definition in listed:
        if name in known and known[name].definition == definition:
            columns = known[name].columns
        else:
            columns = [row[2:6] for row in session.rows(f"PRAGMA table_xinfo({session.quote(name)})")]
        try:
            rows = session.rows(f"SELECT * FROM {session.quote(name)} LIMIT {_SAMPLE}")
        except DatabaseError as error:
            logger.debug("The rows of %s need something that only the subject has: %s", name, error)
            rows = []
        tables[name] = _Stored(page, definition, columns, rows)
    return tables


def _every_row_changed(old: _Stored, new: _Stored, session: Session) -> bool:
    """A column that was only added shows its default, and no row is written for it."""
    if len(old.rows) < 2 or not new.rows:
        return False
    defaults = [session.value(f"SELECT {default or 'NULL'}") for _, _, default, _ in new.columns[len(old.columns) :]]
    untouched = {tuple(map(str, (*row, *defaults))) for row in old.rows}
    return untouched.isdisjoint(tuple(map(str, row)) for row in new.rows)

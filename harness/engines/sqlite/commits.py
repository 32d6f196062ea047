"""Tell SQLite's transactions from what it does to its files, in every journal and locking mode."""

import fcntl
import struct
from collections.abc import Callable

from harness.engines.tap.observer import StoppedError
from harness.engines.tap.syscalls import Call
from harness.engines.tap.watcher import Watcher

_LOCK = struct.Struct("hhqq")
_PENDING_BYTE = 0x40000000  # a reader locks it first
_READ_MARKS = range(123, 128)  # of the -shm file
_JOURNAL_HEADER, _FRAME_HEADER = 28, 24


class Commits:
    def __init__(self, name: str, watcher: Watcher, last_statement: Callable[[], str]) -> None:
        self.name, self.watcher, self.last_statement = name, watcher, last_statement
        self._spot = 0
        self._spot_wrote = True
        self._has_wal = self._has_journal = self._is_dirty = False
        self._commit: str | None = None  # the statement of one that is under way
        self._commit_frame = 0

    def see(self, call: Call) -> None:
        try:
            self._see(call)
        except (StoppedError, OSError, OverflowError, struct.error):  # the filter's own thread deals with these
            raise
        except Exception as error:
            self.watcher.fail(error)

    def _see(self, call: Call) -> None:
        """A call has not yet run when we see it, so a commit is over only at the next."""
        file = call.file
        if not (file.startswith(self.name) or call.name == "exit"):
            return
        suffix = file.removeprefix(self.name) if file else None
        if self._is_dirty:
            self.watcher.uncommitted(self.last_statement())
            if not self._has_journal and call.name != "pwrite" and suffix != "-journal":
                self._begin_commit()
        if self._commit is not None and not (suffix == "-wal" and self._completes_frames(call)):
            statement, self._commit = self._commit, None
            self.watcher.committed(statement)
        if suffix == "":
            self._on_database(call)
        elif suffix == "-journal":
            self._on_journal(call)
        elif suffix in ("-wal", "-shm"):
            self._on_wal(call, suffix)

    def _on_database(self, call: Call) -> None:
        if call.name == "fcntl" and _read_lock(call) == _PENDING_BYTE:
            self._begin_transaction()
        elif call.name == "pwrite" and not self._has_wal:  # beside a WAL, this is only a checkpoint
            self._note_write()
            self._is_dirty = True
        elif call.name.startswith("rename"):
            self._note_write()
            self._begin_commit()

    def _on_journal(self, call: Call) -> None:
        self._has_wal = False
        is_header = call.name == "pwrite" and call.arguments[2:4] == (_JOURNAL_HEADER, 0)
        if call.name in ("unlink", "unlinkat", "ftruncate") or (is_header and not any(call.memory(1, 8))):
            self._has_journal = False
            if self._is_dirty:
                self._begin_commit()
        elif call.name == "pwrite":
            self._has_journal = True

    def _on_wal(self, call: Call, suffix: str) -> None:
        self._has_wal = not call.name.startswith("unlink")
        if suffix == "-shm":
            if call.name == "fcntl" and _read_lock(call) in _READ_MARKS:
                self._begin_transaction()
        elif call.name == "pwrite" and call.arguments[2] == _FRAME_HEADER:
            self._note_write()
            if any(call.memory(1, 8)[4:]):  # only a commit's frame gives the database's size
                self.watcher.uncommitted(self.last_statement())
                self._begin_commit()
                self._commit_frame = call.arguments[3] + _FRAME_HEADER

    def _completes_frames(self, call: Call) -> bool:
        """The commit's page follows its header, and earlier frames may get their checksums last."""
        return call.name == "pwrite" and 0 < call.arguments[3] <= self._commit_frame

    def _begin_transaction(self) -> None:
        if not self._spot_wrote:
            self.watcher.looked()
        self._spot_wrote = False
        self._spot = self.watcher.spot()

    def _note_write(self) -> None:
        if not self._spot_wrote:
            self._spot_wrote = True
            self.watcher.began_writing(self._spot, self.last_statement())

    def _begin_commit(self) -> None:
        self._commit, self._is_dirty = self.last_statement(), False


def _read_lock(call: Call) -> int | None:
    kind, _, start, _ = _LOCK.unpack(call.memory(2, _LOCK.size))
    return start if kind == fcntl.F_RDLCK else None

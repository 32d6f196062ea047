"""The private folder in which the processes of one run on one machine meet.

Each holds a shared lock on `lease`. The kernel frees a dead process's locks, so a run is over, however it
ended, exactly when nobody holds one.
"""

import fcntl
import hashlib
import logging
import os
import pickle
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import IO, Any, TypeVar

from harness.errors import HarnessError

logger = logging.getLogger(__name__)

Value = TypeVar("Value")

PREFIX = "upgrade-harness-"
SHARED_TEMP = Path("/tmp")  # where root keeps a server's files when nobody else can enter TMPDIR


def new_run_id() -> str:
    return secrets.token_hex(6)


@contextmanager
def locked(path: Path) -> Iterator[IO[str]]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def remove_folder(path: Path) -> None:
    """As much of it as can be removed. Another process may be removing it too."""

    def log(_function: object, name: str, error: Any) -> None:
        logger.debug("Cannot remove %s: %s", name, error[1])

    shutil.rmtree(path, onerror=log)


def _made_once(memo: Path, make: Callable[[], object]) -> object:
    with locked(memo.with_suffix(".lock")):
        if memo.exists():
            return pickle.loads(memo.read_bytes())
        try:
            made = make()
        except HarnessError as error:
            made = error
        memo.with_suffix(".part").write_bytes(pickle.dumps(made))
        memo.with_suffix(".part").rename(memo)
        return made


class RunFolder:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.path = Path(tempfile.gettempdir()) / f"{PREFIX}{run_id}"
        self._lease: IO[str] | None = None
        self._known: dict[str, Any] = {}

    def join(self) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)
        if not self._is_ours():
            raise HarnessError(f"{self.path} belongs to another user. Set TMPDIR to a folder of your own.")
        with locked(self.path / "lease.lock"):
            self._lease = (self.path / "lease").open("a")
            fcntl.flock(self._lease, fcntl.LOCK_SH)

    def leave(self) -> None:
        """The last to leave waits for the servers to go, and removes the folder."""
        if self._lease is None:
            return
        with locked(self.path / "lease.lock"):
            fcntl.flock(self._lease, fcntl.LOCK_UN)
            self._lease.close()
            self._lease = None
            is_last = self._is_unleased()
        if is_last:
            self._remove()

    def is_over(self) -> bool:
        try:
            with locked(self.path / "lease.lock"):
                return self._is_unleased()
        except FileNotFoundError:
            logger.debug("The folder %s is gone, so its run is over", self.path)
            return True

    def sweep(self) -> None:
        """Remove what this user's killed runs left."""
        for lease in self.path.parent.glob(f"{PREFIX}{'?' * len(self.run_id)}/lease"):
            other = RunFolder(lease.parent.name.removeprefix(PREFIX))
            try:
                if other._is_ours() and other.is_over():
                    other._remove()
            except OSError as error:  # another run may be removing it too
                logger.debug("Leaving %s: %s", other.path, error)

    def once(self, key: object, make: Callable[[], Value]) -> Value:
        """The first process to ask does the work, and all get its result, or its error."""
        name = f"once-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"
        if name not in self._known:
            self._known[name] = _made_once(self.path / name, make)
        result: Value | HarnessError = self._known[name]
        if isinstance(result, HarnessError):
            raise result
        return result

    @contextmanager
    def first(self, name: str) -> Iterator[bool]:
        """True for the first to come, and the others wait outside until it has finished."""
        passed = self.path / f"{name}.passed"
        with locked(passed.with_suffix(".lock")):
            if not passed.exists():
                yield True
                passed.touch()
                return
        yield False

    @contextmanager
    def one_of(self, slots: int, kind: str) -> Iterator[int]:
        """Wait until fewer than that many of the run's processes are in here. Gives the slot's number."""
        for slot in cycle(range(slots)):
            with (self.path / f"{kind}-{slot}.slot").open("a") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    time.sleep(0.05 / slots)
                    continue
                yield slot
                return

    def _is_ours(self) -> bool:
        return self.path.lstat().st_uid == os.getuid() and not self.path.is_symlink()

    def _is_unleased(self) -> bool:
        with (self.path / "lease").open() as lease:
            try:
                fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def _remove(self) -> None:
        for keeper in self.path.glob("*.keeper"):
            try:
                with locked(keeper):  # a keeper holds it until its server has gone
                    logger.debug("The keeper of %s has ended", keeper.stem)
            except FileNotFoundError:
                logger.debug("Another process has removed %s", self.path)
        for temp in {self.path.parent, SHARED_TEMP}:
            for server in temp.glob(f"{self.path.name}-*"):
                if not server.name.endswith("-kept"):
                    remove_folder(server)
        remove_folder(self.path)

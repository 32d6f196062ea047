"""Scratch databases as files. Each has a folder of its own, for what a subject keeps beside its database."""

import filecmp
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.engines.address import Address
from harness.engines.base import Database, Engine
from harness.engines.host import Charset, Host
from harness.engines.settings import Settings
from harness.engines.sqlite.commits import Commits
from harness.engines.tap import syscalls
from harness.engines.tap.watcher import KEPT_TEXT, Tapped, Watcher
from harness.errors import HarnessError, InputError

_SIDECARS = ("-wal", "-journal")
_STARTUP = Path(__file__).with_name("startup") / "sitecustomize.py"
_HOOK = {"HARNESS_STARTUP": str(_STARTUP), "PYTHONPATH": str(_STARTUP.parent)}

logger = logging.getLogger(__name__)


class FileHost(Host):
    def __init__(self, run_id: str, engine: Engine, folder: Path) -> None:
        super().__init__(run_id)
        self.engine = engine
        self.folder = folder
        self.kept_folder = Path(f"{folder}-kept")

    def create(self, charset: Charset, *, keep: bool = False) -> Database:
        parent = self.kept_folder if keep else self.folder
        parent.mkdir(mode=0o700, exist_ok=True)
        name = self.new_name(keep)
        path = parent / name / f"{name}.db"
        path.parent.mkdir()
        path.touch()
        return Database(self.engine, str(path))

    def clone(self, source: Database, *, keep: bool = False) -> Database:
        """By copying bytes: even a read-only connection can write beside a user's file."""
        copy = self.create(Charset(), keep=keep)
        before = _state(source.name)
        for suffix in before:
            shutil.copyfile(source.name + suffix, copy.name + suffix)
        if _state(source.name) != before:
            raise InputError(f"{source.name} changed while it was read. Stop its writer, or give a backup.")
        if self._owns(source):
            _copy_neighbours(Path(source.name), Path(copy.name))
        if len(before) > 1:
            with copy.connect(read_only=True) as session:
                session.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return copy

    def drop(self, database: Address) -> None:
        if not self._owns(database):
            raise HarnessError(f"{database.name} is no scratch database of this run, so it is not dropped.")
        try:
            shutil.rmtree(Path(database.name).parent)
        except OSError as error:  # it is gone already, or goes with the run's folder
            logger.debug("Cannot remove the folder of %s: %s", database.name, error)

    def _owns(self, database: Address) -> bool:
        path = Path(database.name)
        return path.parent in (self.folder / path.stem, self.kept_folder / path.stem)

    def are_identical(self, one: Database, other: Database) -> bool:
        is_all_in_the_files = all(_state(database.name).keys() == {""} for database in (one, other))
        return is_all_in_the_files and filecmp.cmp(one.name, other.name, shallow=False)

    def version(self) -> str:
        probe = self.create(Charset())
        with probe.connect() as session:
            version = probe.engine.version(session)
        self.drop(probe)
        return version

    def environment(self, settings: Settings, witness: Path) -> dict[str, str]:
        if settings.foreign_keys is None:
            return {}
        return {
            "HARNESS_FOREIGN_KEYS": "ON" if settings.foreign_keys else "OFF",
            "HARNESS_DRIVER": self.engine.module,
            "HARNESS_WITNESS": str(witness),
            **_HOOK,
        }

    @contextmanager
    def tapped(self, login: Database, watcher: Watcher, folder: Path) -> Iterator[Tapped]:
        if login.engine.server_spec or not (watcher.for_trial and syscalls.is_possible()):
            yield Tapped(login)
            return
        note = folder / f"{Path(login.name).stem}.statement"
        note.write_bytes(bytes(KEPT_TEXT))

        def last_statement() -> str:
            return note.read_bytes().rstrip(b"\0").decode(errors="replace")

        def fall_back_to_timing() -> None:
            watcher.method = "timed"

        watcher.method = "system-calls"
        commits = Commits(Path(login.name).name, watcher, last_statement)
        with syscalls.supervised(folder, commits.see, fall_back_to_timing) as orders:
            yield Tapped(login, {"HARNESS_STATEMENT": str(note), **_HOOK}, orders)


def _copy_neighbours(source: Path, copy: Path) -> None:
    """What is named after the source is named after the copy, where a subject will look for it."""
    own = {source.name + suffix for suffix in ("", "-shm", *_SIDECARS)}
    for neighbour in source.parent.iterdir():
        if neighbour.name in own:
            continue
        target = copy.with_name(neighbour.name.replace(source.stem, copy.stem))
        if neighbour.is_symlink() or neighbour.is_file():
            shutil.copy2(neighbour, target, follow_symlinks=False)
        elif neighbour.is_dir():
            shutil.copytree(neighbour, target, symlinks=True)


def _state(path: str) -> dict[str, tuple[int, int]]:
    files = {suffix: Path(path + suffix) for suffix in ("", *_SIDECARS)}
    return {suffix: (f.stat().st_size, f.stat().st_mtime_ns) for suffix, f in files.items() if f.exists()}

"""Scratch databases as files in the run's folder."""

import os
import shutil
from pathlib import Path

from harness.engines.base import Database
from harness.engines.host import Charset, Host, Settings
from harness.errors import InputError

_SIDECARS = ("-wal", "-journal")
_STARTUP = Path(__file__).with_name("startup") / "sitecustomize.py"


class FileHost(Host):
    def __init__(self, run_id: str, nowhere: Database, folder: Path) -> None:
        super().__init__(run_id)
        self.nowhere = nowhere
        self.folder = folder

    def create(self, charset: Charset, *, keep: bool = False) -> Database:
        folder = Path(f"{self.folder}-kept") if keep else self.folder
        folder.mkdir(mode=0o700, exist_ok=True)
        path = folder / f"{self.new_name(keep)}.db"
        path.touch()
        return self.nowhere.named(str(path))

    def clone(self, source: Database, *, keep: bool = False) -> Database:
        """By copying bytes: even a read-only connection can write beside a user's file."""
        copy = self.create(Charset(), keep=keep)
        before = _state(source.name)
        for suffix in before:
            shutil.copyfile(source.name + suffix, copy.name + suffix)
        if _state(source.name) != before:
            raise InputError(f"{source.name} changed while it was read. Stop its writer, or give a backup.")
        if len(before) > 1:
            with copy.connect() as session:
                session.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return copy

    def drop(self, database: Database) -> None:
        for suffix in ("", "-shm", *_SIDECARS):
            Path(database.name + suffix).unlink(missing_ok=True)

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
            "HARNESS_DRIVER": self.nowhere.engine.module,
            "HARNESS_WITNESS": str(witness),
            "HARNESS_STARTUP": str(_STARTUP),
            "PYTHONPATH": os.fspath(_STARTUP.parent),
        }


def _state(path: str) -> dict[str, tuple[int, int]]:
    files = {suffix: Path(path + suffix) for suffix in ("", *_SIDECARS)}
    return {suffix: (f.stat().st_size, f.stat().st_mtime_ns) for suffix, f in files.items() if f.exists()}

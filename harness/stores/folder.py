"""Put new dumps into a store folder: all of them or none, and over nothing unasked."""

import fcntl
import json
import os
import shutil
import signal
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.engines import DUMP_KINDS
from harness.engines.databases import MAIN
from harness.errors import InputError
from harness.stores import manifest
from harness.stores.manifest import PACKED, DumpEntry, Manifest
from harness.stores.store import Dump, dump_name, dumps_in, is_store_folder


@dataclass(frozen=True)
class Target:
    folder: Path
    release: str = ""
    force: bool = False

    def kept(self, engines: Collection[str]) -> Manifest:
        """What stays of the folder when it gets dumps for these engines. Raises if it may not get them."""
        folder, nothing = self.folder, Manifest(format=1)
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} is not a folder that you can write to. Give another --out.")
        if not is_store_folder(folder):
            if folder.exists() and any(folder.iterdir()) and not self.force:
                raise InputError(f"{folder} is not empty, and is no store. Give another --out, or --force to use it.")
            return nothing
        present = dumps_in(folder, DUMP_KINDS)
        if (taken := [present[engine] for engine in engines if engine in present]) and not self.force:
            raise InputError(f"{taken[0]} exists. Give --force to replace it, or another --out.")
        others = [engine for engine in present if engine not in engines]
        if self.force and not others:
            return nothing
        old = manifest.read_manifest(folder) if (folder / manifest.NAME).exists() else nothing
        if old.born or old.base:
            raise InputError(f"{folder} is a store that has no dumps of its own. Give another --out, or --force.")
        if self.release and old.release and self.release != old.release:
            raise InputError(
                f"{present[others[0]] if others else folder} is of the release {old.release}, not {self.release}. "
                "A store is of one release: give another --out, or remove its dumps."
            )
        databases = {
            name: {engine: entry for engine, entry in entries.items() if engine in others}
            for name, entries in old.databases.items()
        }
        dumps = {engine: old.dumps.get(engine, DumpEntry()) for engine in others}
        return old.model_copy(update={"dumps": dumps, "databases": databases})

    def write(self, dumps: Mapping[str, Mapping[str, Dump]], made: str) -> Manifest:
        """Moves in the dumps, by engine and database. `made` is added to what the manifest says of those that stay."""
        folder = self.folder.resolve()
        folder.parent.mkdir(parents=True, exist_ok=True)
        # On the folder's own file system, so that each last step is a rename. A hidden folder is no store.
        with tempfile.TemporaryDirectory(
            prefix=".recording-", dir=folder if folder.exists() else folder.parent
        ) as name:
            staged = Path(name) / "store"
            staged.mkdir()
            for engine, own in dumps.items():
                for database, dump in own.items():
                    shutil.move(dump.path, staged / dump_name(engine, database))
            with _uninterrupted(folder.parent):
                old = self._kept_beside(Path(name), dumps)
                entries = _entries(old, dumps)
                written = Manifest(
                    format=1,
                    release=self.release or old.release,
                    made=old.made if made in old.made else f"{old.made} {made}".strip(),
                    dumps=entries.pop(MAIN),
                    databases=entries,
                )
                (staged / manifest.NAME).write_text(_as_json(written))
                _move_in(staged, folder)
        return written

    def _kept_beside(self, staging: Path, engines: Collection[str]) -> Manifest:
        is_empty = self.folder.is_dir() and os.listdir(self.folder) == [staging.name]  # noqa: PTH208
        return Manifest(format=1) if is_empty else self.kept(engines)


def _entries(kept: Manifest, dumps: Mapping[str, Mapping[str, Dump]]) -> dict[str, dict[str, DumpEntry]]:
    """By database, and then by engine."""
    found: dict[str, dict[str, DumpEntry]] = defaultdict(dict)
    for engine in DUMP_KINDS:
        for database, entries in kept.entries.items():
            if engine in entries:
                found[database][engine] = entries[engine]
        for database, dump in dumps.get(engine, {}).items():
            found[database][engine] = dump.entry
    return dict(found)


def _as_json(written: Manifest) -> str:
    data = written.model_dump(exclude_defaults=True)
    for database, entries in written.entries.items():
        listed = data["dumps"] if database == MAIN else data["databases"][database]
        for engine, entry in entries.items():
            listed[engine] = {"source": entry.source, **listed[engine]}
    return json.dumps(data, indent=1) + "\n"


def _move_in(staged: Path, folder: Path) -> None:
    if not folder.exists():
        staged.rename(folder)
        return
    for file in sorted(staged.iterdir(), key=lambda file: file.name == manifest.NAME):
        file.replace(folder / file.name)
        if file.name == manifest.NAME:
            continue
        for suffix in filter(None, PACKED):
            (folder / f"{file.name}{suffix}").unlink(missing_ok=True)


@contextmanager
def _uninterrupted(parent: Path) -> Iterator[None]:
    """By another recording, or by Ctrl-C."""
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    finally:
        os.close(descriptor)

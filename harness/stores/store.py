"""Find stores, and say which engines each has a dump for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.engines import DEFAULT_ENGINES, DUMP_KINDS, get_engine
from harness.errors import InputError
from harness.results import Source
from harness.stores import dumps, manifest
from harness.stores.manifest import DumpEntry
from harness.stores.recognition import recognise

PACKED = ("", ".gz", ".bz2", ".xz")
_SUFFIXES = (".sql", ".dump", ".pgdump", ".db", ".sqlite", ".sqlite3")
_TAR_SUFFIXES = (".tar", ".tgz")


@dataclass(frozen=True)
class Dump:
    path: Path
    entry: DumpEntry = field(default_factory=DumpEntry)


@dataclass(frozen=True)
class Store:
    name: str
    path: Path
    made: str
    dumps: dict[str, Dump] = field(default_factory=dict)  # by kind: libSQL takes SQLite's
    born: bool = False
    base: Store | None = None  # then `dumps` are overlays on it
    why_not: str = "the folder has no dump for it"  # why it has no dump for other engines
    is_guess: bool = False  # a dump with no sure mark of an engine
    release: str = ""
    hint: str = ""  # to end an error with, when nobody named the engine and it is a guess
    guess_weight: int = 0  # of the signs behind that guess

    def runs_on(self, engine: str) -> bool:
        return self.born or self.kind_for(engine) in self.dumps

    def kind_for(self, label: str) -> str:
        """The kind of the dump that an engine takes: MariaDB takes MySQL's where the store has no other."""
        engine = get_engine(label)
        return engine.dump_kind if engine.dump_kind in self.dumps else engine.borrowed_dump_kind

    def dump(self, engine: str) -> Dump:
        return self.dumps[self.kind_for(engine)]

    def source(self, engine: str) -> Source:
        return "born" if self.born else self.dump(engine).entry.source


def find_stores(path: Path, engines: Sequence[str]) -> list[Store]:
    """The store at a path, or the stores in a folder of them."""
    # Beside other dumps, a lone mariadb.sql is only one more of them.
    if not path.is_dir() or is_store_folder(path, DEFAULT_ENGINES) or dumps.is_archive(path):
        return [load_store(path, engines)]
    inside = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    found = [load_store(entry, engines) for entry in inside if is_store_folder(entry) or _is_dump(entry)]
    if not found:
        raise InputError(f"{path} holds no store: no folder with a {manifest.NAME}, no dump and no SQLite file.")
    return found


def load_store(path: Path, engines: Sequence[str] = (), overlays: tuple[Path, ...] = ()) -> Store:
    """`engines` are the ones asked for by name: a dump with no sure mark of an engine is for them."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return _from_file(path, engines)
    name = path.resolve().name
    if not (path / manifest.NAME).exists():
        if found := dumps_in(path, DUMP_KINDS):
            return Store(name, path, "Given without a manifest.", {e: Dump(file) for e, file in found.items()})
        if dumps.is_archive(path):
            return _from_archive(name, path)
        raise InputError(f"{path} is no store: it has no {manifest.NAME} and no dump.")
    described = manifest.read_manifest(path)
    if described.born:
        return Store(name, path, described.made, born=True)
    if described.base:
        return _overlay(name, path, described, overlays)
    found = dumps_in(path, DUMP_KINDS)
    if lacking := sorted(described.dumps.keys() - found.keys()):
        raise InputError(f"{path} lacks {get_engine(lacking[0]).dump_name}, which its manifest lists.")
    if not found:
        raise InputError(f"{path} has a manifest and no dump. Add database.sql, postgres.sql or mysql.sql.")
    entries = {engine: Dump(file, described.dumps.get(engine, DumpEntry())) for engine, file in found.items()}
    return Store(name, path, described.made, entries, release=described.release)


def _from_file(path: Path, engines: Sequence[str]) -> Store:
    name = _stem(path)
    if dumps.is_sqlite_file(path):
        return Store(name, path, "Given as a SQLite file.", {"sqlite": Dump(path)}, why_not="it is a SQLite file")
    if dumps.is_archive(path):
        return _from_archive(name, path)
    found, made = recognise(path), "Given as a dump."
    if found.is_sure:
        why_not = f"line {found.line} shows that it is a {found.engine} dump"
        return Store(name, path, made, {found.engine: Dump(path)}, why_not=why_not)
    if engines:
        named = {get_engine(engine).dump_kind: Dump(path) for engine in engines}
        return Store(name, path, made, named, why_not="it shows no engine; name one with --engine", is_guess=True)
    reason = f"line {found.line} suggests it" if found.line else "the file shows no engine"
    guess = f"{found.engine} is a guess: {reason}"
    return Store(
        name,
        path,
        f"{made} That it is for {guess}.",
        {found.engine: Dump(path)},
        why_not=f"that it is for {guess}; name another with --engine",
        is_guess=True,
        hint=f"That {path.name} is for {guess}. If it is for another engine, name that with --engine.",
        guess_weight=found.weight,
    )


def _from_archive(name: str, path: Path) -> Store:
    return Store(name, path, "Given as a dump.", {"postgres": Dump(path)}, why_not="it is an archive of pg_dump's")


def _overlay(name: str, path: Path, described: manifest.Manifest, above: tuple[Path, ...]) -> Store:
    if path.resolve() in above:
        raise InputError(f"{path} is, through `base` in its manifest, an overlay on itself.")
    base = load_store(path.resolve().parent / str(described.base), (), (*above, path.resolve()))
    if base.born or not (path / "overlay.sql").is_file():
        raise InputError(f"{path} needs an overlay.sql, and a `base` that has dumps.")
    overlays = {
        engine: Dump(path / "overlay.sql", described.dumps.get(engine, DumpEntry(source="reconstructed")))
        for engine in base.dumps
    }
    return Store(name, path, described.made, overlays, base=base, why_not=base.why_not, release=described.release)


def dumps_in(folder: Path, engines: Iterable[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for engine in engines:
        for suffix in PACKED:
            file = folder / f"{get_engine(engine).dump_name}{suffix}"
            if file.is_file():
                found.setdefault(engine, file)
    return found


def is_store_folder(path: Path, kinds: Iterable[str] = DUMP_KINDS) -> bool:
    return path.is_dir() and ((path / manifest.NAME).exists() or bool(dumps_in(path, kinds)))


def _is_dump(path: Path) -> bool:
    if path.is_dir():
        return dumps.is_archive(path)
    if not path.is_file():
        return False
    if _stem(path, _TAR_SUFFIXES) != path.name:  # it may hold anything else
        return dumps.is_archive(path)
    return _stem(path) != path.name


def _stem(path: Path, suffixes: Sequence[str] = _SUFFIXES + _TAR_SUFFIXES) -> str:
    for suffix in suffixes:
        for packed in PACKED:
            if path.name.lower().endswith(suffix + packed):
                return path.name[: -len(suffix + packed)] or path.name
    return path.name

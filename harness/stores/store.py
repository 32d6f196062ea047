"""Find stores, and say which engines each has a dump for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.engines import DEFAULT_ENGINES, DUMP_KINDS, get_engine
from harness.engines.databases import MAIN
from harness.errors import InputError
from harness.results import Source
from harness.stores import dumps, manifest
from harness.stores.manifest import PACKED, DumpEntry
from harness.stores.recognition import recognise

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
    others: dict[str, Store] = field(default_factory=dict)  # its databases beside `main`, each as a store of its own
    may_be_empty: bool = False  # as one of those may

    @property
    def databases(self) -> dict[str, Store]:
        return {MAIN: self, **self.others}

    def on(self, engine: str) -> dict[str, Store]:
        """Its databases, each of which must have a dump for the engine."""
        for name, part in self.others.items():
            if not part.runs_on(engine):
                raise InputError(
                    f"{part.path} has the database {name}, but not for {engine}. Add {dump_name(engine, name)}."
                )
        return self.databases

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
    own = {database: _dumps_of(database, path, listed) for database, listed in described.entries.items()}
    if not own[MAIN]:
        raise InputError(f"{path} has a manifest and no dump. Add database.sql, postgres.sql or mysql.sql.")
    store = Store(name, path, described.made, own.pop(MAIN), release=described.release)
    return replace(store, others={database: _part_of(store, each) for database, each in own.items()})


def with_databases(store: Store, names: Iterable[str]) -> Store:
    """With those of the named databases that its folder has dumps for, though no manifest lists them."""
    if store.base:
        return _on_base(store, with_databases(store.base, names))
    others = dict(store.others)
    for name in names if store.path.is_dir() else ():
        if name not in store.databases and (found := _dumps_of(name, store.path, {})):
            others[name] = _part_of(store, found)
    return replace(store, others=others)


def _dumps_of(database: str, folder: Path, listed: Mapping[str, DumpEntry]) -> dict[str, Dump]:
    found = dumps_in(folder, DUMP_KINDS, database)
    if lacking := sorted(listed.keys() - found.keys()):
        raise InputError(f"{folder} lacks {dump_name(lacking[0], database)}, which its manifest lists.")
    return {engine: Dump(file, listed.get(engine, DumpEntry())) for engine, file in found.items()}


def _part_of(store: Store, own: dict[str, Dump]) -> Store:
    return Store(store.name, store.path, store.made, own, may_be_empty=True)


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
    return _on_base(Store(name, path, described.made, overlays, why_not=base.why_not, release=described.release), base)


def _on_base(overlay: Store, base: Store) -> Store:
    """A database for which it has no overlay of its own is as the base has it."""
    others = dict(base.others)
    for name, below in base.others.items():
        if (file := overlay.path / f"{name}.overlay.sql").is_file():
            own = {engine: Dump(file, DumpEntry(source="reconstructed")) for engine in below.dumps}
            others[name] = replace(_part_of(overlay, own), base=below)
    return replace(overlay, base=base, others=others)


def dump_name(engine: str, database: str = MAIN) -> str:
    """In a store folder: `postgres.sql`, or `logs.postgres.sql`. SQLite's is just `logs.sql`, where that is free."""
    usual = get_engine(engine).dump_name
    if database == MAIN:
        return usual
    taken = ["overlay.sql", *(get_engine(kind).dump_name for kind in DUMP_KINDS)]
    if get_engine(engine).has_plain_dump_names and f"{database}.sql" not in taken:
        return f"{database}.sql"
    return f"{database}.{usual}"


def dumps_in(folder: Path, engines: Iterable[str], database: str = MAIN) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for engine in engines:
        for suffix in PACKED:
            file = folder / f"{dump_name(engine, database)}{suffix}"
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

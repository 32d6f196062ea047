"""Where the database to record comes from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness.engines import Database, DatabaseError, get_engine
from harness.engines.databases import MAIN, Databases, checked_name
from harness.engines.sqlite.live import copy_of
from harness.errors import InputError
from harness.run import sources
from harness.run.server_pool import ServerPool
from harness.stores import dumps
from harness.stores.manifest import DumpSource
from harness.stores.store import Store, with_databases


@dataclass(frozen=True)
class Origin:
    engine: str  # a label, with any version
    source: DumpSource
    made: str
    open: Callable[[ServerPool], Databases]
    is_live: bool = False
    release: str = ""
    masked: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by database

    @property
    def dump_kind(self) -> str:
        return get_engine(self.engine).dump_kind


def named_databases(given: Sequence[str]) -> dict[str, str]:
    """From `--database NAME[=SOURCE]`, each name with its source, if it has one."""
    found = {}
    for name, _, source in (each.partition("=") for each in given):
        try:
            found[checked_name(name)] = source
        except ValueError:
            raise InputError(
                "Give --database as NAME or NAME=SOURCE, with a name of letters, digits, _ and -."
            ) from None
    if MAIN in found:
        raise InputError(f"--database is for the databases beside {MAIN}. Give that one as SOURCE.")
    return found


def of_source(source: str, engines: Sequence[str], superuser: bool, others: Mapping[str, str] = {}) -> list[Origin]:
    """A store folder gives each of its dumps, unless engines are named. `others` are from `named_databases`."""
    found = sources.find(source, engines)
    for engine in engines:
        if not sources.is_on(found, get_engine(engine).name):
            raise InputError(f"That is not for {engine}. {sources.describe(found)}")
    if isinstance(found, Store):
        found = with_databases(found, others)
    for name, own in others.items():
        if not own and not (isinstance(found, Store) and name in found.others):
            raise InputError(f"The source has no database {name}. Say where that is: --database {name}=SOURCE.")
    origins = []
    for engine in engines or sources.engines_of(found):
        origin = _origin(found, engine, superuser)
        for name, own in others.items():
            if own:
                origin = _joined(origin, name, *of_source(own, [engine], superuser))
        origins.append(origin)
    return origins


def _joined(origin: Origin, name: str, other: Origin) -> Origin:
    def open_both(scratch: ServerPool) -> Databases:
        return Databases({**origin.open(scratch), name: other.open(scratch).main})

    return replace(origin, open=open_both, masked={**origin.masked, name: other.masked.get(MAIN, ())})


def _origin(found: Database | Store, engine: str, superuser: bool) -> Origin:
    if not isinstance(found, Store):
        return Origin(engine, "recorded", "Recorded from a live database.", lambda _: Databases.of(found), is_live=True)
    dump = found.dump(engine)
    if found.path.is_file() and dumps.is_sqlite_file(dump.path, packed=False):
        return Origin(engine, "recorded", "Recorded from a SQLite file.", partial(_copied, dump.path, engine))
    return Origin(
        engine,
        dump.entry.source,
        found.made,
        lambda scratch: scratch.restore_all(found, engine, superuser)[0],
        release=found.release,
        masked={name: part.dump(engine).entry.masked for name, part in found.on(engine).items()},
    )


def _copied(path: Path, engine: str, scratch: ServerPool) -> Databases:
    try:
        return Databases.of(copy_of(path.resolve(), scratch.host(engine)))
    except DatabaseError as error:
        raise InputError(f"{path} cannot be read as a database: {error}") from None

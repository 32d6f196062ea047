"""Find the suite, apply the flags to it, and lay out its cells."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from harness.checks.intent import matches
from harness.engines import ENGINES, get_engine
from harness.errors import InputError, unknown
from harness.results import Cell, Shard
from harness.run.shards import deal
from harness.run.trials import Trials
from harness.stores.store import Store, find_stores
from harness.suite.model import Suite
from harness.validation import read_toml, validate
from harness.wording import nearest

SUITE_FILE = "upgrade-harness.toml"

_SUITES = "upgrade_harness.suites"


@dataclass(frozen=True)
class Request:
    """What a front door asks for."""

    config: Path | None = None
    suite: str | None = None
    stores: Sequence[str] = ()
    engines: Sequence[str] = ()
    postures: Sequence[str] = ()
    subject: dict[str, Any] = field(default_factory=dict)  # keys of [subject] that flags set
    tenant_column: str | None = None
    superuser: bool = False
    hide_values: bool = False
    trials: Trials = field(default_factory=Trials)
    shard: str | None = None  # I/N


@dataclass(frozen=True)
class Matrix:
    suite: Suite
    file: Path | None
    folder: Path  # where the subject runs, and relative paths start
    stores: dict[str, Store]
    cells: list[Cell]  # those to run
    all_cells: list[Cell]  # those of the whole suite
    named_engines: Sequence[str]
    no_dump: list[str]
    hide_values: bool
    trials: Trials
    shard: Shard | None = None  # then `cells` are its share


def load(request: Request, start: Path) -> Matrix:
    data, file, folder = _source(request, start)
    if request.suite and "upgrade" not in request.subject and isinstance(data.get("subject"), dict):
        data["subject"].setdefault("version", _package_of(request.suite))
    if isinstance(data.get("extends"), str):
        data = _extended(data, *_installed(data["extends"]))
    if request.subject and isinstance(data.setdefault("subject", {}), dict):
        data["subject"] |= request.subject
    if request.tenant_column and isinstance(data.setdefault("tenant", {}), dict):
        data["tenant"]["column"] = request.tenant_column
    if request.superuser:
        data["superuser"] = True
    origin = file or "The command line"
    suite = validate(Suite, data, origin)

    named = _named_engines(request.engines, suite)
    # A dump that shows no engine is for the suite's too, though this run may leave their cells out.
    meant = [*(suite.engines or ()), *named]
    own = [store for path in suite.stores or () for store in _suite_stores(folder / path, meant, origin)]
    stores = _by_name(_chosen_stores(request.stores, _by_name(own), start, named) if request.stores else own)
    if not stores:
        raise InputError("There is no store to upgrade. Give one with --store, or set `stores` in the suite file.")
    for posture in request.postures:
        if posture not in suite.postures:
            raise unknown("posture", posture, suite.postures)
    _check_cells_named(suite, {*stores, *(store.name for store in own)}, origin)

    engines = named or suite.default_engines
    cells = _cells(stores.values(), dict.fromkeys(request.postures or suite.postures), engines)
    no_dump = [
        f"{store.name} has no cell on {', '.join(absent)}: {store.why_not}"
        for store in stores.values()
        if (absent := [engine for engine in engines if not store.runs_on(engine)])
    ]
    if not cells or (request.engines and set(named) - {cell.engine for cell in cells}):
        raise InputError("\n".join(["An engine that was asked for has no store to run on.", *no_dump]))
    for clash, count in Counter(cell.id for cell in cells).items():
        if count > 1:
            raise InputError(f"Two cells would have the id {clash}. Rename a store or a posture.")
    whole = _cells(
        own or stores.values(), suite.postures, dict.fromkeys([*(suite.engines or suite.default_engines), *engines])
    )
    shard = None
    if request.shard is not None:
        shard, cells = deal(cells, request.shard)
    return Matrix(suite, file, folder, stores, cells, whole, named, no_dump, request.hide_values, request.trials, shard)


def _named_engines(asked: Sequence[str], suite: Suite) -> list[str]:
    """A bare name stands for the versions of it that the suite lists."""
    listed = suite.engines or suite.default_engines
    labels = [each for name in asked for each in [e for e in listed if e.partition("@")[0] == name] or [name]]
    return [label for label in dict.fromkeys(labels or suite.engines or ()) if get_engine(label)]


def _source(request: Request, start: Path) -> tuple[dict[str, Any], Path | None, Path]:
    if request.config and request.suite:
        raise InputError("Give --config or --suite, not both.")
    if request.suite:
        file, folder = _installed(request.suite)
        return read_toml(file), file, folder
    if request.config:
        file = start / request.config
        if (data := _table_in(file)) is None:
            raise InputError(f"{file} has no [tool.upgrade-harness] table.")
        return data, file, file.parent
    if request.stores and "upgrade" in request.subject:
        return {}, None, start
    for file in (start / SUITE_FILE, start / "pyproject.toml"):
        if file.exists() and (data := _table_in(file)) is not None:
            return data, file, start
    raise InputError(
        f"There is no {SUITE_FILE} here, and no [tool.upgrade-harness] in a pyproject.toml. "
        "Give --store and --upgrade, or --config FILE, or try --suite ownership."
    )


def _installed(name: str) -> tuple[Path, Path]:
    """A suite's file, and the folder from which its paths start."""
    installed = entry_points(group=_SUITES)
    if name not in installed.names:
        raise unknown("suite", name, sorted(installed.names))
    file, folder = installed[name].load()
    return file, folder


def _package_of(suite: str) -> str | None:
    package = entry_points(group=_SUITES)[suite].dist
    return f"{suite}, from {package.name} {package.version}" if package else None


def _extended(data: dict[str, Any], file: Path, folder: Path) -> dict[str, Any]:
    """Declarations are added to the other suite's. Any other key replaces its own."""
    base = read_toml(file)
    stores = base.get("stores", [])
    base["stores"] = [str(folder / path) for path in ([stores] if isinstance(stores, str) else stores)] or None
    for key, value in data.items():
        is_declaration = isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
        base[key] = [*value, *base.get(key, [])] if is_declaration else value
    return base


def _table_in(file: Path) -> dict[str, Any] | None:
    data = read_toml(file)
    table = data.get("tool", {}).get("upgrade-harness") if isinstance(data.get("tool"), dict) else None
    return table if isinstance(table, dict) else None if file.name == "pyproject.toml" else data


def _suite_stores(path: Path, engines: Sequence[str], origin: object) -> list[Store]:
    if not path.exists():
        raise InputError(f"{origin}: stores: {path} does not exist. `upgrade-harness record` makes a store.")
    return find_stores(path, engines)


def _chosen_stores(asked: Iterable[str], own: dict[str, Store], start: Path, engines: Sequence[str]) -> list[Store]:
    chosen = []
    for name in dict.fromkeys(asked):
        if name in own:
            chosen.append(own[name])
        elif (start / name).exists():
            chosen += find_stores(start / name, engines)
        else:
            raise unknown("store", name, own) if own else InputError(f"The store {name} does not exist.")
    return chosen


def _by_name(stores: Iterable[Store]) -> dict[str, Store]:
    """Dumps of one name for different engines, such as old.sql and old.db, keep their file names."""
    listed = list(stores)
    shared = Counter(store.name for store in listed)
    found: dict[str, Store] = {}
    for store in listed:
        name = store.name if shared[store.name] == 1 else store.path.name
        if name in found:
            raise InputError(f"{found[name].path} and {store.path} have the same name. Rename one.")
        found[name] = replace(store, name=name)
    return found


def _cells(stores: Iterable[Store], postures: Iterable[str], engines: Iterable[str]) -> list[Cell]:
    return [
        Cell(store.name, posture, engine)
        for store in stores
        for posture in postures
        for engine in engines
        if store.runs_on(engine)
    ]


def _check_cells_named(suite: Suite, stores: set[str], origin: object) -> None:
    """A declaration for cells that do not exist would silently check nothing."""
    valid = {"posture": list(suite.postures), "engine": list(ENGINES)} | (
        {"store": sorted(stores)} if suite.stores else {}
    )
    for key, declarations in suite.declarations().items():
        for number, declaration in enumerate(declarations, 1):
            for axis, names in valid.items():
                for pattern in getattr(declaration.cells, axis) or ():
                    if not any(matches(pattern.partition("@")[0] if axis == "engine" else pattern, n) for n in names):
                        where = f"{origin}: {key.replace('assertion', 'assert')}[{number}].cells.{axis}"
                        raise InputError(f"{where}: unknown {axis} {pattern!r}. {nearest(pattern, names)}")

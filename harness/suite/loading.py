"""Find the suite, apply the flags to it, and lay out its cells."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from harness.engines import ENGINES, get_engine
from harness.engines.databases import MAIN
from harness.errors import InputError, unknown
from harness.extensions import all_options
from harness.options import given
from harness.results import Cell, Finding, Shard
from harness.schema import Catalog
from harness.stores.store import Store, find_stores
from harness.suite.fitting import fitted, with_links_in
from harness.suite.intent import Intent
from harness.suite.model import Suite, with_added_keys
from harness.suite.names import matches
from harness.suite.releases import limited_to_releases, of_release
from harness.suite.shards import deal
from harness.validation import read_toml, validate
from harness.wording import nearest

SUITE_FILE = "upgrade-harness.toml"
BASE_STORE = "base"  # the store that `check` builds

_SUITES = "upgrade_harness.suites"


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
    findings: list[Finding]  # about the suite
    shard: Shard | None = None  # then `cells` are its share
    inherited: Mapping[str, int] = field(default_factory=dict)  # declarations written for other stores, by field
    brought: frozenset[str] = frozenset()  # stores that meet the `tenant` of an installed suite, and are not its own
    installed: str | None = None  # the suite that this one is, or extends
    previous: str | None = None  # a store that is one change behind the subject, and has all of `via` behind it

    @property
    def own_declarations(self) -> Intent:
        """Those that must come true of the suite's stores."""
        own: dict[str, Any] = {}
        for name, declarations in self.suite.declarations().items():
            own[name] = declarations[: len(declarations) - self.inherited.get(name, 0)]
        return self.suite.with_fields(**own)

    def intent_for(self, cell: Cell, old: Catalog, database: str = MAIN) -> Intent:
        """The declarations that apply to a database of a cell, which has this catalog in the store."""
        intent = of_release(fitted(self.suite.of(cell).in_database(database), old), self.stores[cell.store])
        return with_links_in(intent, old) if cell.store in self.brought else intent


def normalised(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, with a list for each that can be repeated."""
    table, found = {option.keyword: option for option in all_options()}, {}
    for keyword in options:
        if keyword not in table:
            raise unknown("option", keyword, table)
    for keyword, value in given(options).items():
        if table[keyword].repeats:
            values = [value] if isinstance(value, str | os.PathLike | int) else value
            value = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in values]
        found[keyword] = value
    return found


def suite_of(data: dict[str, Any], options: Mapping[str, Any], origin: object) -> Suite:
    """With the flags applied."""
    return validate(with_added_keys(), _overridden(data, options), origin)


def load(
    options: Mapping[str, Any], start: Path, found: tuple[dict[str, Any], Path | None, Path] | None = None
) -> Matrix:
    """`options` are normalised, and their paths start from `start`. `found` stands in for what `suite_file` gives."""
    data, file, folder = found or suite_file(options, start)
    origin = file or "The command line"
    suite = suite_of(data, options, origin)
    named = _named_engines(options.get("engines", ()), suite)
    # A dump that shows no engine is for the suite's too, though this run may leave their cells out.
    meant = [*(suite.engines or ()), *named]
    own = [store for path in suite.stores or () for store in _suite_stores(folder / path, meant, origin)]
    stores = _by_name(_chosen_stores(options["stores"], _by_name(own), start, named) if "stores" in options else own)
    if not stores:
        raise InputError("There is no store to upgrade. Give one with --store, or set `stores` in the suite file.")
    postures = list(dict.fromkeys(options.get("postures", suite.postures)))
    for posture in postures:
        if posture not in suite.postures:
            raise unknown("posture", posture, suite.postures)
    inherited = _inherited(suite, data)
    _check_cells_named(suite, inherited, {*stores, *(store.name for store in own)}, origin)
    suite, warnings = limited_to_releases(suite, [*_by_name(own).values(), *stores.values()])

    engines = named or suite.default_engines
    cells, no_dump = _cells(stores.values(), postures, engines), _without_dumps(stores.values(), engines)
    if not cells or ("engines" in options and set(named) - {cell.engine for cell in cells}):
        raise InputError("\n".join(["An engine that was asked for has no store to run on.", *no_dump]))
    for clash, count in Counter(cell.id for cell in cells).items():
        if count > 1:
            raise InputError(f"Two cells would have the id {clash}. Rename a store or a posture.")
    all_engines = dict.fromkeys([*(suite.engines or suite.default_engines), *engines])
    whole, shard = _cells(own or stores.values(), suite.postures, all_engines), None
    if "shard" in options:
        shard, cells = deal(cells, options["shard"])
    findings, brought = list(map(suite.weigh, warnings)), set[str]()
    if "suite" in options or (suite.extends and "tenant" not in data):
        shipped = [] if suite.extends and "stores" in data else [store.path for store in own]
        brought = {name for name, store in stores.items() if store.path not in shipped}
    return Matrix(
        suite,
        file,
        folder,
        stores,
        cells,
        whole,
        named,
        no_dump,
        findings,
        shard,
        inherited,
        frozenset(brought),
        options.get("suite") or suite.extends,
    )


def _inherited(suite: Suite, data: Mapping[str, Any]) -> dict[str, int]:
    """A suite that extends another, with its own stores, postures or upgrade, does not answer for that one's claims."""
    if not suite.extends or not ({"stores", "postures"} & data.keys() or "upgrade" in data.get("subject", ())):
        return {}
    return {
        name: len(declarations) - len(data.get(Intent.model_fields[name].alias or name, ()))
        for name, declarations in suite.declarations().items()
    }


def _overridden(data: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """A table of the wrong type is left for validation to name."""
    if "suite" in options and "upgrade" not in options and isinstance(data.get("subject"), dict):
        data["subject"].setdefault("version", _package_of(options["suite"]))
    if isinstance(data.get("extends"), str):
        data = _extended(data, *_installed(data["extends"]))
    for option in all_options():
        if option.suite_key and option.keyword in options:
            name, _, key = option.suite_key.rpartition(".")
            table = data.setdefault(name, {}) if name else data
            if isinstance(table, dict):
                table[key] = options[option.keyword]
    return data


def _without_dumps(stores: Iterable[Store], engines: Sequence[str]) -> list[str]:
    lines = []
    for store in stores:
        if absent := [engine for engine in engines if not store.runs_on(engine)]:
            lines.append(f"{store.name} has no cell on {', '.join(absent)}: {store.why_not}")
    return lines


def _named_engines(asked: Sequence[str], suite: Suite) -> list[str]:
    """A bare name stands for the versions of it that the suite lists."""
    listed = suite.engines or suite.default_engines
    labels = []
    for name in asked:
        get_engine(name)  # refuses one that does not exist
        labels += [label for label in listed if label.partition("@")[0] == name] or [name]
    return list(dict.fromkeys(labels or suite.engines or ()))


def suite_file(options: Mapping[str, Any], start: Path) -> tuple[dict[str, Any], Path | None, Path]:
    if "config" in options and "suite" in options:
        raise InputError("Give --config or --suite, not both.")
    if "suite" in options:
        file, folder = _installed(options["suite"])
        return read_toml(file), file, folder
    if "config" in options:
        file = start / options["config"]
        if (data := _table_in(file)) is None:
            raise InputError(f"{file} has no [tool.upgrade-harness] table.")
        return data, file, file.parent
    if "stores" in options and "upgrade" in options:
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


def shipped_scenarios(name: str) -> Path:
    """Where an installed suite keeps the scenarios that hold of any store, if it has some."""
    return _installed(name)[0].with_name("scenarios.py")


def _package_of(suite: str) -> str | None:
    package = entry_points(group=_SUITES)[suite].dist
    return f"{suite}, from {package.name} {package.version}" if package else None


def _extended(data: dict[str, Any], file: Path, folder: Path) -> dict[str, Any]:
    """Declarations are added to the other suite's, and so is a `subject` with no upgrade. Other keys replace."""
    base = read_toml(file)
    stores = base.get("stores", [])
    base["stores"] = [str(folder / path) for path in ([stores] if isinstance(stores, str) else stores)] or None
    for key, value in data.items():
        is_declaration = isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
        if is_declaration:
            base[key] = [*value, *base.get(key, [])]
        elif key == "subject" and isinstance(value, dict) and "upgrade" not in value:
            base[key] = base[key] | value
        else:
            base[key] = value
    return base


def _table_in(file: Path) -> dict[str, Any] | None:
    data = read_toml(file)
    table = data.get("tool", {}).get("upgrade-harness") if isinstance(data.get("tool"), dict) else None
    if isinstance(table, dict):
        return table
    return None if file.name == "pyproject.toml" else data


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


def _check_cells_named(suite: Suite, inherited: Mapping[str, int], stores: set[str], origin: object) -> None:
    """A declaration for cells that do not exist would silently check nothing."""
    valid = {"posture": list(suite.postures), "engine": list(ENGINES)}
    if suite.stores:
        valid["store"] = sorted({*stores, BASE_STORE})
    for key, declarations in suite.declarations().items():
        for number, declaration in enumerate(declarations[: len(declarations) - inherited.get(key, 0)], 1):
            for axis, names in valid.items():
                where = f"{origin}: {Intent.label(key, number)}.cells.{axis}"
                _check_names(getattr(declaration.cells, axis) or (), axis, names, where)


def _check_names(patterns: Iterable[str], axis: str, names: Sequence[str], where: str) -> None:
    for pattern in patterns:
        bare = pattern.partition("@")[0] if axis == "engine" else pattern
        if not any(matches(bare, name) for name in names):
            raise InputError(f"{where}: unknown {axis} {pattern!r}. {nearest(pattern, names)}")

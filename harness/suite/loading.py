"""Lay out the cells of a run, from its suite, its stores and its flags."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from harness.suite.model import Suite
from harness.suite.names import matches
from harness.suite.reading import inherited_counts, suite_file, suite_of
from harness.suite.releases import limited_to_releases, of_release
from harness.suite.shards import deal
from harness.wording import nearest

BASE_STORE = "base"  # the store that `check` builds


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
    inherited = inherited_counts(suite, data)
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

"""Work out which columns the mask rules reach."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from harness.errors import InputError
from harness.schema import Catalog, Column, Table
from harness.wording import guess

Place = tuple[str, str]  # a table and one of its columns

_WIDTH = re.compile(r"char[a-z ]*\((\d+)\)")
_TOO_FEW_VALUES = ("bool", "tinyint(1)", "bit", "enum", "set(", "year")


def masked_columns(rules: Sequence[str], catalog: Catalog) -> dict[str, frozenset[str]]:
    """Those that the rules name, and all that a foreign key or inheritance ties to them."""
    ties = defaultdict(list)
    for here, there in _ties(catalog):
        ties[here].append(there)
        ties[there].append(here)
    found: dict[str, set[str]] = defaultdict(set)
    waiting = []
    for rule in rules:
        waiting += _named(rule, catalog)
    while waiting:
        table, name = place = waiting.pop()
        if name not in found[table]:
            _check(table, _column(catalog, place), catalog)
            found[table].add(name)
            waiting += ties[place]
    return {table: frozenset(names) for table, names in found.items()}


def widths(columns: dict[str, frozenset[str]], catalog: Catalog) -> list[int]:
    found = set()
    for table, names in columns.items():
        for name in names:
            if width := _WIDTH.search(_column(catalog, (table, name)).declared_type):
                found.add(int(width[1]))
    return sorted(found)


def _column(catalog: Catalog, place: Place) -> Column:
    column = catalog.tables[place[0]].column(place[1])
    assert column
    return column


def _named(rule: str, catalog: Catalog) -> list[Place]:
    places: dict[Place, str] = {}
    for table in catalog.tables.values():
        for column in table.columns:
            places[table.name, column.name] = f"{table.name}.{column.name}"
    pattern = rule.replace("[", "[[]").replace("?", "[?]")
    for fold in (str, str.lower):
        if found := [place for place, name in places.items() if fnmatchcase(fold(name), fold(pattern))]:
            return found
    raise InputError(f"--mask {rule} names no column. {guess(rule, places.values())}Write TABLE.COLUMN.")


def _ties(catalog: Catalog) -> Iterator[tuple[Place, Place]]:
    def pairs(table: Table, names: Sequence[str], other: str, theirs: Sequence[str]) -> Iterator[tuple[Place, Place]]:
        if target := catalog.table(other):
            for here, there in zip(map(table.column, names), map(target.column, theirs), strict=False):
                if here and there:
                    yield (table.name, here.name), (target.name, there.name)

    for table in catalog.tables.values():
        for key in table.foreign_keys:
            yield from pairs(table, key.columns, key.target, key.target_columns)
        names = [column.name for column in table.columns]
        for parent in str(table.options.get("parent", "")).split(", "):
            yield from pairs(table, names, parent, names)


def _check(table: str, column: Column, catalog: Catalog) -> None:
    if column.generated:
        raise InputError(f"{table}.{column.name} is generated, so it cannot be masked. Mask the columns that it reads.")
    if column.type.startswith(_TOO_FEW_VALUES) or column.type in [enum.name for enum in catalog.of_kind("enum")]:
        raise InputError(f"{table}.{column.name} cannot be masked: its type, {column.type}, has no values to spare.")

"""Work out which columns the mask rules reach."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from harness.errors import InputError
from harness.schema import Catalog, Column, ColumnType, Table
from harness.wording import guess

Place = tuple[str, str]  # a table and one of its columns

_FAMILIES_OF_FEW_VALUES = ("boolean", "bit", "enum", "set")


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
        place = waiting.pop()
        table, name = place
        if name not in found[table]:
            _check(table, _column(catalog, place))
            found[table].add(name)
            waiting += ties[place]
    return {table: frozenset(names) for table, names in found.items()}


def rules_by_database(rules: Sequence[str], catalogs: Mapping[str, Catalog]) -> dict[str, list[str]]:
    """A rule holds in every database that has such a column, and at least one must."""
    found: dict[str, list[str]] = {database: [] for database in catalogs}
    for rule in rules:
        reached = [database for database, catalog in catalogs.items() if _named(rule, catalog)]
        if not reached:
            names = [name for catalog in catalogs.values() for name in _places(catalog).values()]
            raise InputError(f"--mask {rule} names no column. {guess(rule, names)}Write TABLE.COLUMN.")
        for database in reached:
            found[database].append(rule)
    return found


def widths(columns: dict[str, frozenset[str]], catalog: Catalog) -> list[int]:
    found = set()
    for table, names in columns.items():
        for name in names:
            kind = _kind_of_values(_column(catalog, (table, name)))
            if kind.family == "text" and kind.length and not kind.length_in_bytes:
                found.add(kind.length)
    return sorted(found)


def _column(catalog: Catalog, place: Place) -> Column:
    column = catalog.tables[place[0]].column(place[1])
    assert column
    return column


def _places(catalog: Catalog) -> dict[Place, str]:
    places: dict[Place, str] = {}
    for table in catalog.tables.values():
        for column in table.columns:
            places[table.name, column.name] = f"{table.name}.{column.name}"
    return places


def _named(rule: str, catalog: Catalog) -> list[Place]:
    places, pattern = _places(catalog), rule.replace("[", "[[]").replace("?", "[?]")
    for fold in (str, str.lower):
        if found := [place for place, name in places.items() if fnmatchcase(fold(name), fold(pattern))]:
            return found
    return []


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


def _kind_of_values(column: Column) -> ColumnType:
    return column.kind.element or column.kind


def _has_few_values(column: Column) -> bool:
    kind = _kind_of_values(column)
    if not kind.enforced:
        return False
    # MySQL's BOOLEAN is parsed as any other tinyint, so only its text shows it.
    return kind.family in _FAMILIES_OF_FEW_VALUES or kind.name == "year" or column.type.startswith("tinyint(1)")


def _check(table: str, column: Column) -> None:
    if column.generated:
        raise InputError(f"{table}.{column.name} is generated, so it cannot be masked. Mask the columns that it reads.")
    if _has_few_values(column):
        raise InputError(f"{table}.{column.name} cannot be masked: its type, {column.type}, has no values to spare.")

"""How a table's rows point at their parents: by foreign keys, and by columns that only look like one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.generate.forms import snake_case
from harness.schema import Catalog, Column, Table


@dataclass(frozen=True)
class ParentLink:
    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]
    is_guess: bool = False  # the engine does not enforce it


def declared_links(catalog: Catalog, table: Table) -> list[ParentLink]:
    """With those that a partition has from its parent, and that only a table's partitions have."""
    members = [table]
    while parent := catalog.tables.get(members[-1].partition_of or ""):
        members.append(parent)
    if "partition by" in table.options:
        members += [each for each in catalog.tables.values() if each.partition_of == table.name]
    found = []
    for member in members:
        for key in member.foreign_keys:
            target = catalog.table(key.target)
            columns = _names(table, key.columns)
            target_columns = _names(target, key.target_columns) if target else ()
            if target and len(columns) == len(target_columns):
                found.append(ParentLink(columns, target.name, target_columns))
            else:  # SQLite takes a key that leads nowhere
                found.append(ParentLink(columns, "", columns))
    return list(dict.fromkeys(found))


def _names(table: Table, names: Iterable[str]) -> tuple[str, ...]:
    """As the table spells them."""
    return tuple(column.name for name in names if (column := table.column(name)))


def single_key(table: Table, tenant_column: str | None = None) -> Column | None:
    for key in table.keys:
        own = [name for name in key if name != tenant_column] or key
        if len(own) == 1:
            return table.column(own[0])
    return None


class TablesByName:
    """Finds `customers` or `shop_customer` for the column `billing_customer_id`."""

    def __init__(self, tables: Iterable[Table]) -> None:
        self._whole: dict[str, Table] = {}
        self._ending: dict[str, list[Table]] = defaultdict(list)
        for table in tables:
            for name in _singulars(snake_case(table.bare_name)):
                self._whole.setdefault(name, table)
                for ending in list(_endings(name))[1:]:
                    self._ending[ending].append(table)

    def parent_of(self, table: Table, column: Column) -> Table | None:
        stem, _, last = snake_case(column.name).rpartition("_")
        if last not in ("id", "uuid"):
            return None
        if stem == "parent":
            return table
        for name in _endings(stem):
            found = self._whole.get(name) or min(self._ending.get(name, ()), key=_length_of_name, default=None)
            if found:
                return found
        return None


def _length_of_name(table: Table) -> int:
    return len(table.name)


def _singulars(name: str) -> list[str]:
    found = [name, name.removesuffix("s"), name.removesuffix("es")]
    if name.endswith("ies"):
        found.append(name.removesuffix("ies") + "y")
    return list(dict.fromkeys(found))


def _endings(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.partition("_")[2]


def parents_first(parents: Mapping[str, Sequence[str]]) -> list[str]:
    """A cycle is cut where it closes."""
    ordered, seen = [], set()
    for start in parents:
        path = [] if start in seen else [start]
        seen.add(start)
        while path:
            waiting = next((name for name in parents[path[-1]] if name in parents and name not in seen), None)
            if waiting is None:
                ordered.append(path.pop())
            else:
                seen.add(waiting)
                path.append(waiting)
    return ordered

"""Generated rows that remember why each was made and which others it needs, so that any part can be inserted again."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from harness.engines import DatabaseError, Session
from harness.generate.aims import Aim
from harness.generate.generator import MOST_REFUSALS, Generator, roll_back
from harness.generate.links import ParentLink
from harness.generate.rows import Row, advances, in_groups, inserts
from harness.schema import Catalog

logger = logging.getLogger(__name__)

_REFUSALS_OF_AN_AIM = 20  # the schema forbids many of them


@dataclass(frozen=True, eq=False)
class RowGroup:
    """One row, or the rows of one cycle of keys."""

    number: int  # in the order of the INSERTs
    aim: Aim
    rows: Sequence[Row]
    parents: Sequence["RowGroup"] = field(repr=False)
    beside: "RowGroup | None" = field(repr=False)  # whose row it repeats

    @property
    def row(self) -> Row:
        return self.rows[-1]

    @property
    def is_ordinary(self) -> bool:
        return not self.aim.columns

    @property
    def needs(self) -> list["RowGroup"]:
        return [*self.parents, self.beside] if self.beside else [*self.parents]


class Batch:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.groups: list[RowGroup] = []
        self._by_row: dict[int, RowGroup] = {}
        self._by_table: dict[str, list[RowGroup]] = {}
        self._by_key: dict[tuple[str, tuple[str, ...]], dict[tuple[str, ...], RowGroup]] = {}

    def add(self, aim: Aim, *, credited_to: Aim | None = None) -> RowGroup | str:
        """Its group, or the reason why there is none. Each new parent is an ordinary group of its own."""
        if not aim.beside and (names := self.generator.profiles.of(aim.table).repeated(aim.pinned, ())):
            return f"it would repeat another row's {', '.join(names)} by chance"
        most_refusals = _REFUSALS_OF_AN_AIM if aim.pinned else MOST_REFUSALS
        insertion = self.generator.insert(
            aim.table, aim.pinned, most_refusals=most_refusals, like=aim.like, is_odd=bool(aim.pinned)
        )
        if insertion.reason:
            return insertion.reason
        *earlier, last = in_groups(insertion.rows)
        for rows in earlier:
            self._note(ordinary(rows[-1].table.name), rows)
        return self._note(credited_to or aim, last)

    def _note(self, aim: Aim, rows: Sequence[Row]) -> RowGroup:
        links = self.generator.profiles.links
        parents = [parent for row in rows for link in links(row.table.name) if (parent := self._parent(row, link))]
        group = RowGroup(len(self.groups), aim, rows, parents, self._by_row.get(id(aim.beside)))
        self.groups.append(group)
        for row in rows:
            self._by_row[id(row)] = group
            for table in filter(None, (row.table.name, row.table.partition_of)):
                self._by_table.setdefault(table, []).append(group)
                for (target, names), index in self._by_key.items():
                    if target == table:
                        index.setdefault(_key(row, names), group)
        return group

    def _parent(self, row: Row, link: ParentLink) -> RowGroup | None:
        place = link.target, link.target_columns
        if place not in self._by_key:
            self._by_key[place] = {
                _key(each, link.target_columns): group
                for group in reversed(self._by_table.get(link.target, ()))
                for each in group.rows
                if link.target in (each.table.name, each.table.partition_of)
            }
        if any(row.values.get(name) is None for name in link.columns):
            return None
        return self._by_key[place].get(_key(row, link.columns))


def ordinary(table: str) -> Aim:
    return Aim(table, "an ordinary row")


def with_needs(groups: Iterable[RowGroup]) -> list[RowGroup]:
    """In the order of their INSERTs."""
    found, waiting = set(), list(groups)
    while waiting:
        group = waiting.pop()
        if group not in found:
            found.add(group)
            waiting += group.needs
    return sorted(found, key=lambda group: group.number)


def without(groups: Sequence[RowGroup], unwanted: Collection[RowGroup]) -> Iterator[RowGroup]:
    """Nor those that need an unwanted one."""
    gone = set(unwanted)
    for group in groups:
        if group in gone or not gone.isdisjoint(group.needs):
            gone.add(group)
        else:
            yield group


def insert_again(session: Session, catalog: Catalog, groups: Sequence[RowGroup]) -> list[RowGroup]:
    """Those that went in. A trigger may refuse a row once others are left out."""
    engine = session.engine

    def insert(some: Sequence[RowGroup]) -> bool:
        engine.filling.prepare(session)
        try:
            with session.transaction():
                for group in some:
                    for row in group.rows:
                        engine.filling.act_for(session, catalog, row.table, row.tenant)
                    for statement in (*inserts(engine, group.rows), *advances(engine, group.rows)):
                        session.execute(statement)
        except DatabaseError as error:
            logger.debug("Generated rows are refused the second time: %s", error)
            roll_back(session)
            return False
        return True

    return [*groups] if insert(groups) else [group for group in groups if insert([group])]


def _key(row: Row, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(row.values.get(name)) for name in names)

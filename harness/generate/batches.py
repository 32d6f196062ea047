"""Generated rows that remember why each was made and which others it needs, so that any part can be inserted again."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from harness.engines import DatabaseError, Session
from harness.generate.aims import Aim
from harness.generate.generator import MOST_REFUSALS, Generator, roll_back
from harness.generate.links import Link
from harness.generate.rows import Row, advances, groups, inserts
from harness.schema import Catalog

logger = logging.getLogger(__name__)

_REFUSALS_OF_AN_AIM = 20  # the schema forbids many of them


@dataclass(frozen=True, eq=False)
class Specimen:
    """One row, or the rows of one cycle of keys."""

    number: int  # in the order of the INSERTs
    aim: Aim
    rows: Sequence[Row]
    parents: Sequence["Specimen"] = field(repr=False)
    beside: "Specimen | None" = field(repr=False)  # whose row it repeats

    @property
    def row(self) -> Row:
        return self.rows[-1]

    @property
    def is_ordinary(self) -> bool:
        return not self.aim.columns

    @property
    def needs(self) -> list["Specimen"]:
        return [*self.parents, self.beside] if self.beside else [*self.parents]


class Batch:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.specimens: list[Specimen] = []
        self._by_row: dict[int, Specimen] = {}
        self._by_table: dict[str, list[Specimen]] = {}
        self._by_key: dict[tuple[str, tuple[str, ...]], dict[tuple[str, ...], Specimen]] = {}

    def add(self, aim: Aim, *, credited_to: Aim | None = None) -> Specimen | str:
        """Its specimen, or the reason why there is none. Each new parent is an ordinary specimen of its own."""
        if not aim.beside and (names := self.generator.profiles.of(aim.table).repeated(aim.pinned, ())):
            return f"it would repeat another row's {', '.join(names)} by chance"
        most_refusals = _REFUSALS_OF_AN_AIM if aim.pinned else MOST_REFUSALS
        insertion = self.generator.insert(
            aim.table, aim.pinned, most_refusals=most_refusals, like=aim.like, is_odd=bool(aim.pinned)
        )
        if insertion.reason:
            return insertion.reason
        *earlier, last = groups(insertion.rows)
        for rows in earlier:
            self._note(ordinary(rows[-1].table.name), rows)
        return self._note(credited_to or aim, last)

    def _note(self, aim: Aim, rows: Sequence[Row]) -> Specimen:
        links = self.generator.profiles.links
        parents = [parent for row in rows for link in links(row.table.name) if (parent := self._parent(row, link))]
        specimen = Specimen(len(self.specimens), aim, rows, parents, self._by_row.get(id(aim.beside)))
        self.specimens.append(specimen)
        for row in rows:
            self._by_row[id(row)] = specimen
            for table in filter(None, (row.table.name, row.table.partition_of)):
                self._by_table.setdefault(table, []).append(specimen)
                for (target, names), index in self._by_key.items():
                    if target == table:
                        index.setdefault(_key(row, names), specimen)
        return specimen

    def _parent(self, row: Row, link: Link) -> Specimen | None:
        place = link.target, link.target_columns
        if place not in self._by_key:
            self._by_key[place] = {
                _key(each, link.target_columns): specimen
                for specimen in reversed(self._by_table.get(link.target, ()))
                for each in specimen.rows
                if link.target in (each.table.name, each.table.partition_of)
            }
        if any(row.values.get(name) is None for name in link.columns):
            return None
        return self._by_key[place].get(_key(row, link.columns))


def ordinary(table: str) -> Aim:
    return Aim(table, "an ordinary row")


def with_needs(specimens: Iterable[Specimen]) -> list[Specimen]:
    """In the order of their INSERTs."""
    found, waiting = set(), list(specimens)
    while waiting:
        specimen = waiting.pop()
        if specimen not in found:
            found.add(specimen)
            waiting += specimen.needs
    return sorted(found, key=lambda specimen: specimen.number)


def without(specimens: Sequence[Specimen], unwanted: Collection[Specimen]) -> Iterator[Specimen]:
    """Nor those that need an unwanted one."""
    gone = set(unwanted)
    for specimen in specimens:
        if specimen in gone or not gone.isdisjoint(specimen.needs):
            gone.add(specimen)
        else:
            yield specimen


def insert_again(session: Session, catalog: Catalog, specimens: Sequence[Specimen]) -> list[Specimen]:
    """Those that went in. A trigger may refuse a row once others are left out."""
    engine = session.engine

    def insert(some: Sequence[Specimen]) -> bool:
        engine.filling.prepare(session)
        try:
            with session.transaction():
                for specimen in some:
                    for row in specimen.rows:
                        engine.filling.act_for(session, catalog, row.table, row.tenant)
                    for statement in (*inserts(engine, specimen.rows), *advances(engine, specimen.rows)):
                        session.execute(statement)
        except DatabaseError as error:
            logger.debug("Generated rows are refused the second time: %s", error)
            roll_back(session)
            return False
        return True

    return [*specimens] if insert(specimens) else [specimen for specimen in specimens if insert([specimen])]


def _key(row: Row, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(row.values.get(name)) for name in names)

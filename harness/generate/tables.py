"""What is known of one table: some of its rows, the values that its columns take, and what may refuse a row."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from random import Random

from harness.engines import DatabaseError, Session
from harness.engines.counters import IdCounter
from harness.errors import InputError
from harness.generate.conditions import columns_in, conditions_of
from harness.generate.rules import Guidance
from harness.generate.values import ColumnValues
from harness.schema import Catalog, Column, Index, Table

logger = logging.getLogger(__name__)

SAMPLE = 20  # rows of each table
_LONGEST_KEPT = 20_000  # characters or bytes of a value
_FIRST_DAY, _SECONDS = datetime(2021, 1, 1), 1000 * 86400


@dataclass(frozen=True)
class KnownRow:
    values: Mapping[str, object]
    tenant: object = None  # for a table with no tenant column, that of the row's parents, if it is known
    is_odd: bool = False  # it is a parent only where a row names it


class TableProfile:
    def __init__(
        self,
        session: Session,
        catalog: Catalog,
        table: Table,
        guidance: Guidance,
        counters: Mapping[str, IdCounter],
        seed: int,
        stored: Sequence[KnownRow] | None = None,
    ) -> None:
        """`counters` are by column. Its rows are read, unless `stored` gives them."""
        self.session, self.catalog, self.table, self.counters = session, catalog, table, counters
        self.random = Random(f"{seed} {table.name}")
        self.prefers_usual_labels = guidance.prefers_usual_labels
        self.rules = [rule for rule in guidance.rules if rule.covers(table)]
        self.checks = [rule.check for rule in self.rules if rule.check]
        owner = table.column(guidance.tenant_column or "")
        self.owner = owner.name if owner and not owner.generated else None
        self.stored = self.read() if stored is None else stored
        self.known = list(self.stored)
        self.asked = 0  # how many rows of it were asked for, and not made as parents
        self._number = len(self.stored) + self.random.randrange(40)
        self._next_ids: dict[str, int] = {}
        self.conditions = conditions_of(session, catalog, table, self.rules)
        self.uniques = [self.columns_of(index) for index in table.indexes if _keeps_rows_apart(index)]
        self.stated_uniques = [names for rule in self.rules if (names := rule.unique_in(table))]
        self.distinct = [*self.stated_uniques, *guidance.distinct.get(table.name, ())]  # the engine holds none of them
        self._in_uniques = {name for unique in (*self.uniques, *self.distinct) for name in unique}
        self.numbered = {column.name for column in table.columns if self._is_numbered(column)}

    @cached_property
    def columns(self) -> dict[str, ColumnValues]:
        """Those that an INSERT can name."""
        found = {}
        primary = next((self.columns_of(index) for index in self.table.indexes if index.primary), ())
        for column in self.table.columns:
            if column.generated:
                continue
            name = column.name
            if name in primary:  # SQLite lets a primary key be NULL, and no application means it to
                column = replace(column, nullable=False)
            conditions = [condition for condition in self.conditions if name in condition.columns]
            rules = [rule for rule in self.rules if rule.covers_column(self.table, column)]
            is_unique = name in self._in_uniques or name == self.owner
            stored = self.stored_values(column)
            found[name] = ColumnValues(self.session.engine, column, stored, conditions, rules, is_unique)
        return found

    def columns_of(self, index: Index) -> tuple[str, ...]:
        names: list[str] = []
        for part in index.parts:
            column = self.table.column(part.expression.column or "")
            if column and not column.generated:
                names.append(column.name)
            else:
                names += columns_in(self.table, part.expression.text)
        return tuple(names)

    def stored_values(self, column: Column) -> list[object]:
        values = [value for row in self.stored if (value := row.values.get(column.name)) is not None]
        if values or len(self.stored) < SAMPLE or column.kind.family not in ("text", "json"):
            return values
        rows = self.read(f"{self.session.quote(column.name)} IS NOT NULL")
        return [row.values[column.name] for row in rows if column.name in row.values]

    def read(self, condition: str = "1 = 1", newest: bool = False) -> list[KnownRow]:
        session, table = self.session, self.table
        selected = ", ".join(session.engine.filling.readable(session.engine, column) for column in table.columns)
        keys = [f"r.{session.quote(name)}{' DESC' if newest else ''}" for name in next(iter(table.keys), ())]
        order = f" ORDER BY {', '.join(keys)}" if keys else ""
        try:
            rows = session.rows(f"SELECT {selected} FROM {table.source} r WHERE {condition}{order} LIMIT {SAMPLE}")
        except DatabaseError as error:  # an INSERT will say what is wrong with the table
            logger.debug("Cannot read rows of %s: %s", table.name, error)
            return []
        return [self.as_known(dict(_kept(table.columns, row))) for row in rows]

    def as_known(self, values: Mapping[str, object], tenant: object = None, is_odd: bool = False) -> KnownRow:
        return KnownRow(values, values.get(self.owner) if self.owner else tenant, is_odd)

    def find(self, values: Mapping[str, object]) -> KnownRow | None:
        """In the database, for the rows that are known may be few, or gone."""
        return next(iter(self.read(self.session.matching(values))), None)

    def repeated(self, values: Mapping[str, object], pinned: Collection[str]) -> tuple[str, ...]:
        """The columns in which a new row would repeat another, and should not."""
        for names in self.distinct:
            is_meant = names not in self.stated_uniques and all(name in pinned or name == self.owner for name in names)
            key = {name: values.get(name) for name in names}
            if not is_meant and None not in key.values() and self.find(key):
                return names
        return ()

    def next_number(self) -> int:
        self._number += 1
        return self._number

    def next_moment(self) -> datetime:
        return _FIRST_DAY + timedelta(seconds=self.random.randrange(_SECONDS))

    def next_id(self, name: str, look_again: bool = False) -> int:
        """Past every id in use, and past those that its sequence has given and that were deleted."""
        counter = self.counters.get(name)
        step = counter.step if counter else 1
        if name not in self._next_ids or look_again:
            furthest, function = (max, "max") if step > 0 else (min, "min")
            taken = [row.values.get(name) for row in self.stored]
            if look_again or len(self.stored) == SAMPLE:
                query = f"SELECT {function}({self.session.quote(name)}) FROM {self.table.source}"
                taken.append(self.compute(query))
            following = [value + step for value in taken if isinstance(value, int)]
            self._next_ids[name] = furthest([self._next_ids.get(name, counter.next if counter else 1), *following])
        self._next_ids[name] += step
        return self._next_ids[name] - step

    def breaches(self) -> list[int]:
        """How many rows make each of the suite's checks false."""
        counts = []
        for check in self.checks:
            try:
                counts.append(self.session.value(f"SELECT COUNT(*) FROM {self.table.source} WHERE NOT ({check}\n)"))
            except DatabaseError as error:
                raise InputError(f"The generate check {check!r} cannot be run on {self.table.name}: {error}") from None
        return counts

    def compute(self, query: str) -> object:
        """None if it fails."""
        try:
            with self.session.transaction():
                return self.session.value(query)
        except DatabaseError as error:
            logger.debug("Cannot compute a value for %s: %s", self.table.name, error)
            return None

    def _is_numbered(self, column: Column) -> bool:
        if column.identity or column.name in self.counters:
            return True
        return column.kind.family == "integer" and (column.name,) in self.uniques


def _keeps_rows_apart(index: Index) -> bool:
    return index.unique or "exclusion" in index.options


def _kept(columns: Sequence[Column], row: Sequence[object]) -> Iterator[tuple[str, object]]:
    for column, value in zip(columns, row, strict=True):
        if not isinstance(value, str | bytes) or len(value) <= _LONGEST_KEPT:
            yield column.name, value

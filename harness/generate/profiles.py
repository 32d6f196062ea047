"""What is known of a whole database. A table is read when it is first needed."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from harness.engines import DatabaseError, Session
from harness.engines.counters import IdCounter
from harness.generate.links import ParentLink, TablesByName, declared_links, single_key
from harness.generate.rules import Guidance
from harness.generate.tables import SAMPLE, TableProfile
from harness.schema import Catalog, Column, Table

logger = logging.getLogger(__name__)

_FEWEST_TENANTS, _MOST_TENANTS = 2, 3
_SHORTEST_ID = 8  # characters; a shorter text may equal a key by chance


class Profiles:
    def __init__(
        self, session: Session, catalog: Catalog, guidance: Guidance, ledgers: Collection[str], seed: int
    ) -> None:
        self.session, self.catalog, self.guidance, self.ledgers, self.seed = session, catalog, guidance, ledgers, seed
        # The tables in which no parent is made, each with the reason.
        self.closed = dict.fromkeys(ledgers, "it is a migration tool's ledger")
        self._tables: dict[str, TableProfile] = {}
        self._links: dict[str, list[ParentLink]] = {}

    def of(self, name: str) -> TableProfile:
        if name not in self._tables:
            table = self.catalog.tables[name]
            counters = self._counters.get(name) or self._counters.get(table.partition_of or "", {})
            self._tables[name] = TableProfile(self.session, self.catalog, table, self.guidance, counters, self.seed)
        return self._tables[name]

    def links(self, name: str) -> list[ParentLink]:
        """Where two share a column, the one that binds more comes first."""
        if name not in self._links:
            table = self.catalog.tables[name]
            links = declared_links(self.catalog, table)
            links.sort(key=lambda link: (not table.not_null.issuperset(link.columns), -len(link.columns)))
            self._links[name] = [*links, *self._guesses(table, links)]
        return self._links[name]

    @cached_property
    def tenants(self) -> list[object]:
        """The store's own, and new ones if it has too few. None alone if no table has the tenant column."""
        owned = [table for table in self._open_tables if table.column(self.guidance.tenant_column or "")]
        places = [(self.of(table.name), owner) for table in owned if (owner := self.of(table.name).owner)]
        if not places:
            return [None]
        places.sort(key=lambda place: place[0].columns[place[1]].kind.length or 2**31)  # the narrowest first
        for profile, owner in list(places):
            for link in self.links(profile.table.name):
                if link.columns == (owner,) and link.target and not self.of(link.target).owner:
                    places.insert(0, (self.of(link.target), link.target_columns[0]))
        found = [row.values.get(name) for profile, name in places for row in profile.stored]
        tenants = list(dict.fromkeys(filter(None, found)))[:_MOST_TENANTS]
        profile, name = next((place for place in places if place[0].stored), places[0])
        for _ in range(10):
            if len(tenants) >= _FEWEST_TENANTS or name not in profile.columns:
                break
            tenant = self._new_tenant(profile, name)
            if tenant not in tenants:
                tenants.append(tenant)
        return tenants or [None]

    def _new_tenant(self, profile: TableProfile, name: str) -> object:
        if name in profile.numbered:
            return profile.next_id(name)
        return profile.columns[name].usual(profile.random, profile.next_number(), profile.next_moment())

    def _guesses(self, table: Table, declared: list[ParentLink]) -> Iterator[ParentLink]:
        profile = self.of(table.name)
        taken = {name for link in declared for name in link.columns if name != profile.owner or len(link.columns) == 1}
        for name, values in profile.columns.items():
            if name in taken or values.column.identity or name in profile.counters:
                continue
            stated = self.catalog.table(self.guidance.parents.get(f"{table.name}.{name}", ""))
            parent = stated or self._parent_by_values(profile, name) or self._parent_by_name(profile, values.column)
            key = parent and single_key(parent, self.guidance.tenant_column)
            if parent and key and (parent.name, key.name) != (table.name, name):
                yield ParentLink((name,), parent.name, (key.name,), is_guess=True)

    def _parent_by_values(self, profile: TableProfile, name: str) -> Table | None:
        if (name,) in profile.table.keys:
            return None
        column = profile.columns[name]
        if not column.stored and column.kind.family in ("text", "uuid") and name != profile.owner:
            return self._parents_by_column.get(name)
        ids = [value for value in column.stored if _may_be_id(value)]
        return next((self._tables_by_id[value] for value in ids if value in self._tables_by_id), None)

    def _parent_by_name(self, profile: TableProfile, column: Column) -> Table | None:
        parent = self._tables_by_name.parent_of(profile.table, column)
        key = parent and single_key(parent, self.guidance.tenant_column)
        if not (parent and key) or key.kind.family != column.kind.family:
            return None
        stored, rows = profile.columns[column.name].stored, self.of(parent.name).stored
        keys = [row.values.get(key.name) for row in rows]
        is_refuted = any(stored) and len(rows) < SAMPLE and not any(value in keys for value in stored)
        return None if is_refuted else parent

    @cached_property
    def _open_tables(self) -> list[Table]:
        return [table for table in self.catalog.stored_tables if table.name not in self.ledgers]

    @cached_property
    def _tables_by_name(self) -> TablesByName:
        return TablesByName(self._open_tables)

    @cached_property
    def _tables_by_id(self) -> dict[object, Table]:
        found: dict[object, Table] = {}
        for table in self._open_tables:
            key = single_key(table, self.guidance.tenant_column)
            if key and key.kind.family in ("text", "uuid") and key.name != self.guidance.tenant_column:
                for row in self.of(table.name).stored:
                    found.setdefault(row.values.get(key.name), table)
        return found

    @cached_property
    def _parents_by_column(self) -> dict[str, Table | None]:
        """Where `created_by` holds the ids of users in every table that has values, it does so in the others too."""
        found: dict[str, Table | None] = {}
        if not self._tables_by_id:
            return found
        for table in self._open_tables:
            for row in self.of(table.name).stored[:1]:
                for name, value in row.values.items():
                    if isinstance(value, str) and (name,) not in table.keys:
                        parent = self._tables_by_id.get(value) if _may_be_id(value) else None
                        tables_agree = found.get(name, parent) is parent
                        found[name] = parent if tables_agree else None
        return found

    @cached_property
    def _counters(self) -> dict[str, dict[str, IdCounter]]:
        found: dict[str, dict[str, IdCounter]] = defaultdict(dict)
        try:
            with self.session.transaction():
                for counter in self.session.engine.counters(self.session, self.catalog):
                    found[counter.table][counter.name] = counter
        except DatabaseError as error:
            logger.debug("New ids follow the rows alone, for the sequences cannot be read: %s", error)
        return found


def _may_be_id(value: object) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST_ID and " " not in value

"""One database, with the declarations, inventory and posture under which the platform meets it."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property

from harness.engines import Session
from harness.ownership.dialects import dialect_of
from harness.ownership.inventory import Fate, Inventory
from harness.ownership.naming import object_of
from harness.ownership.registry import Registry, TableSpec
from harness.ownership.terms import TENANT, now
from harness.schema import Catalog, Table

MOST_LISTED = 1000  # ids in a plan or a report; the counts are always whole


@dataclass
class Deployment:
    session: Session
    registry: Registry
    inventory: Inventory
    posture: str

    def __post_init__(self) -> None:
        self.dialect = dialect_of(self.session.engine)

    @property
    def walled(self) -> bool:
        return self.posture != "single"

    @cached_property
    def catalog(self) -> Catalog:
        return self.session.catalog()

    def alter(self, statements: Iterable[str]) -> None:
        for statement in statements:
            self.forget_catalog()
            self.session.execute(statement)

    def atomic_ddl(self) -> AbstractContextManager[None]:
        """A transaction, where the engine's DDL can be in one."""
        return self.session.transaction() if self.session.engine.transactional_ddl else nullcontext()

    def forget_catalog(self) -> None:
        vars(self).pop("catalog", None)

    def physical(self, name: str) -> list[Table]:
        """An object's table, or its shards."""
        return [
            table for table in self.catalog.base_tables if table.name.startswith(name) and object_of(table.name) == name
        ]

    def has(self, table: str, *columns: str) -> bool:
        found = self.catalog.table(table)
        return found is not None and all(map(found.column, columns))

    def spec_of(self, table: Table) -> TableSpec | None:
        declared = self.registry.tables.get(object_of(table.name))
        return declared and declared.named(table.name)

    def fates(self, *kinds: str) -> Iterator[tuple[Table, Fate]]:
        """By name. Only a `column-drop` or `mirror-deletion` table can have a fate without the tenant column."""
        for table in sorted(self.catalog.base_tables, key=lambda table: table.name):
            has_tenant = table.column(TENANT) is not None
            fate = self.inventory.fate_of(table.name, has_tenant=has_tenant)
            is_concerned = fate and (has_tenant or fate.fate in ("column-drop", "mirror-deletion"))
            if fate and is_concerned and (not kinds or fate.fate in kinds):
                yield table, fate

    def count(self, table: str, where: str = "1 = 1") -> int:
        return int(self.session.value(f"SELECT COUNT(*) FROM {self.session.quote(table)} WHERE {where}"))

    def ids(self, table: Table, where: str) -> list[str]:
        key = ["id"] if table.column("id") else next(iter(table.keys), [table.columns[0].name])
        names = self.session.names(key)
        rows = self.session.rows(
            f"SELECT {names} FROM {table.source} WHERE {where} ORDER BY {names} LIMIT {MOST_LISTED}"
        )
        return ["/".join(map(str, row)) for row in rows]

    def delete(self, table: str, where: str) -> int:
        return self.session.execute(f"DELETE FROM {self.session.quote(table)} WHERE {where}")

    def create(self, table: str, **values: object) -> str:
        """Insert a row with the platform's own columns filled, and return its id."""
        moment = self.dialect.time(now())
        row = {"id": secrets.token_urlsafe(12), "created_at": moment, "updated_at": moment, **values}
        self.session.insert(table, row)
        return str(row["id"])

"""The interface of a check, and all that a check may read."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from harness.checks.comparison.changes import Changes
from harness.checks.comparison.tables import compare
from harness.checks.snapshot import Snapshot
from harness.checks.tenancy import Tenancy
from harness.extensions import Extension
from harness.results import Coverage, Finding
from harness.schema import Catalog
from harness.schema.diff import Difference, diff
from harness.schema.renaming import renamed
from harness.suite.binding import bound
from harness.suite.intent import Intent


@dataclass(frozen=True)
class Evidence:
    """Its sessions are read-only. Each property is computed once, for all checks."""

    old: Snapshot
    new: Snapshot
    fresh: Snapshot | None
    intent: Intent
    finished: bool = True  # False after an expected refusal: the store must be whole, but need not be current
    hide_values: bool = False
    started: float = field(default_factory=time.time)  # the upgrade, in seconds since 1970

    def __post_init__(self) -> None:
        fresh = self.fresh.catalog if self.fresh else None
        object.__setattr__(self, "intent", bound(self.intent, self.old.catalog, self.new.catalog, fresh))

    @cached_property
    def changes(self) -> list[Changes]:
        """What became of each table's rows."""
        return compare(self.old, self.new, self.intent, self.hide_values, self.started)

    @cached_property
    def tenancy(self) -> Tenancy | None:
        """Where the suite gives each tenant a schema, on an engine that has schemas."""
        if self.intent.tenant_schemas is None or not self.new.session.engine.has_schemas:
            return None
        return Tenancy(self.intent.tenant_schemas, self.old, self.new, self.fresh, self.changes)

    @cached_property
    def expected(self) -> Catalog:
        """The old catalog, with the names that the suite declares."""
        if self.intent.rename:
            return renamed(self.old.catalog, self.intent.new_table, self.intent.new_column)
        return self.old.catalog

    @cached_property
    def differences(self) -> list[Difference]:
        """Of the upgraded schema from `expected`."""
        return diff(self.new.catalog, self.expected)

    @cached_property
    def reshaped(self) -> frozenset[str]:
        """The tables and other objects whose definition or name changed."""
        differences = self.differences
        if self.expected is not self.old.catalog:
            differences = diff(self.new.catalog, self.old.catalog)
        return frozenset(each.table or each.name for each in differences if each.what != "not-compared")

    @cached_property
    def rewritten(self) -> frozenset[str]:
        """The tables whose rows changed."""
        return frozenset(changes.table for changes in self.changes if changes.any or changes.in_ledger)

    @cached_property
    def changed_tables(self) -> list[Changes]:
        """The old store's that the upgrade changed in any way, ledgers aside."""
        differences = [each for each in self.differences if each.what != "not-compared"]
        # A partition's rows are its parent's, and a column changes with its enum or domain.
        reshaped = {self._holder_of_rows(each.table) for each in differences if each.table}
        types = {each.object for each in differences if each.what in ("enum-changed", "object-changed")}
        found = []
        for changes in self.changes:
            if changes.old is None or changes.is_ledger:
                continue
            is_retyped = bool(types) and any(column.type.removesuffix("[]") in types for column in changes.old.columns)
            if changes.any or is_retyped or changes.table in reshaped or changes.old.name != changes.table:
                found.append(changes)
        return found

    @property
    def ledgers(self) -> tuple[str, ...]:
        return tuple(sorted(changes.table for changes in self.changes if changes.is_ledger))

    @property
    def retyped(self) -> tuple[str, ...]:
        """The tables in which a column has another type."""
        changed = [each for each in self.differences if each.what in ("column-type", "type-name")]
        return tuple(sorted({each.table for each in changed if each.table}))

    def _holder_of_rows(self, name: str) -> str:
        table = self.new.catalog.table(name) or self.expected.table(name)
        if table is None:
            return name
        return self._holder_of_rows(table.partition_of) if table.partition_of else table.name

    @property
    def coverage(self) -> Coverage:
        return Coverage(len(self.changed_tables), sum(changes.rows > 0 for changes in self.changed_tables))


class Check(Extension, ABC):
    """It only reads."""

    @abstractmethod
    def run(self, evidence: Evidence, options: Any) -> Iterable[Finding]: ...

"""The interface of a check, and all that a check may read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.checks.comparison.tables import Changes, compare
from harness.checks.snapshot import Snapshot
from harness.extensions import Extension
from harness.results import Coverage, Finding
from harness.schema import Catalog
from harness.schema.diff import Difference, diff
from harness.schema.renaming import renamed
from harness.suite.declarations import Intent


@dataclass(frozen=True)
class Evidence:
    """Its sessions are read-only. Each property is computed once, for all checks."""

    old: Snapshot
    new: Snapshot
    fresh: Snapshot | None
    intent: Intent
    finished: bool = True  # False after an expected refusal: the store must be whole, but need not be current
    hide_values: bool = False

    @cached_property
    def changes(self) -> list[Changes]:
        """What became of each table's rows."""
        return compare(self.old, self.new, self.intent, self.hide_values)

    @cached_property
    def expected(self) -> Catalog:
        """The old catalog, with the names that the suite declares."""
        if self.finished and self.intent.rename:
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
        reshaped = {each.table for each in self.differences if each.what != "not-compared"}
        found = []
        for changes in self.changes:
            if changes.old is None or changes.is_ledger:
                continue
            if changes.any or changes.table in reshaped or changes.old.name != changes.table:
                found.append(changes)
        return found

    @property
    def coverage(self) -> Coverage:
        return Coverage(len(self.changed_tables), sum(changes.rows > 0 for changes in self.changed_tables))


class Check(Extension, ABC):
    """It only reads."""

    @abstractmethod
    def run(self, evidence: Evidence, options: Any) -> Iterable[Finding]: ...

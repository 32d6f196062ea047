"""Find in the old store what the upgraded one has, through the renames that the suite declares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.checks.snapshot import Snapshot
from harness.schema import ForeignKey, Table
from harness.suite.intent import Intent
from harness.suite.names import matches


@dataclass(frozen=True)
class Lineage:
    """Its methods take the upgraded store's names, and give None for what the old store lacks."""

    old: Snapshot
    new: Snapshot
    intent: Intent

    def old_table(self, name: str) -> Table | None:
        return self._old_tables.get(self.new.catalog.fold(name)) or self.old.catalog.table(name)

    def old_column(self, table: str, name: str) -> str | None:
        was = self.old_table(table)
        if was is None:
            return None
        for column in was.columns:
            if was.fold(self.intent.new_column(was.name, column.name)) == was.fold(name):
                return column.name
        unrenamed = was.column(name)  # as after a refusal
        return unrenamed.name if unrenamed else None

    def old_columns(self, table: str, names: Sequence[str]) -> tuple[str, ...] | None:
        found = tuple(was for name in names if (was := self.old_column(table, name)) is not None)
        return found if len(found) == len(names) else None

    def old_link(self, table: str, key: ForeignKey) -> ForeignKey | None:
        """The key in the old store's names, whether or not that store declares it."""
        target = self.old_table(key.target)
        columns, target_columns = self.old_columns(table, key.columns), self.old_columns(key.target, key.target_columns)
        if target and columns and target_columns:
            return replace(key, columns=columns, target=target.name, target_columns=target_columns)
        return None

    def lasting_columns(self, table: Table) -> dict[str, str]:
        """Each old name with its new one, for the columns that both stores have and that no rewrite frees."""
        was = self.old_table(table.name)
        if was is None:
            return {}
        rewritten = [name for rewrite in self.intent.rewrite if rewrite.covers(was.name) for name in rewrite.columns]
        lasting = {}
        for column in table.columns:
            name = self.old_column(table.name, column.name)
            if name is not None and not any(matches(was.fold(pattern), was.fold(name)) for pattern in rewritten):
                lasting[name] = column.name
        return lasting

    @cached_property
    def _old_tables(self) -> dict[str, Table]:
        fold = self.new.catalog.fold
        return {fold(self.intent.new_table(name)): table for name, table in self.old.catalog.tables.items()}

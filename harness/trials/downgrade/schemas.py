"""The old schema beside the new one, both under the new names, and the rows that both admit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from harness.checks.schema.widening import is_widened
from harness.generate import Guidance, Rule
from harness.generate.applying import check_problem, runnable
from harness.run.context import CellContext
from harness.schema import Catalog, CheckConstraint, Column, ForeignKey, Index, Table
from harness.schema.diff import diff
from harness.schema.renaming import renamed
from harness.trials.generating import closed_tables, guidance_of, open_tables

Constraint = Index | ForeignKey | CheckConstraint


class Schemas:
    def __init__(self, context: CellContext, suites_rules: Sequence[Rule]) -> None:
        self._context, self._suites_rules = context, suites_rules
        self.new = context.upgraded_catalog
        self.old = renamed(context.old_catalog, context.intent.new_table, context.intent.new_column)
        self.differences = diff(self.new, self.old)
        self.open_tables = open_tables(context, self.new)
        self.closed_tables = closed_tables(self.new, self.open_tables)

    @cached_property
    def gone(self) -> list[Column]:
        """The old columns that the upgraded store lacks."""
        found = []
        for table in self.old.tables.values():
            twin = self.new.table(table.name)
            found += [column for column in table.columns if not (twin and twin.column(column.name))]
        return found

    def columns_under(self, table: Table, constraint: Constraint) -> tuple[str, ...]:
        """Those that it reads and an INSERT can name. None at all if the table has lost one."""
        if isinstance(constraint, Index):
            names = [name for part in constraint.parts for name in sorted(part.expression.columns)]
        elif isinstance(constraint, ForeignKey):
            names = list(constraint.columns)
        else:
            names = sorted(constraint.expression.columns)
        columns = [column for name in dict.fromkeys(names) if (column := table.column(name)) and not column.generated]
        return tuple(column.name for column in columns) if len(columns) == len(set(names)) else ()

    def rules_for(self, table: Table, condition: str) -> list[Rule]:
        """A rule that holds rows to a condition of the old schema's, unless the new one cannot run it."""
        with self._context.upgraded.main.connect(read_only=True) as session:
            if check_problem(session, table, condition):
                return []
        return [Rule(table=[table.name], check=condition)]

    def catalog(self, without: Constraint | None = None) -> Catalog:
        """For the generator: the new one, with the old limits and keys. A row is then unusual only where pinned."""
        return replace(self.new, tables={name: self._narrowed(each, without) for name, each in self.new.tables.items()})

    def guidance(self, more: Sequence[Rule] = (), without: Constraint | None = None) -> Guidance:
        old_checks = [rule for check, rule in self._old_checks if check is not without]
        return guidance_of(self._context, [*self._runnable_rules, *old_checks, *more])

    @cached_property
    def _runnable_rules(self) -> list[Rule]:
        """Some of the suite's checks may be for the old store."""
        with self._context.upgraded.main.connect(read_only=True) as session:
            return runnable(session, self.new, self._suites_rules)[0]

    @cached_property
    def _old_checks(self) -> list[tuple[CheckConstraint, Rule]]:
        found = []
        for difference in self.differences:
            check, table = difference.things[1], self.new.table(difference.table or "")
            if table and difference.what in ("check-missing", "check-changed"):
                columns = self.columns_under(table, check)
                if columns and not any(self.is_rewritten(table.name, name) for name in columns):
                    found += [(check, rule) for rule in self.rules_for(table, check.expression.text)]
        return found

    def is_rewritten(self, table: str, column: str) -> bool:
        """By the upgrade: as declared, or by filling its NULLs."""
        return (table, column) in self._rewritten

    @cached_property
    def _rewritten(self) -> set[tuple[str, str]]:
        intent = self._context.intent
        places = [(table, name) for each in intent.rewrite for table in each.table for name in each.columns]
        findings = self._context.first_run.findings
        filled = {(found.table or "", found.object or "") for found in findings if found.code == "rows.filled"}
        return filled | {(intent.new_table(table), intent.new_column(table, name)) for table, name in places}

    def _narrowed(self, table: Table, without: Constraint | None) -> Table:
        was = self.old.table(table.name)
        if was is None or was == table:
            return table
        uniques = [each for each in was.indexes if each.unique and each not in table.indexes]
        keys = [each for each in was.foreign_keys if each is not without and self._could_stand(table, each)]
        return replace(
            table,
            columns=tuple(_narrowed_column(was.column(column.name), column) for column in table.columns),
            indexes=(*table.indexes, *(each for each in uniques if self.columns_under(table, each))),
            foreign_keys=(*table.foreign_keys, *keys),
        )

    def _could_stand(self, table: Table, key: ForeignKey) -> bool:
        target = self.new.table(key.target)
        is_replaced = any(each.columns == key.columns for each in table.foreign_keys)
        has_target = target is not None and all(map(target.column, key.target_columns))
        return has_target and not is_replaced and bool(self.columns_under(table, key))


def _narrowed_column(was: Column | None, now: Column) -> Column:
    if was is None:
        return now
    has_more_labels = bool(was.kind.labels) and (
        now.kind.family == "text" or set(was.kind.labels) < set(now.kind.labels)
    )
    kind = was.kind if has_more_labels or is_widened(was, now) else now.kind
    return replace(now, kind=kind, nullable=now.nullable and was.nullable)

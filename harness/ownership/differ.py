"""The platform's own drift list: the database against the registry."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.ownership import marker
from harness.ownership.deployment import Deployment
from harness.ownership.indexes import described, duplicates
from harness.ownership.naming import is_generated_style, legacy_names
from harness.ownership.registry import IndexSpec, TableSpec
from harness.ownership.terms import CEREMONY_COMMAND, TENANT, RefusalError
from harness.schema import Column, Table


@dataclass(frozen=True)
class RegistryDrift:
    table: str
    op: str
    category: str
    name: str
    message: str
    blocked: bool = False
    statements: tuple[str, ...] = field(default=(), repr=False)  # where they need no look at the table first


class Differ:
    def __init__(self, deployment: Deployment, *, equivalence: bool = True) -> None:
        self.deployment, self.dialect, self.equivalence = deployment, deployment.dialect, equivalence
        self.warnings: list[str] = []
        try:
            found = marker.read(deployment)
        except RefusalError as error:
            found = None
            self.warnings.append(f"{error} The store counts as not certified.")
        self.certified = found is not None and found.certified

    def pending(self) -> Iterator[dict[str, object]]:
        """Tables and columns that the next boot adds."""
        for name, spec in self.deployment.registry.tables.items():
            tables = self.deployment.physical(name)
            if not tables:
                yield {"table": name, "kind": "create_table"}
            for table in tables:
                if absent := [column.name for column in spec.columns if not table.column(column.name)]:
                    yield {"table": table.name, "kind": "add_columns", "columns": absent}

    def changes(self) -> list[RegistryDrift]:
        found: list[RegistryDrift] = []
        for table in self.deployment.catalog.base_tables:
            if spec := self.deployment.spec_of(table):
                found += self.changes_of(table, spec)
        return found

    def changes_of(self, table: Table, spec: TableSpec) -> Iterator[RegistryDrift]:
        for column in table.columns:
            yield from self._column(table, spec, column)
        accounted = {index.name for index in spec.indexes}
        for index in spec.indexes:
            if index.runtime or not all(map(table.column, index.columns)):
                continue
            if legacy := self._legacy(table, spec, index):
                accounted.add(legacy.name)
                yield legacy
            elif table.index(index.name):
                yield from self._redefined(table, index)
            else:
                yield self._absent(table, spec, index)
        for physical in table.indexes:
            if physical.name in accounted or physical.primary or not is_generated_style(physical.name, table.name):
                continue
            found = described(table, physical)
            if found and not found.where:
                message = f"The index {physical.name} is not declared. Drop it with --allow-destructive."
                yield RegistryDrift(table.name, "drop_index", "destructive", physical.name, message)

    def _column(self, table: Table, spec: TableSpec, column: Column) -> Iterator[RegistryDrift]:
        def change(op: str, category: str, problem: str, *statements: str) -> RegistryDrift:
            return RegistryDrift(
                table.name, op, category, column.name, f"{table.name}.{column.name} {problem}", False, statements
            )

        declared = spec.column(column.name)
        if declared is None:
            if not (column.generated and column.name.endswith("__hash")):
                yield change("drop_column", "destructive", "is not declared. Drop it with --allow-destructive.")
            return
        if column.name != TENANT and column.name not in spec.key and column.nullable != declared.nullable:
            if column.nullable:
                yield change("tighten_not_null", "destructive", "is declared NOT NULL, and is nullable.")
            else:
                yield change("relax_not_null", "needs_confirm", "is NOT NULL, and is not declared so.")
        length = _length(column) if self.dialect.enforces_lengths else None
        if length and declared.length and length != declared.length:
            problem = f"holds {length} characters, and {declared.length} are declared."
            statements = self.dialect.resize(table, column, declared.length)
            if length > declared.length:
                yield change("narrow_varchar", "destructive", problem, *statements)
            else:
                yield change("widen_varchar", "safe", problem, *statements)

    def _absent(self, table: Table, spec: TableSpec, index: IndexSpec) -> RegistryDrift:
        if index.unique and (found := duplicates(self.deployment.session, table.name, index)):
            message = f"The unique {index.name} cannot be created: {found}. Resolve them; no row is removed for you."
            return RegistryDrift(table.name, "create_index", "destructive", index.name, message, blocked=True)
        statements = tuple(self.dialect.create_index(spec, index, table))
        return RegistryDrift(
            table.name, "create_index", "safe", index.name, f"The index {index.name} is missing.", False, statements
        )

    def _legacy(self, table: Table, spec: TableSpec, index: IndexSpec) -> RegistryDrift | None:
        own = [column for column in index.columns if column != TENANT]
        declared = {each.name for each in spec.indexes}
        if not index.scoped or len(own) != 1:
            return None
        for name in legacy_names(table.name, own[0]):
            old = table.index(name)
            if old is None or name in declared or not old.unique:
                continue
            found = described(table, old)
            if found and found.columns == tuple(own):
                creating = [] if table.index(index.name) else self.dialect.create_index(spec, index, table)
                statements = (*creating, *self.dialect.drop_index(table, old))
                message = f"The unique {name} spans all organizations. {index.name} replaces it."
                return RegistryDrift(table.name, "replace_unique_index", "safe", name, message, False, statements)
        return None

    def _redefined(self, table: Table, index: IndexSpec) -> Iterator[RegistryDrift]:
        physical = table.index(index.name)
        found = physical and described(table, physical)
        if not found or found.where or index.where or _shape(found) == _shape(index):
            return
        problem = f"The index {index.name} is on {_spell(found)}, and {_spell(index)} is declared."
        if _shape(found.with_tenant(None)) != _shape(index.with_tenant(None)):
            advice = "Recreate it with --allow-destructive." if index.unique else "Recreating it needs confirmation."
        elif not self.equivalence:
            advice = "The equivalence of the two forms is switched off."
        elif self.certified or table.fold(TENANT) in table.not_null:
            return
        else:
            advice = (
                f"The store is not certified, so NULL rows may rely on that form. Run `{CEREMONY_COMMAND}`. "
                "Do not use --allow-destructive for this: it would let those rows repeat."
            )
        category = "destructive" if index.unique else "needs_confirm"
        yield RegistryDrift(table.name, "recreate_index", category, index.name, f"{problem} {advice}")


def _shape(index: IndexSpec) -> tuple[bool, list[tuple[str, bool]]]:
    """The literal's value does not count."""
    return index.unique, [(part.column, part.fallback is not None) for part in index.parts]


def _spell(index: IndexSpec) -> str:
    parts = (part.column if part.fallback is None else f"COALESCE({part.column})" for part in index.parts)
    key = f"({', '.join(parts)})"
    return f"UNIQUE {key}" if index.unique else key


def _length(column: Column) -> int | None:
    """Of a plain varchar."""
    if column.kind.name == "varchar" and not column.kind.domain:
        return column.kind.length
    return None

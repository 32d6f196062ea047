"""Tables and the other objects of a catalog."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from harness.schema.expressions import Expression
from harness.schema.limits import check_size
from harness.schema.names import Fold, fold_ascii, keep_case
from harness.schema.types import ColumnType

Attributes = Mapping[str, str | Expression]


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # what the engine enforces: on SQLite, the affinity
    declared_type: str
    nullable: bool
    default: Expression | None = None
    collation: str | None = None
    generated: Expression | None = None
    identity: str | None = None
    options: Attributes = field(default_factory=dict)
    kind: ColumnType = field(default_factory=ColumnType)


@dataclass(frozen=True)
class KeyPart:
    expression: Expression
    modifiers: tuple[str, ...] = ()  # order, prefix, collation, operator class; only what is not the default

    def __str__(self) -> str:
        return " ".join((self.expression.text, *self.modifiers))


@dataclass(frozen=True)
class Index:
    name: str
    parts: tuple[KeyPart, ...]
    unique: bool = False
    primary: bool = False
    predicate: Expression | None = None
    valid: bool = True
    constraint: bool = False  # it came with a constraint, and goes with it
    generated_name: bool = False
    options: Attributes = field(default_factory=dict)
    definition: str = ""  # as the engine spells it

    @cached_property
    def columns(self) -> tuple[str, ...] | None:
        """The key, when it is bare columns alone."""
        names = tuple(name for part in self.parts if (name := part.expression.column) is not None)
        return names if len(names) == len(self.parts) else None


@dataclass(frozen=True)
class ForeignKey:
    name: str
    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]
    options: Attributes = field(default_factory=dict)
    period: bool = False  # its last column is a range that the parent's rows must cover, not equal


@dataclass(frozen=True)
class CheckConstraint:
    name: str
    expression: Expression
    options: Attributes = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    name: str  # qualified only outside the default schema
    source: str  # what a FROM clause says to read just this table
    columns: tuple[Column, ...]
    indexes: tuple[Index, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    checks: tuple[CheckConstraint, ...] = ()
    options: Attributes = field(default_factory=dict)
    partition_of: str | None = None
    fold: Fold = field(default=keep_case, repr=False)  # how the engine matches the name of a column

    @property
    def schema(self) -> str:
        """Empty for the default one."""
        return self.name.rpartition(".")[0]

    @property
    def bare_name(self) -> str:
        """Without its schema."""
        return self.name.rpartition(".")[2]

    def column(self, name: str) -> Column | None:
        return self._columns.get(self.fold(name))

    def index(self, name: str) -> Index | None:
        return next((index for index in self.indexes if index.name == name), None)

    def expressions(self) -> Iterator[tuple[str, str, Expression]]:
        """Each with the kind and the name of what it belongs to."""
        for column in self.columns:
            if expression := column.default or column.generated:
                yield "column", column.name, expression
        for index in self.indexes:
            for part in index.parts:
                yield "index", index.name, part.expression
            if index.predicate:
                yield "index", index.name, index.predicate
        for number, check in enumerate(self.checks, 1):
            yield "check", check.name or f"number {number}", check.expression

    @cached_property
    def not_null(self) -> frozenset[str]:
        return frozenset(self.fold(column.name) for column in self.columns if not column.nullable)

    @cached_property
    def keys(self) -> tuple[tuple[str, ...], ...]:
        """The sets of columns that tell rows apart, the primary key first."""
        found = []
        for index in sorted(self.indexes, key=lambda index: not index.primary):
            if not (index.unique and index.valid and index.predicate is None and (names := index.columns)):
                continue
            if index.primary or self.not_null.issuperset(map(self.fold, names)):
                found.append(tuple(column.name for name in names if (column := self.column(name))))
        return tuple(found)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {self.fold(column.name): column for column in self.columns}


@dataclass(frozen=True)
class Definition:
    """A view, trigger, routine, enum, sequence, policy or any other object that is not a table."""

    kind: str
    name: str
    attributes: Attributes
    table: str | None = None  # the owning table
    source: str | None = None  # for a view or a sequence, what a FROM clause says
    compared: bool = True

    @property
    def schema(self) -> str:
        """Empty for the default one."""
        return (self.table or self.name.partition("(")[0]).rpartition(".")[0]

    @cached_property
    def likeness(self) -> str:
        """It is the same for the copies of one object that several schemas have."""
        text = " ".join(map(str, [self.kind, self.table, self.name, *self.attributes.values()]))
        return re.sub(rf'"?(?<!\w){re.escape(self.schema)}(?!\w)"?', "", text) if self.schema else text


@dataclass(frozen=True)
class Grant:
    """One right of one role. An owner starts with every right, so only those that it lacks are listed."""

    kind: str  # "table", "default privileges", or the kind of a definition
    on: str
    column: str | None
    role: str
    privilege: str
    by_default: bool = False  # every new object of this kind has it
    revoked: bool = False  # the role is the owner, and lacks this right


@dataclass(frozen=True)
class Catalog:
    tables: Mapping[str, Table]
    definitions: tuple[Definition, ...] = ()
    case_blind: bool = False  # to the case of ASCII letters, in the names of tables and definitions
    large_objects: Table | None = None  # where there are any: rows to compare, and no part of the schema
    grants: tuple[Grant, ...] = ()

    def __post_init__(self) -> None:
        for table in self.tables.values():
            for kind, name, expression in table.expressions():
                check_size(expression.text, f"The {kind} {name} of the table {table.name}")
        for definition in self.definitions:
            for value in definition.attributes.values():
                if isinstance(value, Expression):
                    check_size(value.text, f"The {definition.kind} {definition.name}")

    def fold(self, name: str) -> str:
        return fold_ascii(name) if self.case_blind else name

    def table(self, name: str) -> Table | None:
        return self._tables.get(self.fold(name))

    @property
    def stored_tables(self) -> list[Table]:
        """The tables that hold each row once: a partition's rows are its parent's."""
        return [table for table in self.tables.values() if table.partition_of is None]

    @property
    def base_tables(self) -> list[Table]:
        """All that has rows to compare."""
        return [*self.stored_tables, self.large_objects] if self.large_objects else self.stored_tables

    def of_kind(self, kind: str) -> list[Definition]:
        return list(self._by_kind.get(kind, ()))

    def definition(self, kind: str, name: str) -> Definition | None:
        """For a kind whose names are unique, as those of views, routines and sequences are."""
        return self._by_name.get((kind, self.fold(name)))

    def namesakes(self, bare_name: str) -> list[Table]:
        """The tables of every schema that have this name, which is folded as in an expression."""
        return list(self._tables_by_bare_name.get(bare_name, ()))

    def distinct(self, kind: str) -> list[Definition]:
        """Of the copies that several schemas have of one object, only the first."""
        return list(self._distinct_by_kind.get(kind, ()))

    def attached_to(self, table: str, *kinds: str) -> list[Definition]:
        """Its triggers, rules, policies or sequences, in the order of `kinds`."""
        return [each for kind in kinds for each in self._by_table.get((self.fold(table), kind), ())]

    def keys_to(self, table: str) -> list[tuple[Table, ForeignKey]]:
        """The foreign keys that point at it, each with its own table."""
        return list(self._keys_by_target.get(self.fold(table), ()))

    @cached_property
    def _keys_by_target(self) -> dict[str, list[tuple[Table, ForeignKey]]]:
        found: dict[str, list[tuple[Table, ForeignKey]]] = {}
        for table in self.tables.values():
            for key in table.foreign_keys:
                found.setdefault(self.fold(key.target), []).append((table, key))
        return found

    @cached_property
    def _by_kind(self) -> dict[str, list[Definition]]:
        found: dict[str, list[Definition]] = {}
        for definition in self.definitions:
            found.setdefault(definition.kind, []).append(definition)
        return found

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Definition]:
        return {(each.kind, self.fold(each.name)): each for each in self.definitions}

    @cached_property
    def _tables_by_bare_name(self) -> dict[str, list[Table]]:
        found: dict[str, list[Table]] = {}
        for table in self.tables.values():
            found.setdefault(table.fold(table.bare_name), []).append(table)
        return found

    @cached_property
    def _distinct_by_kind(self) -> dict[str, list[Definition]]:
        found: dict[str, dict[str, Definition]] = {}
        for definition in self.definitions:
            found.setdefault(definition.kind, {}).setdefault(definition.likeness, definition)
        return {kind: list(first.values()) for kind, first in found.items()}

    @cached_property
    def _by_table(self) -> dict[tuple[str, str], list[Definition]]:
        found: dict[tuple[str, str], list[Definition]] = {}
        for definition in self.definitions:
            if definition.table:
                found.setdefault((self.fold(definition.table), definition.kind), []).append(definition)
        return found

    @cached_property
    def _tables(self) -> dict[str, Table]:
        found = {self.fold(name): table for name, table in self.tables.items()}
        if self.large_objects:
            found[self.large_objects.name] = self.large_objects
        return found

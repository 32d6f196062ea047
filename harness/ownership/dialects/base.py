"""The DDL writer. Methods that return statements need no database, so a port can use them too."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from harness.engines import Engine, Session
from harness.ownership.registry import CLOCKS, ColumnSpec, IndexSpec, Part, TableSpec
from harness.ownership.terms import TENANT
from harness.schema import Column, Index, Table

BUSY_SECONDS = 3


class Dialect(ABC):
    types: ClassVar[Mapping[str, str]] = {}  # for the kinds that it does not spell as we do
    current_time = "CURRENT_TIMESTAMP"
    enforces_lengths = True
    can_tighten = True
    temporary = "TEMPORARY TABLE"
    preamble: Sequence[str] = ()  # what its statements take for granted
    dump_preamble = ""
    character_set: ClassVar[Mapping[str, str]] = {}  # of a ported store

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.quote, self.literal = engine.quote, engine.literal

    @abstractmethod
    def take_turn(self, session: Session, seconds: int) -> bool:
        """Wait to be the only boot or ceremony on the database, for as long as the session lasts."""

    @abstractmethod
    def is_busy(self, session: Session, tables: Sequence[Table]) -> bool:
        """Whether another session is in a transaction on one of the tables."""

    @abstractmethod
    def set_nullable(self, session: Session, table: Table, column: Column, *, nullable: bool) -> None: ...

    def set_not_null(self, session: Session, table: Table, spec: TableSpec) -> None:
        """Of the tenant column."""
        column = table.column(TENANT)
        assert column
        self.set_nullable(session, table, column, nullable=False)

    def time(self, iso: str) -> str:
        """A time in UTC, as this engine takes it."""
        return iso

    def type_of(self, table: TableSpec, column: ColumnSpec) -> str:
        return f"varchar({column.length})" if column.kind == "varchar" else self.types.get(column.kind, column.kind)

    def default_of(self, column: ColumnSpec) -> str:
        return self.current_time if column.default in CLOCKS else self.literal(column.default)

    def column(self, table: TableSpec, column: ColumnSpec) -> str:
        not_null = "" if column.nullable else " NOT NULL"
        default = "" if column.default is None else f" DEFAULT {self.default_of(column)}"
        return f"{self.quote(column.name)} {self.type_of(table, column)}{not_null}{default}"

    def part(self, part: Part) -> str:
        name = self.quote(part.column)
        return name if part.fallback is None else f"COALESCE({name}, {self.literal(part.fallback)})"

    def create_table(self, table: TableSpec) -> list[str]:
        statements = [self._create_table(table)]
        for index in table.indexes:
            statements += self.create_index(table, index, None)
        return statements

    def add_columns(self, table: TableSpec, columns: Sequence[ColumnSpec]) -> list[str]:
        return self._alter(table.name, [f"ADD COLUMN {self.column(table, column)}" for column in columns])

    def create_index(self, table: TableSpec, index: IndexSpec, physical: Table | None) -> list[str]:
        key, where = ", ".join(map(self.part, index.parts)), f" WHERE {index.where}" if index.where else ""
        kind = "UNIQUE INDEX" if index.unique else "INDEX"
        return [f"CREATE {kind} {self.quote(index.name)} ON {self.quote(table.name)} ({key}){where}"]

    def drop_index(self, table: Table, index: Index) -> list[str]:
        return [f"DROP INDEX {self.quote(index.name)}"]

    def replace_index(self, physical: Table, old: Index, table: TableSpec, new: IndexSpec) -> list[str]:
        return [*self.drop_index(physical, old), *self.create_index(table, new, physical)]

    def drop_column(self, table: Table, column: str, indexes: Sequence[Index]) -> list[str]:
        """`indexes` mention it, and go first: one engine would refuse, and another would narrow them."""
        statements = []
        for index in indexes:
            statements += self.drop_index(table, index)
        return statements + self._alter(table.name, [f"DROP COLUMN {self.quote(column)}"])

    def resize(self, table: Table, column: Column, length: int) -> list[str]:
        return self._alter(table.name, [f"ALTER COLUMN {self.quote(column.name)} TYPE varchar({length})"])

    def copy_owners(self, table: str, staged: str) -> str:
        """From a table of `id` and `owner`."""
        return f"UPDATE {table} AS t SET {TENANT} = s.owner FROM {staged} s WHERE s.id = t.id AND t.{TENANT} IS NULL"

    def drop_temporary(self, name: str) -> str:
        return f"DROP TABLE {name}"

    def _create_table(self, table: TableSpec, more: Sequence[str] = (), options: str = "") -> str:
        key = [f"PRIMARY KEY ({', '.join(map(self.quote, table.key))})"] if table.key else []
        lines = [*(self.column(table, column) for column in table.columns), *key, *more]
        return f"CREATE TABLE {self.quote(table.name)} ({', '.join(lines)}){options}"

    def _alter(self, table: str, clauses: Sequence[str]) -> list[str]:
        return [f"ALTER TABLE {self.quote(table)} {', '.join(clauses)}"] if clauses else []

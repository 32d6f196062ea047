"""What generating rows asks of an engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from harness.schema import Catalog, Column, Table
from harness.schema.types import ColumnType

if TYPE_CHECKING:
    from harness.engines.driver import Driver
    from harness.engines.session import Session

CLOCK = "2025-01-01 00:00:00"  # what a trigger that reads the clock is made to have written, in UTC

_LONGEST_SPELT_OUT = 60  # characters of a text that is only there to be long


class Filling:
    refusal_aborts = False  # a refused statement spoils the transaction that it is in

    def prepare(self, session: Session) -> None:
        """Have the session enforce every constraint. It is called again after a refusal."""

    def prepare_scratch(self, session: Session, seed: int) -> None:
        """For a copy that is filled through this session alone: be quick, and repeatable as far as a setting can."""

    def act_for(self, session: Session, catalog: Catalog, table: Table, tenant: object) -> None:
        """Tell the table's row security whose row is about to be written."""

    def takes_rows(self, table: Table) -> bool:
        """False for a table that only shows or indexes the rows of another."""
        return True

    def readable(self, engine: Driver, column: Column) -> str:
        """What to select for a value that `literal` can write back."""
        return engine.exactly(column)

    def other_values(self, kind: ColumnType, number: int) -> list[object]:
        """Values to try for a type that is the engine's own, the likeliest first. Each number gives its own."""
        return [str(number), number]

    def bits(self, number: int, length: int) -> object:
        """The value for a column of that many bits."""
        return number

    def partitioning(self, catalog: Catalog, table: Table) -> tuple[str, str]:
        """The SQL that says by what the table is partitioned, and that of the bounds. Both are empty if it is not."""
        return "", ""

    def insert(self, engine: Driver, table: Table, values: Mapping[str, object]) -> str:
        if not values:
            return f"INSERT INTO {table.source} DEFAULT VALUES"
        return f"INSERT INTO {table.source} {self.columns_and_values(engine, values)}"

    def columns_and_values(self, engine: Driver, values: Mapping[str, object], between: str = "") -> str:
        literals = ", ".join(self._spelt(engine, value) for value in values.values())
        return f"({_names(engine, tuple(values))}) {between}VALUES ({literals})"

    def repeated(self, literal: str, times: int) -> str:
        return f"repeat({literal}, {times})"

    def _spelt(self, engine: Driver, value: object) -> str:
        if isinstance(value, str) and len(value) > _LONGEST_SPELT_OUT and not value.strip("x"):
            return self.repeated("'x'", len(value))
        return engine.literal(value)

    def together(self, inserts: Sequence[str]) -> list[str]:
        """Statements that insert rows which refer to one another in a cycle."""
        return list(inserts)

    def advance(self, engine: Driver, table: Table, column: Column, value: object) -> str | None:
        """A statement that moves the column's sequence past this id, where an INSERT does not."""
        return None

    @contextmanager
    def without_triggers(self, session: Session, catalog: Catalog) -> Iterator[None]:
        yield


@lru_cache(maxsize=4096)
def _names(engine: Driver, columns: tuple[str, ...]) -> str:
    return ", ".join(map(engine.quote, columns))

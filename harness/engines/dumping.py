"""What an engine needs to write a dump: a snapshot of the database, and the masks to apply on the way out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness.engines.host import Charset
from harness.engines.session import Json, Row, Session
from harness.schema import Catalog, Column, Definition, Table

Programs = Callable[[str, int], Path]  # finds a client program of the engine's, of that major version or a later one

LOCK_SECONDS = 30


class RowText(str):
    """A piece of a dump that holds only rows, of a table whose values can be read once the dump is restored."""


@dataclass(frozen=True)
class Masks:
    columns: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by table
    stand_in: Callable[[object], object] = lambda value: value

    def positions(self, table: Table, columns: Sequence[Column]) -> list[int]:
        return [position for position, column in enumerate(columns) if column.name in self.columns.get(table.name, ())]

    def replacement(self, column: Column, value: object) -> object:
        """The stand-in, spelled as the column's type needs it."""
        if not value:
            return value
        if column.kind.family == "json" and column.kind.enforced and type(value) is str:  # MariaDB sends plain text
            return self.stand_in(Json(value))
        if column.kind.name == "tsvector":
            return f"'{self.stand_in(value)}'"
        if column.kind.family == "array":
            return value if value == "{}" else f"{{{self.stand_in(value)}}}"
        return self.stand_in(value)

    def applied(self, table: Table, columns: Sequence[Column], rows: Iterable[Row]) -> Iterator[Row]:
        masked = self.positions(table, columns)
        for row in rows:
            values = list(row)
            for position in masked:
                values[position] = self.replacement(columns[position], row[position])
            yield tuple(values)


class Dumper(ABC):
    """Its session sees one snapshot for as long as it lasts."""

    def __init__(self, session: Session, unsteady: Sequence[str] = ()) -> None:
        self.session = session
        self.unsteady = unsteady  # tables whose storage engine has no snapshots

    @cached_property
    def catalog(self) -> Catalog:
        return self.session.catalog()

    def tables_with_rows(self) -> Sequence[Table]:
        """Less those that only show another table's."""
        return self.catalog.base_tables

    @abstractmethod
    def charset(self) -> Charset: ...

    @abstractmethod
    def text(self, masks: Masks) -> Iterator[str]:
        """The same for the same content: a row to a line, in key order, and nothing of when or where it was made."""

    def warnings(self, masks: Masks) -> Iterator[str]:
        """What the dump may lack or give away, though no comparison or search could show it."""
        yield from ()

    def not_restorable(self, restored: Session) -> Iterator[tuple[Definition, str]]:
        """What is in the dump, but was skipped on the server that it was restored on, each with the reason."""
        yield from ()

    def written_columns(self, table: Table) -> list[str]:
        """The names under which a restored table shows all that the dump holds of its rows."""
        return [column.name for column in stored_columns(table)]

    def searchable(self, statements: str) -> str:
        """Statements of the dump, less the dump tool's own comments, and with any value written in parts made whole."""
        return statements

    def restarted_counters(self, masks: Masks) -> set[tuple[str, str]]:
        """The columns whose next id follows the stand-ins, since the real one would give away the last real id."""
        restarted: set[tuple[str, str]] = set()
        for table, names in masks.columns.items():
            restarted.update((table, name) for name in names)
        return restarted

    def key_order(self, table: Table) -> str:
        return f" ORDER BY {self.session.names(table.keys[0])}" if table.keys else ""


def stored_columns(table: Table) -> list[Column]:
    return [column for column in table.columns if not column.generated]

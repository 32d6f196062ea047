"""What generating rows asks of MySQL."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from harness.engines.filling import CLOCK, Filling
from harness.schema import Catalog, Column, Table
from harness.schema.types import ColumnType

if TYPE_CHECKING:
    from harness.engines.driver import Driver
    from harness.engines.session import Session

_KEYS_OFF, _KEYS_ON = "SET foreign_key_checks = 0", "SET foreign_key_checks = 1"
_REFERENCE_SYSTEMS = (0, 4326, 3857)


class MysqlFilling(Filling):
    def prepare(self, session: Session) -> None:
        session.execute(_KEYS_ON)

    def prepare_scratch(self, session: Session, seed: int) -> None:
        session.execute(f"SET timestamp = UNIX_TIMESTAMP('{CLOCK}')")

    def readable(self, engine: Driver, column: Column) -> str:
        if column.kind.family in ("date", "time", "timestamp"):
            return f"CAST({engine.quote(column.name)} AS CHAR)"
        return engine.exactly(column)

    def other_values(self, kind: ColumnType, number: int) -> list[object]:
        if kind.name.startswith("vector"):
            return [struct.pack("<f", number)]
        shape = _shape(kind.name, number % 80)
        return [struct.pack("<I", system) + shape for system in _REFERENCE_SYSTEMS]

    def partitioning(self, catalog: Catalog, table: Table) -> tuple[str, str]:
        partitions = str(table.options.get("partitions", ""))
        return partitions, partitions

    def insert(self, engine: Driver, table: Table, values: Mapping[str, object]) -> str:
        return f"INSERT INTO {table.source} {self.columns_and_values(engine, values)}"

    def together(self, inserts: Sequence[str]) -> list[str]:
        """MySQL cannot defer a key. The last row's keys are checked, and the generator looks up those of the others."""
        return [_KEYS_OFF, *inserts[:-1], _KEYS_ON, inserts[-1]]


def _shape(name: str, at: int) -> bytes:
    """A geometry as well-known binary."""
    corners = struct.pack("<I8d", 4, at, at, at + 1, at, at, at + 1, at, at)
    simple = {
        "point": struct.pack("<BI2d", 1, 1, at, at),
        "linestring": struct.pack("<BI", 1, 2) + corners,
        "polygon": struct.pack("<BII", 1, 3, 1) + corners,
    }
    collections = {"multipoint": 4, "multilinestring": 5, "multipolygon": 6, "geomcollection": 7}
    name = name.replace("geometrycollection", "geomcollection")  # MariaDB spells it out
    shape = simple.get(name.removeprefix("multi"), simple["point"])
    if name in collections:
        return struct.pack("<BII", 1, collections[name], 1) + shape
    return shape

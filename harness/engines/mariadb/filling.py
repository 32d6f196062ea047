"""What generating rows asks of MariaDB."""

from __future__ import annotations

from ipaddress import IPv4Address, IPv6Address
from typing import TYPE_CHECKING

from harness.engines.mariadb.sequences import drawn_on
from harness.engines.mysql.filling import MysqlFilling
from harness.schema import Column, Table
from harness.schema.types import ColumnType

if TYPE_CHECKING:
    from harness.engines.driver import Driver

_FIRST_ADDRESSES: dict[str, IPv4Address | IPv6Address] = {
    "inet4": IPv4Address("192.0.2.0"),
    "inet6": IPv6Address("2001:db8::"),
}


class MariadbFilling(MysqlFilling):
    def other_values(self, kind: ColumnType, number: int) -> list[object]:
        if kind.name in _FIRST_ADDRESSES:
            return [str(_FIRST_ADDRESSES[kind.name] + number)]
        return super().other_values(kind, number)

    def advance(self, engine: Driver, table: Table, column: Column, value: object) -> str | None:
        """SETVAL never sets a sequence back."""
        sequence = drawn_on(column)
        return f"DO SETVAL({sequence}, {value})" if sequence and isinstance(value, int) else None

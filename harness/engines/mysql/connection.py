"""PyMySQL's connection, taught to read MySQL 9's vectors."""

from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.converters import conversions
from pymysql.protocol import FieldDescriptorPacket, MysqlPacket

from harness.engines.session import Json

_VECTOR = 242


class MysqlConnection(pymysql.connections.Connection):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments, conv={**conversions, FIELD_TYPE.JSON: Json})

    def _read_packet(self, packet_type: type[MysqlPacket] = MysqlPacket) -> Any:
        """PyMySQL decodes a type that it does not know as ASCII, and its only list of binary types is global."""
        packet = super()._read_packet(packet_type)  # type: ignore[no-untyped-call]
        if packet_type is FieldDescriptorPacket and packet.type_code == _VECTOR:
            packet.type_code = FIELD_TYPE.BLOB
        return packet

"""Read a query's rows through COPY: the fastest stream, and no value is beyond it."""

import re
import select
import struct
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from uuid import UUID

from harness.engines.session import Json, Row, Session
from harness.engines.typed_values import Array, Decoder, Duration, Money, NetworkAddress, Range, Real

_ESCAPE = re.compile(r"\\(.)", re.S)
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def _real(text: str) -> Real:
    """The number that is stored, not the shortest one that rounds to it."""
    return Real(struct.unpack("f", struct.pack("f", float(text)))[0])


def _unpadded(text: str) -> str:
    return text.rstrip(" ")


_DECODERS: dict[int, Decoder] = {
    16: "t".__eq__,
    17: lambda text: bytes.fromhex(text[2:]),
    20: int,
    21: int,
    23: int,
    114: Json,
    650: NetworkAddress,
    700: _real,
    701: float,
    790: Money,
    829: NetworkAddress,
    869: NetworkAddress,
    1042: _unpadded,
    1082: date.fromisoformat,
    1083: Duration,
    1114: datetime.fromisoformat,
    1184: datetime.fromisoformat,
    1186: Duration,
    1266: Duration,
    1700: Decimal,
    2950: UUID,
    3802: Json,
}
# The types of arrays and of ranges, each with the type of its parts.
_ARRAYS = {
    **{199: 114, 651: 650, 791: 790, 1000: 16, 1005: 21, 1007: 23, 1009: 25, 1014: 1042, 1015: 1043, 1016: 20},
    **{1021: 700, 1022: 701, 1040: 829, 1041: 869, 1115: 1114, 1182: 1082, 1183: 1083, 1185: 1184, 1187: 1186},
    **{1231: 1700, 1270: 1266, 2951: 2950, 3807: 3802},
}
_RANGES = {3904: 23, 3906: 1700, 3908: 1114, 3910: 1184, 3912: 1082, 3926: 20}
_DECODERS |= {array: partial(Array.of, _DECODERS.get(part, str)) for array, part in _ARRAYS.items()}
_DECODERS |= {kind: partial(Range.of, _DECODERS[part]) for kind, part in _RANGES.items()}

# Between any two of these, a value whose text stays the same is the same.
_SPELT_ALIKE = (int, Decimal, str, UUID)


class Copy:
    def __init__(self, session: Session, query: str) -> None:
        self.session = session
        self.query = query.strip().rstrip(";")
        with session.engine.translating_errors():
            described = session.connection.execute(f"SELECT * FROM ({self.query}\n) q LIMIT 0")
        self.decoders = [_DECODERS.get(column.type_code, str) for column in described.description]

    def lines(self) -> Generator[bytes]:
        """From libpq itself: psycopg's loop takes longer over a row than the server does."""
        connection, engine = self.session.connection, self.session.engine
        wire, ready = connection.pgconn, select.poll()
        with engine.translating_errors(), connection.cursor().copy(f"COPY ({self.query}\n) TO STDOUT"):
            ready.register(wire.socket, select.POLLIN)
            while (row := wire.get_copy_data(1))[0] >= 0:
                if row[0]:
                    yield row[1].tobytes()
                else:
                    ready.poll()
                    wire.consume_input()
            for result in list(iter(wire.get_result, None)):
                if result.status != engine.dbapi.pq.ExecStatus.COMMAND_OK:
                    raise engine.dbapi.errors.error_from_result(result)

    def decode(self, line: bytes) -> Row:
        fields = line[:-1].decode(errors="surrogateescape").split("\t")
        return tuple(map(_decode, self.decoders, fields))

    def columns_of(self, lines: Iterable[bytes]) -> dict[int, list[bytes]]:
        """Their fields, not yet decoded."""
        fields, width = b"".join(lines)[:-1].replace(b"\n", b"\t").split(b"\t"), len(self.decoders)
        return {position: fields[position::width] for position in range(width)}

    def decode_columns(self, columns: Mapping[int, list[bytes]], positions: Iterable[int]) -> dict[int, list[object]]:
        return {position: _decode_all(self.decoders[position], columns[position]) for position in positions}

    def read_otherwise(self, other: "Copy") -> list[int]:
        """The positions at which one text may be different values to the two."""
        return [
            position
            for position, (ours, theirs) in enumerate(zip(self.decoders, other.decoders, strict=True))
            if ours != theirs and not (ours in _SPELT_ALIKE and theirs in _SPELT_ALIKE)
        ]


def _decode_all(decoder: Decoder, fields: list[bytes]) -> list[object]:
    text = b"\t".join(fields).decode(errors="surrogateescape")
    if "\\" not in text:
        with suppress(ValueError):  # `_decode` knows what to do with such a value
            return list(map(decoder, text.split("\t")))
    return [_decode(decoder, field) for field in text.split("\t")]


def _decode(decoder: Decoder, field: str) -> object:
    if "\\" in field:
        if field == "\\N":
            return None
        field = _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), field)
    try:
        return decoder(field)
    except ValueError:  # 'infinity', and years that Python lacks
        return field

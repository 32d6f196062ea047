"""A column's type as a kind with its limits. Each engine's catalog parses it, so nothing else need read type text."""

from dataclasses import dataclass
from typing import Literal

Family = Literal[
    "integer",
    "decimal",
    "float",
    "text",
    "bytes",
    "boolean",
    "date",
    "time",
    "timestamp",
    "interval",
    "uuid",
    "json",
    "enum",
    "set",
    "bit",
    "array",
    "other",
]


@dataclass(frozen=True)
class ColumnType:
    """A limit is None where the type has none."""

    family: Family = "other"
    name: str = ""  # the engine's word without its limits, such as "varchar", "jsonb", "money" or "inet"
    length: int | None = None  # characters of text, bytes of bytes, bits of bits
    length_in_bytes: bool = False  # a text's length counts bytes, as that of MySQL's TEXT does
    padded: bool = False  # every value has the full length, as in char(5)
    minimum: int | None = None  # of an integer; 0 for any unsigned number
    maximum: int | None = None
    precision: int | None = None  # digits of a decimal; bits of a float's mantissa, 24 or 53
    scale: int | None = None  # digits after the point
    fraction_digits: int | None = None  # of a second
    zone: bool = False  # a value is an instant, not a reading of the clock
    charset: str | None = None  # where a column has its own
    labels: tuple[str, ...] = ()  # of an enum or a set, in order
    element: "ColumnType | None" = None  # of an array
    domain: str | None = None  # the domain that the column names; all else describes its base type
    enforced: bool = True  # False where the column takes values outside these limits, or of another family


def integer_type(name: str, bits: int, unsigned: bool = False) -> ColumnType:
    if unsigned:
        return ColumnType("integer", name, minimum=0, maximum=2**bits - 1)
    return ColumnType("integer", name, minimum=-(2 ** (bits - 1)), maximum=2 ** (bits - 1) - 1)

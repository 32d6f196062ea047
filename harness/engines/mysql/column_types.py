"""MySQL's types, from the text in information_schema.columns."""

import re
from dataclasses import replace

from harness.schema.types import ColumnType, Family, integer_type

_TYPE = re.compile(r"(\w*)(?:\((\d+)(?:,(\d+))?\))?")
_LABEL = re.compile(r"'((?:[^']|'')*)'")
_ESCAPE = re.compile(r"''|\\[\\0nr]")
_UNESCAPED = {"''": "'", r"\\": "\\", r"\0": "\0", r"\n": "\n", r"\r": "\r"}
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_LARGE_BYTES = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": 2**32 - 1}
_WITHOUT_LIMITS: dict[str, Family] = {"date": "date", "json": "json", "uuid": "uuid"}


def parse_type(text: str, collation: str | None) -> ColumnType:
    """BOOLEAN is only another name for tinyint(1), so it is an integer."""
    name, first, second = _TYPE.findall(text)[0]
    size = int(first) if first else None
    scale = int(second) if second else None
    charset = collation.partition("_")[0] if collation else None
    unsigned = " unsigned" in text
    match name:
        case "tinyint" | "smallint" | "mediumint" | "int" | "bigint":
            return integer_type(name, _INTEGER_BITS[name], unsigned)
        case "year":
            return ColumnType("integer", name, minimum=1901, maximum=2155)
        case "decimal" | "float" | "double":
            number = ColumnType("decimal", name, minimum=0 if unsigned else None, precision=size, scale=scale)
            if name == "decimal":
                return number
            return replace(number, family="float", precision=24 if name == "float" else 53)
        case "char" | "varchar":
            return ColumnType("text", name, length=size, padded=name == "char", charset=charset)
        case "tinytext" | "text" | "mediumtext" | "longtext":
            length = _LARGE_BYTES[name.removesuffix("text")]
            return ColumnType("text", name, length=length, length_in_bytes=True, charset=charset)
        case "binary" | "varbinary":
            return ColumnType("bytes", name, length=size, padded=name == "binary")
        case "tinyblob" | "blob" | "mediumblob" | "longblob":
            return ColumnType("bytes", name, length=_LARGE_BYTES[name.removesuffix("blob")])
        case "bit":
            return ColumnType("bit", name, length=size)
        case "time":
            return ColumnType("time", name, fraction_digits=size or 0)
        case "datetime" | "timestamp":
            return ColumnType("timestamp", name, fraction_digits=size or 0, zone=name == "timestamp")
        case "enum" | "set":
            labels = tuple(_ESCAPE.sub(lambda found: _UNESCAPED[found[0]], label) for label in _LABEL.findall(text))
            return ColumnType("enum" if name == "enum" else "set", name, labels=labels, charset=charset)
    if name in _WITHOUT_LIMITS:
        return ColumnType(_WITHOUT_LIMITS[name], name)
    return ColumnType("other", text)

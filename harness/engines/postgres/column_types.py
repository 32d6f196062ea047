"""PostgreSQL's types, from the text that `format_type` gives."""

import re
from collections.abc import Iterable
from dataclasses import replace

from harness.engines.session import Row
from harness.schema.types import ColumnType, integer_type

_MODIFIERS = re.compile(r"\((\d+)(?:,(-?\d+))?\)")
_BUILT_IN = {
    "smallint": integer_type("smallint", 16),
    "integer": integer_type("integer", 32),
    "bigint": integer_type("bigint", 64),
    "numeric": ColumnType("decimal", "numeric"),
    "money": ColumnType("decimal", "money", precision=19, scale=2),
    "real": ColumnType("float", "real", precision=24),
    "double precision": ColumnType("float", "double precision", precision=53),
    "text": ColumnType("text", "text"),
    "citext": ColumnType("text", "citext"),
    "character varying": ColumnType("text", "varchar"),
    "character": ColumnType("text", "char", padded=True),
    "bpchar": ColumnType("text", "char", padded=True),
    "name": ColumnType("text", "name", length=63, length_in_bytes=True),
    "bytea": ColumnType("bytes", "bytea"),
    "boolean": ColumnType("boolean", "boolean"),
    "date": ColumnType("date", "date"),
    "time without time zone": ColumnType("time", "time", fraction_digits=6),
    "time with time zone": ColumnType("time", "timetz", fraction_digits=6, zone=True),
    "timestamp without time zone": ColumnType("timestamp", "timestamp", fraction_digits=6),
    "timestamp with time zone": ColumnType("timestamp", "timestamptz", fraction_digits=6, zone=True),
    "uuid": ColumnType("uuid", "uuid"),
    "json": ColumnType("json", "json"),
    "jsonb": ColumnType("json", "jsonb"),
    "bit": ColumnType("bit", "bit", padded=True),
    "bit varying": ColumnType("bit", "varbit"),
}


class TypeParser:
    """Knows one database's enums and domains, from the rows of `queries.TYPES`."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._own = {name: (base, tuple(labels)) for name, base, labels in rows}
        self._parsed: dict[str, ColumnType] = {}

    def parse(self, text: str) -> ColumnType:
        if text not in self._parsed:
            self._parsed[text] = self._parse(text)
        return self._parsed[text]

    def _parse(self, text: str) -> ColumnType:
        if text.endswith("[]"):
            return ColumnType("array", "array", element=self.parse(text.removesuffix("[]")))
        if text not in self._own:
            return _built_in(text)
        base, labels = self._own[text]
        if base is None:
            return ColumnType("enum", text, labels=labels)
        return replace(self.parse(base), domain=text)


def _built_in(text: str) -> ColumnType:
    name = _MODIFIERS.sub("", text)
    if name.endswith(".citext"):  # the extension may be in any schema
        name = "citext"
    if name.partition(" ")[0] == "interval":
        kind = ColumnType("interval", name, fraction_digits=6)
    elif name in _BUILT_IN:
        kind = _BUILT_IN[name]
    else:
        return ColumnType("other", text)
    modifiers = _MODIFIERS.search(text)
    if modifiers is None:
        return kind
    if kind.family == "decimal":
        return replace(kind, precision=int(modifiers[1]), scale=int(modifiers[2] or 0))
    if kind.fraction_digits is not None:
        return replace(kind, fraction_digits=int(modifiers[1]))
    return replace(kind, length=int(modifiers[1]))

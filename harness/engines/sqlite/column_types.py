"""What a declared type says on SQLite, which enforces none of it outside a STRICT table."""

import re
from dataclasses import replace

from harness.schema.types import ColumnType, Family, integer_type

_LIMITS = re.compile(r"\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)")
_AFFINITIES = {
    "integer": ("int",),
    "text": ("char", "clob", "text"),
    "blob": ("blob",),
    "real": ("real", "floa", "doub"),
}
_BY_AFFINITY: dict[str, Family] = {"integer": "integer", "text": "text", "blob": "bytes", "real": "float"}
_BY_FIRST_WORD: dict[str, Family] = {
    "bool": "boolean",
    "boolean": "boolean",
    "date": "date",
    "time": "time",
    "datetime": "timestamp",
    "timestamp": "timestamp",
    "timestamptz": "timestamp",
    "interval": "interval",
    "decimal": "decimal",
    "numeric": "decimal",
    "uuid": "uuid",
    "json": "json",
    "jsonb": "json",
    "binary": "bytes",
    "varbinary": "bytes",
    "bytea": "bytes",
    "string": "text",
    "": "other",
}


def affinity_of(declared: str) -> str:
    """By SQLite's own rules, in their order. `declared` is in lower case."""
    for affinity, signs in _AFFINITIES.items():
        if any(sign in declared for sign in signs):
            return affinity
    return "numeric" if declared else "blob"


def parse_type(declared: str, strict: bool) -> ColumnType:
    name = " ".join(_LIMITS.sub(" ", declared).split())
    family = _BY_FIRST_WORD.get(name.partition(" ")[0]) or _BY_AFFINITY.get(affinity_of(declared), "other")
    kind = ColumnType(family, name)
    limits = _LIMITS.search(declared)
    if family == "integer":
        kind = integer_type(name, 64)
    elif family == "float":
        kind = replace(kind, precision=53)
    elif family == "decimal" and limits:
        kind = replace(kind, precision=int(limits[1]), scale=int(limits[2] or 0))
    elif family in ("text", "bytes") and limits:
        kind = replace(kind, length=int(limits[1]))
    elif family in ("time", "timestamp"):
        zone = name.endswith(("tz", "with time zone"))
        kind = replace(kind, fraction_digits=int(limits[1]) if limits else None, zone=zone)
    return replace(kind, enforced=strict)

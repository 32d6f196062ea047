"""Simple values for a row that no store holds."""

import re

from harness.schema import Column, Table

# Two of each, so that one differs from any other value.
_BY_FAMILY: dict[str, tuple[object, object]] = {
    "boolean": ("1", "0"),
    "bytes": (b"a", b"b"),
    "date": ("2001-01-01", "2001-01-02"),
    "time": ("01:00:00", "02:00:00"),
    "timestamp": ("2001-01-01 00:00:00", "2001-01-02 00:00:00"),
    "interval": ("1 day", "2 days"),
    "uuid": ("00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"),
    "json": ("{}", "[]"),
    "array": ("{}", "{}"),
}
_BY_NAME: dict[str, tuple[object, object]] = {"inet": ("192.0.2.1", "192.0.2.2"), "cidr": ("192.0.2.1", "192.0.2.2")}
_TEXT_LITERAL = re.compile(r"'([\w -]+)'")
_UNUSUAL_NUMBER = 1_987_654_321


def row(table: Table, columns: list[Column]) -> dict[str, object]:
    """NULL wherever that is allowed, as no check refuses it."""
    keys = {name for key in table.keys for name in key}
    found = {}
    for column in columns:
        found[column.name] = None if column.nullable and column.name not in keys else value(table, column)
    return found


def value(table: Table, column: Column, unlike: object = None) -> object:
    choices = _named_by_checks(table, column) or column.kind.labels or _BY_NAME.get(column.kind.name)
    choices = choices or _BY_FAMILY.get(column.kind.family, ("1", "2"))
    return next((choice for choice in choices if str(choice) != str(unlike)), choices[0])


def unused_value(table: Table, column: Column, used: object) -> object:
    """One that no row is likely to have."""
    if column.kind.family == "integer":
        return min(_UNUSUAL_NUMBER, (column.kind.maximum or _UNUSUAL_NUMBER) - 1)
    if column.kind.family == "text" and isinstance(used, str) and used:
        return ("q" if used[0] != "q" else "z") + used[1:]
    return value(table, column, unlike=used)


def _named_by_checks(table: Table, column: Column) -> tuple[object, ...]:
    if column.kind.family == "text":
        for check in table.checks:
            if column.name in check.expression.text:
                return tuple(_TEXT_LITERAL.findall(check.expression.text))
    return ()

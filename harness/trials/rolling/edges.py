"""Which columns an upgrade may have made stricter, and the values that would show it."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from random import Random

from harness.generate import DEFAULT
from harness.generate.conditions import Condition
from harness.generate.kinds import NUMBERS, fitted, of_kind
from harness.generate.values import ColumnValues
from harness.schema.types import ColumnType

_MOST_VALUES = 40  # for one column
_LONGEST_TEXT = 70_000  # characters, which is more than MySQL's TEXT holds
_MOMENTS = ("1901-01-01 00:00:00", "2100-01-01 00:00:00")


def edges(was: ColumnValues, now: ColumnType | None, conditions: list[Condition]) -> list[object]:
    """`conditions` are the upgraded table's new ones on the column. The old store may still refuse some values."""
    found: list[object] = []
    if was.column.nullable:
        found.append(None)
    candidates: list[object] = []
    if now and now != was.kind:
        candidates += [*was.kind.labels, *_limits(was.kind, now)]
    if conditions or (now and now != was.kind):
        candidates += [*was.choices, *_around(was.kind, conditions), *was.checked, *_plain(was)]
    found += [value for candidate in candidates if (value := fitted(was.kind, candidate)) is not None]
    found = [value for value in dict.fromkeys(found) if was.admits(value)][:_MOST_VALUES]
    return [DEFAULT, *found] if was.column.default else found


def may_be_left_out(values: ColumnValues) -> bool:
    column = values.column
    return bool(column.default or column.identity) or (column.nullable and values.admits(None))


def _limits(was: ColumnType, now: ColumnType) -> Iterator[object]:
    """The nearest values that the new type does not hold, and the furthest that the old one does."""
    if was.family in ("text", "bytes") and now.length is not None and now.length < _LONGEST_TEXT:
        yield "x" * (now.length + 1)
    if was.family == "text" and now.charset != was.charset:
        yield from ("é", "語", "😀")
    if was.family in NUMBERS:
        if now.minimum is not None:
            yield now.minimum - 1
        if now.maximum is not None:
            yield now.maximum + 1
        if now.family == "decimal" and now.precision:
            yield 10 ** (now.precision - (now.scale or 0))
    if was.family in ("date", "timestamp"):
        yield from _MOMENTS


def _around(kind: ColumnType, conditions: list[Condition]) -> Iterator[object]:
    for condition in conditions:
        for constant in condition.constants:
            if not isinstance(constant, Decimal):
                yield constant
            elif kind.family in NUMBERS:
                yield from (constant, constant + 1, constant - 1)
            elif kind.family == "text" and 0 <= constant < _LONGEST_TEXT:  # it may be a length
                yield from ("x" * (int(constant) + 1), "x" * (int(constant) - 1))


def _plain(was: ColumnValues) -> Iterator[object]:
    """Unlike the store's own values, which the upgrade has shown to fit."""
    yield of_kind(was.engine, was.kind, was.words, Random(0), 7, datetime(2021, 1, 1))
    if was.kind.family in NUMBERS:
        yield from (0, 1, -1)
    elif was.kind.family == "text":
        yield from ("", "Two Words")
    elif was.kind.family == "boolean":
        yield from (True, False)
    elif was.kind.family in ("date", "timestamp"):
        yield from _MOMENTS

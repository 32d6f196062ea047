"""The values that would show that an upgrade has made a column stricter."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from random import Random

from harness.generate.conditions import Condition
from harness.generate.edges import edges_of, past_new_limits
from harness.generate.kinds import NUMBERS, all_fitted, of_kind
from harness.generate.values import ColumnValues
from harness.schema.types import ColumnType

_MOST_VALUES = 60  # for one column
_LONGEST_TEXT = 70_000  # characters


def edges(was: ColumnValues, now: ColumnType | None, conditions: list[Condition]) -> list[object]:
    """`conditions` are the upgraded table's new ones on the column. The old store may still refuse some values."""
    found: list[object] = [None] if was.column.nullable else []
    if conditions or (now and now != was.kind):
        # The labels that went come first, for there may be more than are tried.
        labels = sorted(was.kind.labels, key=lambda label: now is not None and label in now.labels)
        found += [edge.value for edge in past_new_limits(was, now)]
        candidates = [*labels, *_around(was.kind, conditions), *_plain(was)]
        found += all_fitted(was.kind, candidates)
        if not was.is_id:
            found += [edge.value for edge in edges_of(was, now)]
    return [value for value in dict.fromkeys(found) if was.admits(value)][:_MOST_VALUES]


def may_be_left_out(values: ColumnValues) -> bool:
    column = values.column
    return bool(column.default or column.identity) or (column.nullable and values.admits(None))


def may_be_orphaned(values: ColumnValues) -> bool:
    return not any(rule.orphans is False for rule in values.rules)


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
    if was.kind.family == "text":
        yield "Two Words"

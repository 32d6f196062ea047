from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.checks.comparison.values import loosely, same
from harness.checks.secrecy import shown
from harness.engines.session import Json

KEPT = [
    (1, 1.0),
    (1, Decimal("1.00")),
    (True, 1),
    (True, "true"),
    (Decimal("1.50"), "1.50"),
    ("1.50", Decimal("1.50")),
    (0.1, Decimal("0.1")),
    (float("nan"), float("nan")),
    (Decimal("NaN"), float("nan")),
    ("é", "é".encode()),
    (date(2024, 6, 1), "2024-06-01"),
    (datetime(2024, 6, 1, 12), datetime(2024, 6, 1, 14, tzinfo=timezone(timedelta(hours=2)))),
    (UUID(int=255), "00000000-0000-0000-0000-0000000000FF"),
    (Json('{"a": 1.0, "b": 2}'), Json('{"b":2,"a":1}')),
    ("plain", Json('"plain"')),
]
CHANGED = [
    ("a", "A"),
    ("a", "a "),
    ("1.0", "1"),
    ("007", 7),
    ("1.10", 1.1),
    ("1e3", 1000),
    (2**53 + 1, float(2**53)),
    (Decimal("0.1000000000000000000001"), 0.1),
    (2, True),
    ("", None),
    (0, ""),
    (datetime(2024, 6, 1, 12, 0, 0, 500), datetime(2024, 6, 1, 12)),
    ("2024-06-01 12:00:00.123456789", datetime(2024, 6, 1, 12, 0, 0, 123456)),
    (datetime(2024, 6, 1, 12, tzinfo=UTC), date(2024, 6, 1)),
    ('{"a": 1}', '{"a":1}'),
    (Json('{"a": true}'), Json('{"a": 1}')),
    (Json("[1, 2]"), Json("[2, 1]")),
    (Json("12345678901234567890.5"), Json("12345678901234567890")),
]


@pytest.mark.parametrize(("old", "new"), KEPT, ids=repr)
def test_a_value_that_is_kept(old, new):
    assert same(old, new)
    assert loosely(old) == loosely(new)


@pytest.mark.parametrize(("old", "new"), CHANGED, ids=repr)
def test_a_value_that_changes(old, new):
    assert not same(old, new)


VALUES = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.decimals(allow_nan=False), st.text(), st.binary()),
    *(st.dates(), st.datetimes(), st.uuids(), st.text('0123456789.-e"[]{}:T ').map(Json), st.text('01.-e"')),
)


@given(VALUES, VALUES)
def test_values_that_are_the_same_can_find_each_other(old, new):
    assert same(old, old)
    assert not same(old, new) or loosely(old) == loosely(new)


def test_a_secret_column_is_not_shown_and_a_long_value_is_cut():
    assert shown("hunter2", "password_hash") == "***"
    assert shown("x" * 5000) == f"'{'x' * 40}'... (5,000 long)"

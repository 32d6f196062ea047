from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.checks.comparison.loose import loosely
from harness.checks.comparison.values import same
from harness.checks.secrecy import shown
from harness.engines.session import Json
from harness.engines.typed_values import Array, Duration, Money, NetworkAddress, Range, Real

REAL = Real(19.989999771118164)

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
    ("1" * 32, UUID("1" * 32)),
    ("{" + "ab" * 16 + "}", UUID("ab" * 16)),
    (10**400, Decimal("1e400")),
    ("12", Json('"12"')),
    (" 12 ", Json("12")),
    (Json('"[1]"'), "[1]"),
    (Json('{"a": 1, "a": 1.0}'), Json('{"a": 1}')),
    (Json("1e2"), Json("100")),
    (REAL, Decimal("19.99")),
    (REAL, float(REAL)),
    (REAL, "19.99"),
    (1e20, "1.0e+20"),
    ("19.90", Decimal("19.9000")),
    ("Yes", True),
    (Money("-$1,234.50"), Decimal("-1234.5")),
    (Money("$12.50"), "$12.50"),
    ("P1Y2M3DT4H5M", Duration("1 year 2 mons 3 days 04:05:00")),
    ("9:30 PM", Duration("21:30:00")),
    (timedelta(hours=-30, microseconds=-500000), "-30:00:00.500"),
    (NetworkAddress("::1"), "0:0::1/128"),
    (UUID(int=2**127 + 5).bytes, str(UUID(int=2**127 + 5))),
    (Array.of(int, "{{1,NULL},{3,4}}"), Json("[[1, null], [3, 4]]")),
    (Array.of(str, r'{"a,b","NULL","\"",""}'), Json(r'["a,b", "NULL", "\"", ""]')),
    (Array.of(str, "{}"), Json("[]")),
    (Array.of(Decimal, "{1.50}"), Array.of(Decimal, "{1.500}")),
    (Range.of(int, "[1,)"), Range.of(Decimal, "[1.0,)")),
    ('"a"=>"1", "b"=>NULL', Json('{"b": null, "a": "1"}')),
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
    (Json("1.00000000000000000001e0"), Json("1")),
    (Json("1e999999999"), Json("1e999999998")),
    (Json('{"a": {"b": 1, "b": 2}}'), Json('{"a": {"b": 2}}')),
    (Json("[" * 900 + "]" * 900), Json("[" * 900 + "1" + "]" * 900)),
    ('{"a": 1}', Json(r'"{\"a\": 1}"')),
    ('"a"', Json(r'"\"a\""')),
    ("", Json("null")),
    (7, "007"),
    (7, " 7"),
    (1, "true"),
    (1000, "1e3"),
    (1000, '"1000"'),
    (7, Json('"7"')),
    (False, "yes"),
    (float(REAL), Decimal("19.99")),
    (Decimal("19.99"), REAL),
    (REAL, Decimal("19.989")),
    ("$12.50", Decimal("12.50")),
    ('"2024-06-01"', date(2024, 6, 1)),
    (Duration("1 mon"), Duration("30 days")),
    (Duration("00:00:00"), 0),
    (NetworkAddress("10.0.0.1/24"), "10.0.0.1"),
    (str(UUID(int=255)), UUID(int=255).hex.encode()),
    (Array.of(str, "{NULL}"), Json('["NULL"]')),
    (Array.of(int, "{1,2}"), Json('["1", "2"]')),
    (Array.of(int, "{{1},{2}}"), Array.of(int, "{1,2}")),
    (Range.of(Decimal, "[1,2]"), Range.of(Decimal, "[1,2)")),
]


@pytest.mark.parametrize(("old", "new"), KEPT, ids=repr)
def test_a_value_that_is_kept(old, new):
    assert same(old, new)
    assert loosely(old) == loosely(new)


@pytest.mark.parametrize(("old", "new"), CHANGED, ids=lambda value: repr(value)[:40])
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


def test_no_two_of_the_examples_are_the_same_and_yet_kept_apart():
    values = [value for pair in KEPT + CHANGED for value in pair]
    apart = [(old, new) for old in values for new in values if same(old, new) and loosely(old) != loosely(new)]
    assert apart == []


def test_a_secret_column_is_not_shown_and_a_long_value_is_cut():
    assert shown("hunter2", "password_hash") == "***"
    assert shown("x" * 5000) == f"'{'x' * 40}'... (5,000 long)"


@pytest.mark.parametrize("new", [Array.of(str, "{a}"), '{"a  "}'], ids=["text[]", "text"])
def test_an_array_of_padded_text_is_paired_with_what_it_becomes(new):
    old = Array.of(str.rstrip, '{"a  "}')
    assert same(old, new)
    assert loosely(old) == loosely(new)

"""A baseline must not expect again a value that came of chance or of the time of the run."""

import time
from datetime import UTC, datetime
from uuid import UUID

import pytest

from harness.checks.comparison.moments import without_volatile

STARTED = time.time() - 5
NOW = datetime.fromtimestamp(STARTED + 1, UTC)


@pytest.mark.parametrize(
    ("steady", "volatile"),
    [
        (7, int(NOW.timestamp())),
        (2**62, int(NOW.timestamp() * 1000)),
        (0.5, NOW.timestamp()),
        ("open", f"{NOW:%Y-%m-%d %H:%M:%S}"),
        ("2001-02-03", f"{NOW:%Y-%m-%d}"),
        ("a1" * 9, "a1" * 10),
        (datetime(2001, 2, 3, tzinfo=UTC), NOW),
        (None, UUID(int=1)),
    ],
    ids=["seconds", "milliseconds", "float", "time as text", "date as text", "token", "time", "uuid"],
)
def test_one_volatile_value_is_left_out_from_among_steady_ones(steady, volatile):
    assert list(without_volatile([steady, volatile, steady], STARTED)) == [steady, ..., steady]
    assert list(without_volatile([steady] * 3, STARTED)) == [steady] * 3

"""Tell the values that come of when a run happened, or of chance."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

_ZONE_STEP, _WIDEST_ZONE = 15 * 60, 14 * 3600  # seconds
_SLACK = 2  # seconds, as a column may round, and two clocks may differ
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w$./+=-]{20,}", re.A)
_START_OF_VOLATILE = re.compile(r"[\w$./+=-]{20}|\d{4}", re.A)  # that of every random text, and of every moment


def is_since(value: Any, started: float) -> bool:
    """Whether it is a moment from `started` until now: a time in any zone, a date, or a count from 1970."""
    if type(value) in (int, float) and value < started - _SLACK:
        return False
    now = time.time()
    if isinstance(value, str) and 10 <= len(value) <= 35 and value[:4].isdigit():
        try:
            value = date.fromisoformat(value) if len(value) == 10 else datetime.fromisoformat(value)
        except ValueError:  # it is other text
            return False
    if isinstance(value, datetime):
        seconds = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        offsets = range(-_WIDEST_ZONE, _WIDEST_ZONE + 1, _ZONE_STEP)
        return abs(seconds - now) < 2 * 86400 and any(started - _SLACK <= seconds + o <= now + _SLACK for o in offsets)
    if isinstance(value, date):
        return abs(value - datetime.now(UTC).date()) <= timedelta(days=1)
    if isinstance(value, int | float | Decimal) and value == value:
        return any((started - _SLACK) * unit <= value <= (now + _SLACK) * unit for unit in (1, 10**3, 10**6))
    return False


def without_volatile(values: Sequence[Any], started: float) -> Sequence[object]:
    """With an ellipsis for each that may differ between runs."""
    types = set(map(type, values))
    if types == {int} and max(values) < started - _SLACK:
        return values
    if types == {str} and not any(map(_START_OF_VOLATILE.match, values)):
        return values
    return [... if _is_random(value) or is_since(value, started) else value for value in values]


def _is_random(value: object) -> bool:
    if isinstance(value, str):
        return _RANDOM.fullmatch(value[:200]) is not None
    return isinstance(value, UUID | bytes)

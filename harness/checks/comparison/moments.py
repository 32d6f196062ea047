"""Tell the values that come of when a run happened, or of chance."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

_ZONE_STEP, _WIDEST_ZONE = 15 * 60, 14 * 3600  # seconds
_SLACK = 2  # seconds, as a column may round, and two clocks may differ
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w$./+=-]{20,}", re.A)


def is_since(value: object, started: float) -> bool:
    """Whether it is a moment from `started` until now: a time in any zone, a date, or a count from 1970."""
    if type(value) is int and value < started - _SLACK:  # the commonest case, of which there may be millions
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


def may_differ_between_runs(value: object, started: float) -> bool:
    is_random = isinstance(value, (UUID, bytes)) or (isinstance(value, str) and _RANDOM.fullmatch(value[:200]))
    return bool(is_random) or is_since(value, started)

"""JSON, read so that nothing in it is lost: no digit of a number, and no value of a key that comes twice."""

import json
from decimal import Decimal
from typing import Any

from harness.checks.comparison.spellings import plain

NOT_JSON = object()

_MARK = "\0"  # starts the lists that stand for what JSON cannot say


def parse(text: str) -> Any:
    """Numbers are Decimals. Text that is not JSON, or is nested deeper than Python reads, gives NOT_JSON."""
    try:
        return _DECODER.decode(text)
    except (ValueError, ArithmeticError, RecursionError):
        return NOT_JSON


def spelling(document: object) -> str:
    """The one that all equal documents share."""
    return json.dumps(document, sort_keys=True, default=lambda number: [_MARK, plain(number)])


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members and spelling(members[name]) != spelling(value):
            members[name] = [_MARK, members[name], value]
        else:
            members[name] = value
    return members


_DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, object_pairs_hook=_members)

"""When two values are the same, though their column's type has changed."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal, InvalidOperation
from uuid import UUID

from harness.engines.session import Json
from harness.schema import Column

_NUMBERS = (bool, int, float, Decimal)


def same(old: object, new: object) -> bool:
    """Text is exact. Across types, the new value must still say all that the old one did."""
    if old is None or new is None:
        return old is new
    if type(old) is type(new) and (old == new or type(old) in (str, bytes, int)):
        return old == new
    if isinstance(old, Json) or isinstance(new, Json):
        documents = [_document(value) for value in (old, new)]
        # to_json('a') keeps the value too, as a JSON string.
        return (documents[0] is not None and documents[0] == documents[1]) or _quotes(old, new) or _quotes(new, old)
    if isinstance(old, str) and isinstance(new, _NUMBERS):
        # '007' and '1.10' say more than 7 and 1.1.
        return old in (str(new), str(new).lower(), _plain(new), _plain(new) + ".0")
    if isinstance(old, _NUMBERS) and isinstance(new, _NUMBERS):
        return old == new or _plain(old) == _plain(new)
    if isinstance(old, str | bytes) and isinstance(new, str | bytes):
        return _text(old) == _text(new)
    return loosely(old) == loosely(new)


def same_between(old: Column, new: Column) -> Callable[[object, object], bool]:
    """`same`, for the values of one column before and after."""
    return same


def loosely(value: object) -> str:
    """A text that any two values share when `same` holds of them. Some others share it too."""
    if value is None:
        return "\0"
    if isinstance(value, _NUMBERS):
        return _plain(value)
    if isinstance(value, datetime):
        # A time without a zone is taken for UTC.
        return (value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value).isoformat()
    if isinstance(value, date):
        return datetime.combine(value, time()).isoformat()
    if isinstance(value, UUID):
        return value.hex
    return _loose_text(_text(value))


def _loose_text(text: str) -> str:
    if text[:1] in ("{", "[", '"') and (document := _document(text)) is not None:
        return _loose_text(json.loads(text)) if text[0] == '"' else document
    if len(text) > 40:
        return text
    if text in ("true", "false"):
        return _plain(text == "true")
    with suppress(ValueError, OverflowError):  # not a UUID or a time: an answer, and no error
        if len(text) in (32, 36) and text.replace("-", "").isalnum():
            return UUID(text).hex
        if text[4:5] == text[7:8] == "-" and not re.search(r"\.\d{6}0*[1-9]", text):  # finer than we could parse
            return loosely(datetime.fromisoformat(text))
    with suppress(InvalidOperation):  # not a number
        if text[-1:].isdigit() and abs((number := Decimal(text)).adjusted()) < 400:
            return _plain(number)
    return text


def _text(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def _plain(number: bool | int | float | Decimal) -> str:
    """A float counts as the shortest decimal that rounds to it, unless it is a whole number."""
    if isinstance(number, int) or (isinstance(number, float) and number.is_integer() and abs(number) < 2**64):
        return str(int(number))
    if isinstance(number, float) and not math.isfinite(number):
        return str(Decimal(number))
    if not number:
        return "0"
    text = f"{Decimal(str(number)):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _document(value: object) -> str | None:
    """JSON in one spelling."""

    def number(text: str) -> list[str]:
        return ["\0", _plain(Decimal(text)) if "e" not in text.lower() else _plain(float(text))]

    text = str(value).lower() if isinstance(value, bool) else _text(value)
    try:
        return json.dumps(json.loads(text, parse_float=number, parse_int=number), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _quotes(document: object, text: object) -> bool:
    return isinstance(document, Json) and type(text) is str and _document(document) == json.dumps(text)

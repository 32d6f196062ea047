"""A spelling that values of any type share if they may be the same, by which rows are brought together."""

import logging
from datetime import date, timedelta
from uuid import UUID

from harness.checks.comparison import documents
from harness.checks.comparison.documents import NOT_JSON
from harness.checks.comparison.spellings import (
    Number,
    as_text,
    plain,
    read_address,
    read_duration,
    read_moment,
    read_money,
    read_number,
    read_truth,
    read_uuid,
    shortest_for_real,
    sorted_labels,
)
from harness.engines.typed_values import Array, array_elements, hstore_members, range_parts

logger = logging.getLogger(__name__)

_DIGITS_OF_EXACT_FLOATS = 20  # a whole float with fewer counts as its exact value
_LONGEST_SCALAR = 1000  # characters; a longer text is not searched for a number, a time or an address


def loosely(value: object) -> str:
    """A text that any two values share when `same` holds of them. Some others share it too."""
    if value is None:
        return "\0"
    if isinstance(value, Number):
        return _loose_number(value)
    if isinstance(value, date) and (moment := read_moment(value)):
        return moment.isoformat()
    if isinstance(value, UUID):
        return _loose_uuid(value)
    if isinstance(value, Array) and (elements := value.elements) is not None:
        value = elements
    if isinstance(value, list):  # an array of char(3) is the same as its padded text, and as its unpadded elements
        return f"[{','.join(loosely(element).rstrip(' ') for element in value)}]"
    if isinstance(value, dict):
        return documents.spelling(value) if value else "[]"
    if isinstance(value, timedelta):
        return _loose_duration(value) or ""
    try:
        return _loose_text(as_text(value))
    except RecursionError:
        logger.debug("A value is nested too deeply to be read, so it is paired as text.")
        return as_text(value)


def _loose_number(number: Number) -> str:
    """A four-byte float is the same as two decimals, its exact value and its shortest, so they share one text."""
    text = plain(number)
    if "." not in text and len(text) < _DIGITS_OF_EXACT_FLOATS:
        return text
    approximate = float(text)
    shortest = shortest_for_real(approximate)
    if approximate == number or (shortest != approximate and plain(approximate) == text):
        text = plain(shortest)
    uuid = read_uuid(text)  # 32 digits are also one
    return _loose_uuid(uuid) if uuid else text


def _loose_uuid(uuid: UUID) -> str:
    """That of its 16 bytes, which may also be a text."""
    return _loose_text(as_text(uuid.bytes))


def _loose_duration(value: object) -> str | None:
    duration = read_duration(value)
    return f"{plain(duration[0])} months {plain(duration[1])} s" if duration else None


def _loose_text(text: str) -> str:
    if text != text.strip() and documents.parse(text) is not NOT_JSON:
        text = text.strip()
    if uuid := read_uuid(text):
        return _loose_uuid(uuid)
    if (compound := _loose_compound(text)) is not None:
        return compound
    if (number := read_number(text)) is not None:
        return _loose_number(number)
    if len(text) > _LONGEST_SCALAR:
        return text
    if (truth := read_truth(text)) is not None:
        return plain(truth)
    if (amount := read_money(text)) is not None:
        return _loose_number(amount)
    if moment := read_moment(text):
        return moment.isoformat()
    return read_address(text) or _loose_duration(text) or sorted_labels(text)


def _loose_compound(text: str) -> str | None:
    """Of JSON, an array, a range or an hstore. All that are empty share one, since `{}` can be any of them."""
    if text in ("", "{}"):
        return "[]"
    if not text.startswith(("{", "[", "(", '"', "null")):
        return None
    parts = documents.parse(text)
    if parts is NOT_JSON:
        bounds = range_parts(text)
        parts = bounds[1:3] if bounds else array_elements(text) or hstore_members(text)
        if parts is None:
            return None
    return loosely(parts)

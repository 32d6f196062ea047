"""When two values are the same, though their column's type has changed."""

import logging
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import compress, count
from operator import ne
from types import NoneType
from typing import Any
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
from harness.engines.session import Json
from harness.engines.typed_values import (
    Array,
    Duration,
    Money,
    NetworkAddress,
    Range,
    Real,
    array_elements,
    hstore_members,
)
from harness.schema import Column
from harness.schema.types import ColumnType

logger = logging.getLogger(__name__)

Same = Callable[[object, object], bool]

# Where either value has one of these types, both must read as the same.
_READERS: dict[tuple[type, ...], Callable[[object], object]] = {
    (date,): read_moment,
    (UUID,): read_uuid,
    (timedelta, Duration): read_duration,
    (NetworkAddress,): read_address,
}
_EXACT_TYPES = (str, bytes, int, bool, date, UUID)  # two values of one of these are the same only if equal


def same(old: object, new: object) -> bool:
    """Text is exact. Across types, the new value must still say all that the old one did."""
    if old == new:
        return True
    if old is None or new is None or (type(old) is type(new) and _differs_if_unequal(old, new)):
        return False
    if type(old) is int and type(new) is str and str(old) == new:
        return True
    try:
        return _same_across_types(old, new)
    except RecursionError:
        logger.debug("A value is nested too deeply to be read, so it is compared as text.")
        return False


def same_between(old: Column, new: Column) -> Same:
    """`same`, for the values of one column before and after. A column can say what its values do not."""
    if old.kind.family == new.kind.family == "text" and not new.kind.enforced:
        return _same_in_text_column
    read_old, read_new = _typing_of(old.kind, new.kind, is_new=False), _typing_of(new.kind, old.kind, is_new=True)
    if read_old is _as_it_is and read_new is _as_it_is:
        return same
    return lambda was, now: same(was, now) or same(read_old(was), read_new(now))


def differing(old: Sequence[object], new: Sequence[object], is_same: Same) -> list[int]:
    """The places at which a column's values are not the same, by what `same_between` gave for it."""
    suspects = list(compress(count(), map(ne, old, new)))
    if is_same in (same, _same_in_text_column) and suspects:
        types = {*map(type, old), *map(type, new)} - {NoneType}
        if len(types) == 1 and types.issubset(_EXACT_TYPES):
            return suspects
    return [place for place in suspects if not is_same(old[place], new[place])]


def _differs_if_unequal(old: Any, new: Any) -> bool:
    """Of two values of one type."""
    if type(old) in (float, Decimal):
        return bool(old == old)  # NaN is the same as NaN
    if type(old) is datetime:
        return bool(old.tzinfo == new.tzinfo)
    return type(old) in _EXACT_TYPES


def _same_in_text_column(old: object, new: object) -> bool:
    """SQLite lets such a column hold bytes, which equal no text in a query."""
    return same(old, new) and not (isinstance(old, str) and isinstance(new, bytes))


def _same_across_types(old: object, new: object) -> bool:
    if isinstance(old, Json):
        return _same_as_json(new, old, is_quoting=False)
    if isinstance(new, Json):
        return _same_as_json(old, new, is_quoting=True)
    if isinstance(old, Array | list) or isinstance(new, Array | list):
        return _same_parts(_elements(old), _elements(new))
    if isinstance(old, Range) and isinstance(new, Range):
        return _same_parts(old.parts, new.parts)
    for types, read in _READERS.items():
        if isinstance(old, types) or isinstance(new, types):
            return read(old) is not None and read(old) == read(new)
    if isinstance(old, Money) and (amount := read_money(old)) is not None:
        return same(amount, new)
    if isinstance(new, Money) and (amount := read_money(new)) is not None:
        return same(old, amount)
    if isinstance(old, Number):
        return _number_is_kept(old, new)
    if isinstance(new, Number):
        return _text_is_kept(as_text(old), new)
    return as_text(old) == as_text(new) or _is_packed_uuid(old, new)


def _is_packed_uuid(old: object, new: object) -> bool:
    """As MySQL's UUID_TO_BIN and BIN_TO_UUID make them."""
    is_packed = any(isinstance(value, bytes) and len(value) == 16 for value in (old, new))
    return is_packed and read_uuid(old) == read_uuid(new)


def _number_is_kept(old: Number, new: object) -> bool:
    if not isinstance(new, Number):
        text = as_text(new)
        if isinstance(old, bool):
            return read_truth(text) is old
        number = read_number(text)
        if number is None or ("e" in text.lower() and isinstance(old, int)):
            return False
        new = number
    if isinstance(old, Real) and plain(shortest_for_real(old)) == plain(new):
        return True
    return old == new or plain(old) == plain(new)


def _text_is_kept(old: str, new: Number) -> bool:
    """'007' and '1.10' say more than 7 and 1.1."""
    if isinstance(new, bool):
        return read_truth(old) is new
    number = read_number(old)
    if number is None or plain(number) != plain(new):
        return False
    if isinstance(new, Decimal) and f"{new:f}".startswith(old):  # it has as many places, or more
        return True
    return old in (str(new), plain(new), plain(new) + ".0")


def _same_as_json(value: object, text: Json, *, is_quoting: bool) -> bool:
    """`is_quoting` if the value became the JSON, and not the reverse."""
    document = documents.parse(text)
    if document is NOT_JSON:
        return False
    if type(value) not in (str, bytes):
        return _holds(document, value)
    written = as_text(value)
    inner = documents.parse(written)
    if document == written:
        # A document that is quoted as a whole is encoded twice, and its members can no longer be read.
        return not (is_quoting and isinstance(inner, dict | list | str))
    readings = [] if inner is NOT_JSON else [inner]
    for reading in (array_elements(written) if inner is NOT_JSON or inner == {} else None, hstore_members(written)):
        if reading is not None:
            readings.append(reading)
    return documents.spelling(document) in map(documents.spelling, readings)


def _holds(document: Any, value: object) -> bool:
    """Whether a document, or a member of one, is what an engine makes of the value."""
    if isinstance(value, Json):
        inner = documents.parse(value)
        return inner is not NOT_JSON and documents.spelling(inner) == documents.spelling(document)
    if isinstance(value, Array | list):
        elements = _elements(value)
        if not isinstance(document, list) or elements is None or len(elements) != len(document):
            return False
        return all(map(_holds, document, elements))
    if value is None or isinstance(value, bool):
        return document is value
    return isinstance(document, Decimal if isinstance(value, Number) else str) and same(value, document)


def _elements(value: object) -> list[Any] | None:
    if isinstance(value, list):
        return value
    if isinstance(value, Array):
        return value.elements
    document = documents.parse(as_text(value))
    return document if isinstance(document, list) else array_elements(as_text(value))


def _same_parts(old: list[Any] | None, new: list[Any] | None) -> bool:
    return old is not None and new is not None and len(old) == len(new) and all(map(same, old, new))


def _typing_of(kind: ColumnType, other: ColumnType, *, is_new: bool) -> Callable[[Any], object]:
    """Gives a value the type that its column has, where the driver does not."""
    if kind.family == "json":
        return _as_json
    if kind.family == "float" and kind.precision == 24:
        return _as_real
    if kind.family == "set":
        return _in_order
    if kind.family == other.family:
        return _as_it_is
    if is_new and (kind.name == "tinyint" or (kind.family == "bit" and kind.length == 1)):  # MySQL's booleans
        return _as_boolean
    if kind.family == "uuid":  # SQLite and MariaDB give one as text
        return lambda value: read_uuid(value) or value
    if kind.enforced:
        return _as_it_is
    match kind.family:
        case "boolean":
            return _as_boolean
        case "date" | "timestamp":
            return lambda value: read_moment(value) or value
        case "time" | "interval":
            return lambda value: Duration(value) if isinstance(value, str) else value
    return _as_it_is


def _as_it_is(value: object) -> object:
    return value


def _as_json(value: object) -> object:
    if isinstance(value, int | float) or (type(value) is str and documents.parse(value) is not NOT_JSON):
        return Json(value)  # SQLite stores a document that is a number as that number
    return value


def _as_real(value: object) -> object:
    return Real(value) if isinstance(value, float) else value


def _in_order(value: object) -> object:
    return sorted_labels(value) if isinstance(value, str) else value


def _as_boolean(value: object) -> object:
    return bool(value) if value in (0, 1) else value

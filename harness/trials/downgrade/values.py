"""Values that a column's new type has room for, and its old one had not."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from harness.generate.kinds import NUMBERS, TIMES, all_fitted
from harness.schema import ColumnType

# What is new about them, and values that are each new in that way. A check may refuse the first.
Novelty = tuple[str, Sequence[object]]

_LONGEST = 70_000  # characters or bytes, which is just past MySQL's TEXT
_LARGEST_REAL = Decimal("3.5e38")
_DAY, _TIME = "2021-03-04", "05:06:07"


def novelties(was: ColumnType, now: ColumnType, examples: Sequence[object] = ()) -> Iterator[Novelty]:
    """`examples` are values of the column, whose form a longer text keeps if it must."""
    for what, values in _candidates(was.element or was, now.element or now, examples):
        if fitting := all_fitted(now, values):
            yield what, fitting


def _candidates(was: ColumnType, now: ColumnType, examples: Sequence[object]) -> Iterator[Novelty]:
    if now.family in ("text", "bytes"):
        yield from _texts(was, now, examples)
    elif now.family in NUMBERS:
        yield from _numbers(was, now)
    elif now.family in (*TIMES, "interval"):
        yield from _times(was, now)
    elif now.family == "json" and was.family != "json":
        yield "a document", ['{"a": "' + "x" * min(was.length or 1, _LONGEST) + '"}']
    for label in now.labels:
        if label not in was.labels:
            yield "a new label", [label]


def _texts(was: ColumnType, now: ColumnType, examples: Sequence[object]) -> Iterator[Novelty]:
    if was.family not in ("text", "bytes"):
        yield f"text that is no {was.name}", ["other text", "x"]
    elif was.length is not None and was.length < min(now.length or _LONGEST, _LONGEST):
        length, texts = was.length + 1, [each for each in examples[:1] if isinstance(each, str)]
        padded = [pad(length, "x") for text in texts for pad in (text.rjust, text.ljust)]
        yield "a longer value", [letter * length for letter in "xX7"] + padded
    if was.charset != now.charset and was.charset and now.family == "text":
        yield f"a character that {was.charset} may lack", ["\N{GRINNING FACE}", "\N{CYRILLIC CAPITAL LETTER ZHE}", "é"]


def _numbers(was: ColumnType, now: ColumnType) -> Iterator[Novelty]:
    if was.family == "boolean":
        yield "a number that is no boolean", [2]
    if was.family not in NUMBERS:
        return
    (least, most), (new_least, new_most) = _bounds(was), _bounds(now)
    if most is not None and (new_most is None or new_most > most):
        yield "a larger number", [most + 1]
    if least is not None and (new_least is None or new_least < least):
        yield "a smaller number", [least - 1]
    places, new_places = _places(was), _places(now)
    if places is not None and (new_places is None or new_places > places):
        yield "a finer number", [Decimal(f"{whole}.{'0' * places}4") for whole in (1, 0)]
    elif was.family == "float" and was.precision != now.precision and new_places != 0:
        yield "a finer number", [Decimal("0.1234567890123")]


def _bounds(kind: ColumnType) -> tuple[Decimal | None, Decimal | None]:
    """Of its whole numbers."""
    most = None if kind.maximum is None else Decimal(kind.maximum)
    if kind.family == "decimal" and kind.precision is not None:
        most = Decimal(10 ** max(kind.precision - (kind.scale or 0), 0) - 1)
    elif kind.family == "float" and kind.precision == 24:
        most = _LARGEST_REAL
    if kind.minimum is not None:
        return Decimal(kind.minimum), most
    return None if most is None else -most, most


def _places(kind: ColumnType) -> int | None:
    if kind.family == "integer":
        return 0
    return None if kind.scale is None else max(kind.scale, 0)


def _times(was: ColumnType, now: ColumnType) -> Iterator[Novelty]:
    if (was.family, now.family) == ("date", "timestamp"):
        yield "a time of day", [f"{_DAY} {_TIME}"]
    digits = was.fraction_digits
    if was.family == now.family and digits is not None and (now.fraction_digits or 0) > digits:
        time = f"{_TIME}.{'0' * digits}4"
        yield "a finer time", [f"{_DAY} {time}" if now.family == "timestamp" else time]
    if was.family == now.family == "timestamp" and was.zone and not now.zone:  # an instant may end in 2038
        yield "a later time", [f"2040-03-04 {_TIME}"]

"""Values that follow from a column's type alone."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Context, Decimal
from random import Random

from harness.engines import Engine
from harness.generate import forms
from harness.generate.rules import on_a_scale
from harness.schema.types import ColumnType

NUMBERS = ("integer", "decimal", "float")
TIMES = ("date", "time", "timestamp")

_TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_EXACT = Context(prec=1000)


def of_kind(engine: Engine, kind: ColumnType, name: str, random: Random, number: int, moment: datetime) -> object:
    """An unremarkable value. Different numbers give different values, as far as the type has room."""
    match kind.family:
        case "text":
            return _text(name, number, kind.length)
        case "integer":
            if kind.minimum is None or kind.maximum is None or kind.minimum <= number <= kind.maximum:
                return number
            least = max(kind.minimum, 0)
            return least + number % (kind.maximum - least + 1)
        case "decimal":
            scale = 2 if kind.scale is None else kind.scale
            one = 10 ** max(scale, 0)
            units = number * one + one // 4
            if kind.precision and units >= 10**kind.precision:
                units = number % 10**kind.precision
            return Decimal(units).scaleb(-scale, _EXACT)
        case "float":
            return number + 0.5
        case "boolean":
            return number % 2 == 1
        case "timestamp":
            return str(moment)
        case "date" | "time" | "uuid" | "json":
            return forms.text_in(kind.family, number, moment, random.getrandbits(128))
        case "interval":
            return f"{number} days"
        case "bytes":
            return random.randbytes(min(kind.length or 16, 16))
        case "enum" | "set":
            return kind.labels[number % len(kind.labels)] if kind.labels else ""
        case "bit":
            return engine.filling.bits(number % 2 ** (kind.length or 1), kind.length or 1)
        case "array":
            return _array(of_kind(engine, kind.element or ColumnType(), name, random, number, moment))
    return engine.filling.other_values(kind, number)[0]


def fitted(kind: ColumnType, value: object) -> object:
    """The value as the type holds it, or None if the type cannot."""
    if kind.family == "array":
        if isinstance(value, str) and value.startswith("{"):
            return value
        element = fitted(kind.element or ColumnType(), value)
        return None if element is None else _array(element)
    if kind.family == "boolean":
        return _TRUTHS.get(str(value).lower())
    if kind.family in NUMBERS:
        if _is_date(value):
            return None if kind.enforced else value
        return _number(kind, _TRUTHS.get(str(value).lower(), value))
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    if kind.family == "text" and kind.length is not None and len(text) > kind.length:
        return None
    if kind.family == "enum" and text not in kind.labels:
        return None
    if kind.family == "json" and not forms.has_form("json", text):
        return None
    if kind.family in ("date", "timestamp"):
        if not _is_date(text):
            return None
        return text[:10] if kind.family == "date" and kind.enforced else text
    return text.encode() if kind.family == "bytes" and kind.enforced else text


def all_fitted(kind: ColumnType, values: Iterable[object]) -> list[object]:
    """Those that the type can hold, as it holds them."""
    fits = (fitted(kind, value) for value in values if value is not None)
    return [fit for fit in fits if fit is not None]


def _is_date(value: object) -> bool:
    return isinstance(value, str) and forms.has_form("date", value[:10])


def _number(kind: ColumnType, value: object) -> object:
    number = on_a_scale(int(value) if isinstance(value, bool) else value)
    if number is None or not number.is_finite() or number.adjusted() > 100:
        return None
    if (kind.minimum is not None and number < kind.minimum) or (kind.maximum is not None and number > kind.maximum):
        return None
    if kind.family == "integer":
        return int(number)
    if kind.family == "float":
        return float(number)
    if kind.scale is None:
        return number
    if kind.precision and abs(number) >= 10 ** (kind.precision - kind.scale):
        return None
    return number.quantize(Decimal(1).scaleb(-kind.scale), context=_EXACT)


def _text(name: str, number: int, longest: int | None) -> str:
    text = f"{name if name.isascii() else 'text'}-{number}"
    if longest is None or len(text) <= longest:
        return text
    short = ""
    for _ in range(min(longest, 8)):
        number, digit = divmod(number, len(_DIGITS))
        short = _DIGITS[digit] + short
    return short


def _array(element: object) -> str:
    text = f"\\x{element.hex()}" if isinstance(element, bytes) else str(element)
    return '{"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"}'

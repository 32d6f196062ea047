"""What a text spells. Each reader gives None for a text that is not of its kind."""

import ipaddress
import math
import re
import struct
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

Number = bool | int | float | Decimal

_LARGEST_EXPONENT = 400  # past any float; a number is never written out with more zeros than this
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?|Infinity)|NaN")
_MONEY = re.compile(r"(-?)[$£€¥]([0-9][0-9,]*(?:\.[0-9]+)?)")
_UUID = re.compile(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}\}?", re.I)
_MOMENT = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)([ T].{1,40}?)??( UTC)?")
_FINER_THAN_MICROSECONDS = re.compile(r"\.\d{6}0*[1-9]")
_IP_ADDRESS = re.compile(r"(\d+(\.\d+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)(/\d+)?", re.I)
_CARD_ADDRESS = re.compile(r"[0-9a-f]{2}([-:][0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2}", re.I)

_AMOUNT = r"[-+]?\d+(?:\.\d+)?"
_CLOCK = re.compile(
    r"(?P<sign>[-+]?)(?P<hours>\d+):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r"(?:z|(?P<zone_sign>[-+])(?P<zone_hours>\d\d)(?::?(?P<zone_minutes>\d\d))?)?$"
)
_TERM = re.compile(rf"({_AMOUNT}) ?([a-z]+),? ?")
_UNITS: dict[str, tuple[int, int | Decimal]] = {  # each with its months and its seconds
    "y yr yrs year years": (12, 0),
    "mon mons month months": (1, 0),
    "w week weeks": (0, 7 * 86400),
    "d day days": (0, 86400),
    "h hr hrs hour hours": (0, 3600),
    "m min mins minute minutes": (0, 60),
    "s sec secs second seconds": (0, 1),
    "ms millisecond milliseconds": (0, Decimal("0.001")),
}
_UNIT_BY_NAME = {name: worth for names, worth in _UNITS.items() for name in names.split()}
_LONGEST_DURATION = 80  # characters


def as_text(value: object) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def sorted_labels(text: str) -> str:
    """MySQL lists the labels of a SET in the order that the column declares them."""
    return ",".join(sorted(text.split(",")))


def plain(number: Number) -> str:
    """One spelling. A float counts as the shortest decimal that rounds to it, unless it is a whole number."""
    if isinstance(number, int) or (isinstance(number, float) and number.is_integer() and abs(number) < 2**64):
        return str(int(number))
    if isinstance(number, float) and not math.isfinite(number):
        return str(Decimal(number))
    if not number:
        return "0"
    exact = Decimal(str(number))
    if abs(exact.adjusted()) > _LARGEST_EXPONENT + len(exact.as_tuple().digits):
        return str(exact)
    text = f"{exact:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def shortest_for_real(number: float) -> float:
    """The shortest decimal that gives this four-byte float. Any other number stays as it is."""
    if _as_real(number) != number or (number.is_integer() and abs(number) < 2**64):
        return number
    for digits in range(1, 10):
        shortest = float(f"{number:.{digits}g}")
        if _as_real(shortest) == number:
            return shortest
    return number


def _as_real(number: float) -> float | None:
    with suppress(OverflowError):  # too large for one: an answer, and no error
        return float(struct.unpack("f", struct.pack("f", number))[0])
    return None


def read_number(text: str) -> Decimal | None:
    """As an engine would write it: with no plus, no spaces and no leading zeros."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def read_money(text: str) -> Decimal | None:
    found = _MONEY.fullmatch(text)
    return Decimal(found[1] + found[2].replace(",", "")) if found else None


def read_truth(text: str) -> bool | None:
    return _TRUTHS.get(text.lower())


def read_uuid(value: object) -> UUID | None:
    if isinstance(value, bytes) and len(value) == 16:
        return UUID(bytes=value)
    text = as_text(value)
    return UUID(text) if _UUID.fullmatch(text) else None


def read_moment(value: object) -> datetime | None:
    """In UTC, which a time without a zone is taken to be."""
    with suppress(ValueError, OverflowError):  # no such day: an answer, and no error
        if isinstance(value, datetime):
            return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        if isinstance(value, date):
            return datetime.combine(value, time())
        found = _MOMENT.fullmatch(as_text(value))
        if found and not _FINER_THAN_MICROSECONDS.search(found[0]):
            year, month, day, clock, _ = found.groups("")
            return read_moment(datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}{clock}"))
    return None


def read_address(value: object) -> str | None:
    text = as_text(value)
    if _CARD_ADDRESS.fullmatch(text):
        return re.sub(r"\W", "", text).lower()
    if _IP_ADDRESS.fullmatch(text):
        with suppress(ValueError):  # only shaped like one
            return str(ipaddress.ip_interface(text))
    return None


def read_duration(value: object) -> tuple[Decimal, Decimal] | None:
    """Months and seconds. A time of day counts from midnight in UTC."""
    if isinstance(value, timedelta):
        return Decimal(0), Decimal(value // timedelta(microseconds=1)).scaleb(-6)
    text = as_text(value).lower()
    if len(text) > _LONGEST_DURATION:
        return None
    if text.startswith("p"):  # in ISO 8601, an M before the T is for months
        days, _, rest = text[1:].partition("t")
        text = days.replace("m", "mon") + rest
    months, seconds, position = Decimal(0), Decimal(0), 0
    while (term := _TERM.match(text, position)) and term[2] in _UNIT_BY_NAME:
        unit_months, unit_seconds = _UNIT_BY_NAME[term[2]]
        months += Decimal(term[1]) * unit_months
        seconds += Decimal(term[1]) * unit_seconds
        position = term.end()
    if clock := _CLOCK.match(text, position):
        return months, seconds + _seconds_of(clock)
    return (months, seconds) if text and position == len(text) else None


def _seconds_of(clock: re.Match[str]) -> Decimal:
    hours = int(clock["hours"])
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"] == "pm" else 0)
    seconds = hours * 3600 + int(clock["minutes"]) * 60 + Decimal(clock["seconds"] or 0)
    offset = int(clock["zone_hours"] or 0) * 3600 + int(clock["zone_minutes"] or 0) * 60
    if clock["zone_sign"] == "-":
        offset = -offset
    return -seconds if clock["sign"] == "-" else seconds - offset

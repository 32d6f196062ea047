"""The values of one column on which an upgrade is likeliest to fail, as far as its application could write them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from random import Random
from string import ascii_letters, digits

from harness.generate import forms
from harness.generate.kinds import NUMBERS, fitted
from harness.generate.rules import on_a_scale
from harness.generate.values import FEWEST_TO_GO_BY, ColumnValues
from harness.schema.types import ColumnType

LONGEST = 10_000  # characters or bytes, where the type would take more

_PAST_AN_INDEX = 3200  # characters; an entry of PostgreSQL's holds 2,704 bytes, once compressed
_MOST_PAST_A_LIMIT = 70_000  # characters; enough to overfill MySQL's TEXT
_LONGEST_OF_FORM: dict[str | None, int] = {"email": 254, "url": 2000}
_ENDS_OF_FORM: dict[str | None, tuple[str, str]] = {"email": ("", "@example.com"), "url": ("https://example.com/", "")}
_MOST_CHOICES = 50
_FLOAT_DIGITS = 15
_ASTRAL = "\U0001f600"
_TAG = re.compile(r"(^|[_$@])(name|type|kind|class|status|state|mode|version|format|schema)_*$")
_ENDS_OF_TIME: list[tuple[datetime, str, dict[str, object]]] = [
    (datetime(1965, 7, 20, 10, 30, 15), "a date before 1970", {"min": "1970-01-02"}),
    (datetime(2045, 7, 20, 10, 30, 15), "a date after 2038", {"max": "2037-12-31"}),
]
_USUAL = datetime(2022, 7, 20, 10)
_ACCENTED = dict(zip("aeiouAEIOUcnsz", "áéíóúÁÉÍÓÚçñšž", strict=True))


@dataclass(frozen=True)
class Edge:
    value: object
    about: str  # such as "an empty text"
    unless: dict[str, object] = field(default_factory=dict)  # the keys of a rule that would rule it out
    is_stretch: bool = False  # it is the most that the column holds


def edges_of(column: ColumnValues, becomes: ColumnType | None) -> list[Edge]:
    """`becomes` is the column's type after the upgrade, whose limits are worth passing. NULL is left to the caller."""
    found: dict[str, Edge] = {}
    for edge in _Edges(column, becomes or column.kind).all():
        if edge.value is not None and column.admits(edge.value):
            found.setdefault(repr(edge.value), edge)
    return list(found.values())


def past_new_limits(column: ColumnValues, becomes: ColumnType | None) -> list[Edge]:
    """For an id, which is never odd, and may still outgrow a narrower type."""
    edges = _Edges(column, becomes or column.kind).past_new_limits()
    return [edge for edge in edges if edge.value is not None and column.admits(edge.value)]


def twins_of(column: ColumnValues, text: str) -> Iterator[Edge]:
    """Texts that some collations, and some migrations, take for the same."""
    twins = {}
    if column.is_free_text or column.form == "email":
        twins["case"] = text.swapcase()
    if column.is_free_text:
        twins["an accent"] = re.sub(f"[{''.join(_ACCENTED)}]", lambda letter: _ACCENTED[letter[0]], text, count=1)
        twins["a trailing space"] = text if column.kind.padded else f"{text} "
    for what, twin in twins.items():
        if twin != text and fitted(column.kind, twin) is not None and column.admits(twin):
            yield Edge(twin, what)


class _Edges:
    def __init__(self, column: ColumnValues, becomes: ColumnType) -> None:
        self._column, self._kind, self._becomes = column, column.kind, becomes
        self._like = next((value for value in column.stored if value != ""), column.default)

    def all(self) -> Iterator[Edge]:
        column, family = self._column, self._kind.family
        if column.is_one_of_few:
            yield from self._few()
        elif column.is_epoch:
            yield from self._epochs()
        elif family in ("date", "time", "timestamp") or column.form in ("date", "time", "datetime"):
            yield from self._moments()
        elif family == "json" or column.form in ("json", "json-array"):
            yield from self._documents()
        elif family in NUMBERS:
            yield from self.past_new_limits()
            yield from self._numbers()
        elif family == "text":
            yield from self._texts()
        elif family == "bytes":
            yield Edge(b"", "no bytes", {"pattern": "b'.+'"})
            yield Edge(b"\x00\xff\xfe"[: self._kind.length], "bytes that are no text", {"pattern": r"[^\\]*"})
            yield from self.past_new_limits()
        elif family == "array":
            yield Edge("{}", "an empty array", {"pattern": r"\{.+\}"})
        elif family == "set":
            yield Edge("", "an empty set", {"pattern": ".+"})
            yield Edge(",".join(self._kind.labels), "every label", {"pattern": "[^,]*"})

    def past_new_limits(self) -> Iterator[Edge]:
        kind, becomes = self._kind, self._becomes
        if becomes == kind:
            return
        if kind.family in NUMBERS and (most := _largest(becomes)) is not None:
            past = fitted(kind, int(most) + 1)
            yield Edge(past, "a number just too large for its new type", {"max": int(most)}, True)
        elif kind.family in ("text", "bytes") and becomes.length and becomes.length < _MOST_PAST_A_LIMIT:
            size = becomes.length + 1
            if size <= (kind.length or size):
                value = self._text_of(size) if kind.family == "text" else b"x" * size
                yield Edge(value, "a value just too long for its new type", {"max_length": becomes.length}, True)

    def _few(self) -> Iterator[Edge]:
        column = self._column
        known = column.choices or [*dict.fromkeys([*column.stored, column.default])]
        if not column.choices and (column.is_truth or (self._kind.family == "integer" and not column.stored)):
            known = [fitted(self._kind, number) for number in (0, 1)]
        known = [value for value in known if value is not None][:_MOST_CHOICES]
        for value in known:
            others = [each if isinstance(each, int | float) else str(each) for each in known if each != value]
            yield Edge(value, "one of its values", {"values": others} if others and column.choices else {})

    def _numbers(self) -> Iterator[Edge]:
        kind = self._kind
        yield Edge(fitted(kind, 0), "zero", {"min": 1})
        yield Edge(fitted(kind, -1), "a negative number", {"min": 0})
        if kind.family != "integer":
            places = self._becomes.scale
            if places is None:
                places = 0 if self._becomes.family == "integer" else 2
            if kind.scale is None or places < kind.scale:
                unless: dict[str, object] = {"pattern": rf"-?[0-9]+(\.[0-9]{{0,{places}}}0*)?"}
            else:
                unless = {"pattern": r"-?[0-9]+(\.0*)?"}
            yield Edge(fitted(kind, self._most_precise), "a number with all its digits", unless)
        most = _largest(kind) or 10**_FLOAT_DIGITS
        if kind.family == "decimal" and not kind.enforced:  # it would be kept as a float
            most = min(int(most), 10**_FLOAT_DIGITS)
        usual = min(int(most) // 1000 or int(most) // 2, 1_000_000, int(_largest(self._becomes) or most))
        yield Edge(fitted(kind, most), "a very large number", {"max": usual}, True)
        yield Edge(fitted(kind, kind.minimum or -most), "a very negative number", {"min": -usual})
        for value in self._column.checked[:_MOST_CHOICES]:
            yield Edge(value, "a value at the edge of a check", {"pattern": f"(?!{re.escape(str(value))}$).*"})

    @property
    def _most_precise(self) -> Decimal:
        kind = self._kind
        if kind.family == "float":
            return Decimal("1.2345678901234567") if kind.precision != 24 else Decimal("1.234375")
        places = min(kind.scale if kind.scale is not None else 18, 30 if kind.enforced else _FLOAT_DIGITS - 1)
        whole = 0 if kind.precision == kind.scale and kind.precision else 1
        return Decimal(f"{whole}.{('234567891' * 4)[: max(places, 0)]}")

    def _texts(self) -> Iterator[Edge]:
        kind, form = self._kind, self._column.form
        leading_zeros = Edge(fitted(kind, "007"), "a number with leading zeros", {"pattern": "(?!0[0-9]).*"})
        if form == "number":
            yield leading_zeros
            yield Edge("0", "zero", {"min": 1})
            if "." in str(self._like):
                yield Edge(fitted(kind, "1.10"), "a number with a trailing zero", {"pattern": r"(?!.*\..*0$).*"})
            yield Edge(self._text_of(min(self._room, 11)), "a long number", {"max_length": 9}, True)
        if form not in (None, "email", "url", "number"):
            return
        yield from self.past_new_limits()
        if form is None:
            yield Edge("", "an empty text", {"pattern": ".+"})
            yield leading_zeros
            yield Edge(fitted(kind, f"a{_ASTRAL}"), "a character outside the BMP", {"pattern": r"[\x00-\uffff]*"})
            yield Edge(fitted(kind, 'O\'Neil "é" \\ 5%'), "quotes and a backslash", {"pattern": r"""[^'"\\]*"""})
        if form != "number":
            size = min(self._room, _LONGEST_OF_FORM.get(form, LONGEST))
            yield Edge(self._text_of(size), f"a text of {size:,} characters", self._shorter(size), True)
        if form is None and self._room >= _PAST_AN_INDEX:
            noise = "".join(Random(0).choices(ascii_letters + digits, k=_PAST_AN_INDEX))
            yield Edge(noise, "a text too long for an index", self._shorter(_PAST_AN_INDEX))

    @property
    def _room(self) -> int:
        return min(filter(None, [self._kind.length, LONGEST, *(rule.max_length for rule in self._column.rules)]))

    def _shorter(self, size: int) -> dict[str, object]:
        longest = max((len(str(value)) for value in self._column.stored), default=0)
        limits = [self._becomes.length, max(longest, 250), longest, size // 2]
        return next(({"max_length": limit} for limit in limits if limit and limit < size), {})

    def _text_of(self, size: int) -> str | None:
        start, end = _ENDS_OF_FORM.get(self._column.form, ("", ""))
        room = size - len(start + end)
        if room <= 0:
            return None
        filler = "9" if self._column.form == "number" else "x"
        return start + filler * room + end

    def _documents(self) -> Iterator[Edge]:
        document = _parsed(self._like, [] if self._column.form == "json-array" else {})
        if not isinstance(document, dict | list):
            return
        if not self._always_has_members:
            yield Edge(json.dumps(type(document)()), "an empty document", {"pattern": ".{3,}"})
        if isinstance(document, dict):
            document = document or {"item": ""}
            name = next((name for name, member in document.items() if _is_prose(name, member)), None)
            if name is not None:
                odd = json.dumps({**document, name: f'a{_ASTRAL} "b"'}, ensure_ascii=False)
                yield Edge(fitted(self._kind, odd), "a character outside the BMP", {"pattern": r"[\x00-\uffff]*"})
                size = min(self._room, _PAST_AN_INDEX) - len(json.dumps({**document, name: ""}))
                long = json.dumps({**document, name: "x" * size})
                yield Edge(fitted(self._kind, long), "a long text in its JSON", self._shorter(len(long)))

    @property
    def _always_has_members(self) -> bool:
        """Whether many stored documents all have some member, which the application is then taken to write always."""
        documents = [_parsed(value, None) for value in self._column.stored]
        names = [set(document) if isinstance(document, dict) else set() for document in documents]
        return len(names) >= FEWEST_TO_GO_BY and bool(set.intersection(*names))

    def _moments(self) -> Iterator[Edge]:
        kind, form, like = self._kind, self._column.form, str(self._like or "")
        is_time = "time" in (kind.family, form)
        is_date = "date" in (kind.family, form)
        if not is_time:
            for moment, about, unless in _ENDS_OF_TIME:
                yield Edge(fitted(kind, moment.date() if is_date else forms.spelt_like(moment, like)), about, unless)
        if not is_date and kind.fraction_digits != 0:
            text = str(_USUAL.time()) if is_time else forms.spelt_like(_USUAL, like)
            spelt = re.search(r"\.(\d+)", text)
            fraction = "654321"[: len(spelt[1]) if spelt else kind.fraction_digits or 6]
            exact = re.sub(r"(\d\d:\d\d:\d\d)(\.\d+)?", rf"\1.{fraction}", text, count=1)
            yield Edge(fitted(kind, exact), "a fraction of a second", {"pattern": r"[^.]*(\.0+[^1-9]*)?"})

    def _epochs(self) -> Iterator[Edge]:
        unit = 1000 if (on_a_scale(self._like) or 0) > 10**11 else 1
        bounds = [{"min": 0}, {"max": (2**31 - 1) * unit}]
        for (moment, about, _), unless in zip(_ENDS_OF_TIME, bounds, strict=True):
            number = forms.seconds_of(moment) * unit
            yield Edge(fitted(self._kind, number) if self._kind.family == "integer" else number, about, {**unless})


def _largest(kind: ColumnType) -> int | Decimal | None:
    if kind.family == "decimal" and kind.precision and kind.scale is not None:
        return Decimal(f"{'9' * kind.precision}e{-kind.scale}")
    return kind.maximum


def _parsed(text: object, otherwise: object) -> object:
    try:
        return json.loads(str(text))
    except (ValueError, RecursionError):
        return otherwise


def _is_prose(name: str, member: object) -> bool:
    """Not a member that says what kind of document this is."""
    if not isinstance(member, str) or (_TAG.search(forms.snake_case(name)) and forms.is_a_label(member)):
        return False
    return not (member and forms.form_of_values([member]))

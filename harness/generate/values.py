"""The values that one column may be given: a usual one first, and others once the engine has refused that."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from random import Random

from harness.engines import Engine
from harness.generate import forms
from harness.generate.conditions import Condition
from harness.generate.forms import Form
from harness.generate.kinds import NUMBERS, TIMES, fitted, of_kind
from harness.generate.patterns import from_wildcards, text_matching
from harness.generate.rows import DEFAULT
from harness.generate.rules import Rule, on_a_scale
from harness.schema import Column

_CONSTANT = re.compile(r"\(?(?:'(?P<text>(?:[^']|'')*)'(?:::[\w .\"\[\]]+)?|(?P<bare>-?[\d.]+|true|false))\)?", re.I)
_TRUTH = re.compile(
    r"^(is|has|can|allow|use|keep|must)_|(^|_)(active|enabled|disabled|deleted|archived|verified|visible|public|flag)$"
)
_CODES = {"timezone": "UTC", "time_zone": "UTC", "locale": "en", "language": "en", "currency": "EUR"}
_EPOCH = re.compile(r"_at$|(^|_)(unix|epoch|timestamp)(_ms)?$")
_ONE_OF_FEW = re.compile(r"(^|_)(status|state|type|kind|role|mode|level|category|visibility|unit)$")
_RUN = re.compile(r"[A-Za-z0-9]+")
_OWN_FORMS = ("uuid", "email", "datetime", "date", "time", "url", "ip")  # a new value is as safe as one of the store's
_LONGEST_TRIED = 5000  # characters
_UNLIKELY_NUMBER = 1_987_654_321
_DRAWS = 30  # for a value that the suite's rules admit


class ColumnValues:
    def __init__(
        self,
        engine: Engine,
        column: Column,
        stored: Sequence[object],
        conditions: Sequence[Condition],
        rules: Sequence[Rule],
        is_unique: bool,
    ) -> None:
        """`stored` are some of the store's own values, without NULLs."""
        self.engine, self.column, self.kind, self.stored = engine, column, column.kind, stored
        self.conditions, self.rules, self.is_unique = conditions, rules, is_unique
        self.words = forms.snake_case(column.name)
        self.default = self._constant_default()
        self.form = self._form()
        self.choices = self._choices()

    def admits(self, value: object) -> bool:
        """Whether the application could write it, as far as the suite and the column's form say."""
        if not all(rule.admits(value) for rule in self.rules):
            return False
        if self.form is None or not isinstance(value, str) or value in self.stored or value == self.default:
            return True
        return forms.has_form(self.form, value)

    @property
    def is_truth(self) -> bool:
        return self.kind.family == "boolean" or (self.kind.family == "integer" and bool(_TRUTH.search(self.words)))

    @property
    def is_named_for_a_kind(self) -> bool:
        return bool(_ONE_OF_FEW.search(self.words)) or self.words in _CODES

    @property
    def is_epoch(self) -> bool:
        """Whether it holds moments as numbers."""
        if self.kind.family in TIMES:
            return any(isinstance(value, int | float) for value in self.stored)
        if self.kind.family != "integer" or (self.kind.maximum or 2**31) <= 2**30:
            return False
        return bool(_EPOCH.search(self.words)) and all(isinstance(value, int) for value in self.stored)

    def usual(self, random: Random, number: int, moment: datetime, copied: object = None) -> object:
        """`number` and `moment` are the row's own. `copied` is this column's value in the row that it is made like."""
        value = self._usual(random, number, moment, copied)
        if self.rules and not self._obeys(value):
            return self.another(random, number, moment, ())
        return value

    def other_than(self, value: object) -> object:
        """One of the usual shape, if the column takes more than one."""
        made = [self._new(Random(number), number, datetime(2001, 1, 1) + timedelta(number)) for number in (97, 98)]
        candidates = self.choices or made
        return next((each for each in candidates if str(each) != str(value)), candidates[0])

    def unused(self) -> object:
        """One that no row is likely to have."""
        if self.kind.family == "integer":
            return min(_UNLIKELY_NUMBER, (self.kind.maximum or _UNLIKELY_NUMBER) - 1)
        return self.other_than(next(iter(self.stored), None))

    def another(self, random: Random, number: int, moment: datetime, near: Sequence[object], tries: int = 0) -> object:
        """After `tries` values were refused. `near` are those of the columns that it is checked with."""
        for _ in range(_DRAWS):
            value = self._another(random, number + random.randrange(1000), moment, near, tries)
            if self._obeys(value):
                return value
        return _from_rules(self.rules, self, random) if self.rules else value

    @cached_property
    def checked(self) -> list[object]:
        """Its enum's labels, and the constants of its checks with their neighbours. The engine may refuse some."""
        found: list[object] = [*self.choices]
        for condition in self.conditions:
            for constant in condition.constants:
                found += self._around(constant)
        for rule in self.rules:
            for bound in (rule.min, rule.max):
                if bound is not None:
                    found += self._around(bound if isinstance(bound, str) else Decimal(str(bound)))
        values = (fitted(self.kind, value) for value in found)
        return list(dict.fromkeys(value for value in values if value is not None))

    @cached_property
    def _spelling_of_default(self) -> str | None:
        """A date as a default that calls SQLite's strftime would spell it."""
        layout = re.search(r"'%Y-%m-%d(.)%H:%M:%([Sf])(Z?)'", self.column.default.text) if self.column.default else None
        if layout is None:
            return None
        return f"2000-01-01{layout[1]}00:00:{'00.000' if layout[2] == 'f' else '00'}{layout[3]}"

    def _obeys(self, value: object) -> bool:
        if value is DEFAULT:
            return not self.rules
        return all(rule.admits(value) for rule in self.rules)

    def _usual(self, random: Random, number: int, moment: datetime, copied: object) -> object:
        if self.choices:
            return self.choices[number % len(self.choices)]
        if self.is_unique or self.form in _OWN_FORMS:
            return self._new(random, number, moment)
        if self.stored and self.kind.family not in TIMES:
            return random.choice(self.stored) if copied is None else copied
        if self.default not in (None, "") and self.kind.family != "boolean":
            return self.default
        return self._new(random, number, moment)

    def _new(self, random: Random, number: int, moment: datetime) -> object:
        like = random.choice(self.stored) if self.stored else self.default or self._spelling_of_default
        if self.form:
            if self.form.startswith("json") and like and not self.is_unique:
                return like
            return fitted(self.kind, forms.text_in(self.form, number, moment, random.getrandbits(128), str(like or "")))
        if self.kind.family == "text" and self.stored and isinstance(like, str) and like:
            return _varied(like, number, random, self.kind.length)
        if self.kind.family == "integer" or (self.kind.family in TIMES and isinstance(like, int | float)):
            if self.kind.family in TIMES or (_EPOCH.search(self.words) and (self.kind.maximum or 2**31) > 2**30):
                is_milliseconds = isinstance(like, int | float) and like > 10**11
                return forms.seconds_of(moment) * (1000 if is_milliseconds else 1)
            is_small = self.kind.maximum in (127, 255)  # MySQL's BOOLEAN is one
            if not self.is_unique and (is_small or _TRUTH.search(self.words) or _ONE_OF_FEW.search(self.words)):
                return number % 2
        if self.kind.family == "text" and not self.is_unique and self.words in _CODES:
            return _CODES[self.words][: self.kind.length]
        if self.kind.family == "text" and not self.is_unique and _ONE_OF_FEW.search(self.words):
            number %= 2
        return of_kind(self.engine, self.kind, self.words, random, number, moment)

    def _another(self, random: Random, number: int, moment: datetime, near: Sequence[object], tries: int) -> object:
        """Each source is about as likely as the others. What says least of the column comes only after many tries."""
        moment += timedelta(days=random.randint(-400, 400))
        sources: list[Sequence[object]] = [[self._new(random, number, moment)], self.stored]
        sources += [self.checked, self.checked, self.choices, self._made_to_match(random)]
        if self.rules:
            sources.append([_from_rules(self.rules, self, random)])
        if self.default is not None:
            sources.append([self.default])
        if tries > 1 or self.kind.family == "other":
            sources += [self._simple(random, number), self._beside(near)]
        is_about_nulls = any("null" in condition.expression.text.lower() for condition in self.conditions)
        if self.column.nullable and (is_about_nulls or tries > 25):
            sources.append([None])
        if self.column.default and tries > 25:
            sources.append([DEFAULT])
        return random.choice(random.choice([source for source in sources if source]))

    def _around(self, constant: str | Decimal) -> list[object]:
        family = (self.kind.element or self.kind).family
        position = on_a_scale(constant)
        if family in NUMBERS and position is not None and position.is_finite():
            step = 1 if family == "integer" else Decimal("0.01")
            near: list[object] = [position, position + step, position - step, position + 1, position - 1]
            return [*near, position * 2, position / 2]
        if isinstance(constant, Decimal):
            if family in TIMES:
                return [f"{year}-06-15" for year in (int(constant) - 1, int(constant)) if 1900 < year < 2200]
            return [constant] if family == "boolean" else []
        if position is not None and re.match(r"\d{4}-\d\d-\d\d", constant) and 1 < int(constant[:4]) < 9999:
            moment = datetime.fromisoformat(constant)
            return [constant, *(forms.spelt_like(moment + timedelta(days), constant) for days in (1, -1))]
        if family == "json":
            return [constant, json.dumps({constant.removeprefix("$."): "item"}), json.dumps([constant])]
        return [constant]

    def _made_to_match(self, random: Random) -> list[object]:
        """From a constant that may be a pattern, a prefix, a length, or the ends of a range."""
        constants = [constant for condition in self.conditions for constant in condition.constants]
        if not constants:
            return []
        constant, other = random.choice(constants), random.choice(constants)
        found: list[object] = []
        family = (self.kind.element or self.kind).family
        if self.kind.element and isinstance(constant, Decimal) and 0 < constant < 100:  # it may count the elements
            one = str(of_kind(self.engine, self.kind, self.words, random, 1, datetime(2021, 1, 1)))[1:-1]
            found.append("{" + ",".join([one] * (int(constant) + random.randrange(2))) + "}")
        if family in NUMBERS:
            low, high = on_a_scale(constant), on_a_scale(other)
            if low is not None and high is not None and low.is_finite() and high.is_finite():
                found += [low + (high - low) * random.randrange(100) / 100, low * random.randint(1, 20)]
                found += [low + random.randrange(1000), low - random.randrange(1000)]
        elif family == "json":
            keys = [text.removeprefix("$.") for text in constants if isinstance(text, str)]
            found.append(json.dumps(dict.fromkeys(keys, random.choice([str(other), 1, [], {}]))))
        elif isinstance(constant, str) and family in TIMES:
            if forms.has_form("date", constant[:10]) and constant < "9998":
                found.append(f"{constant[:10]} {random.randrange(24):02}:{random.randrange(60):02}:00")
        elif isinstance(constant, str):
            found += [text_matching(pattern, random) for pattern in (constant, *from_wildcards(constant))]
            if self.is_unique:
                found.append(f"{constant}{random.randrange(1000)}")
        elif 0 < constant < _LONGEST_TRIED and family in ("text", "bytes"):
            alphabet = random.choice(["abcdef", "ABCDEF", "123456789"])
            found.append("".join(random.choices(alphabet, k=int(constant) + random.randrange(2))))
        values = (fitted(self.kind, value) for value in found if value is not None)
        return [value for value in values if value is not None]

    def _simple(self, random: Random, number: int) -> list[object]:
        family = self.kind.family
        found: list[object] = []
        if family in NUMBERS:
            found = [0, 1, 2, -1, Decimal("0.5"), random.randint(0, 100), number, number * 1000]
        elif family == "text":
            word = "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(1, 8)))
            found = [word, word.upper(), str(number), "", "{}", "[]", f"{word}@example.com", "2024-01-15"]
        elif family == "json":
            found = ["{}", "[]", "[1]", '"item"', "1"]
        elif family in ("date", "timestamp"):
            found = [f"{year}-01-01 00:00:00" for year in (1971, 2000, 2037)]
        elif family == "time":
            found = [f"{random.randrange(24):02}:{random.randrange(60):02}:00"]
        elif family == "interval":
            found = [f"{random.randint(1, 9)} {unit}" for unit in ("seconds", "minutes", "hours", "months", "years")]
        elif family == "array":
            return ["{}"]
        elif family == "other":
            return self.engine.filling.other_values(self.kind, number)
        values = (fitted(self.kind, value) for value in found)
        return [value for value in values if value is not None]

    def _beside(self, near: Sequence[object]) -> list[object]:
        found: list[object] = []
        for value in near:
            if isinstance(value, str):
                found += self._around(value)
            elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                found += self._around(Decimal(str(value)))
        values = (fitted(self.kind, value) for value in found)
        return [value for value in values if value is not None]

    def _constant_default(self) -> object:
        constant = self.column.default and _CONSTANT.fullmatch(self.column.default.text)
        if not constant or self.kind.family in ("bit", "bytes"):
            return None
        text = constant["bare"] or constant["text"].replace("''", "'")
        if "\\" in text or text.startswith("0000-00-00"):
            return None
        return text if self.kind.family == "array" else fitted(self.kind, text)

    def _form(self) -> Form | None:
        for rule in self.rules:
            if rule.form:
                return rule.form
        if not self.stored and self._spelling_of_default:
            return "datetime"
        # SQLite keeps whatever it is given, so there the store's values say more than the type does.
        if self.kind.family != "text" and (self.kind.enforced or not self.stored):
            return None
        if texts := [value for value in self.stored if isinstance(value, str) and value]:
            return forms.form_of_values(texts)
        if self.kind.family != "text":
            return None
        if isinstance(self.default, str) and self.default:
            return forms.form_of_values([self.default])
        if self.column.default and self.default is None and (form := forms.form_of_call(self.column.default.text)):
            return form
        if any("json" in each.expression.text.lower() and len(each.columns) == 1 for each in self.conditions):
            return "json"
        form = forms.form_of_name(self.column.name)
        if form and self.kind.length and self.kind.length < len(forms.text_in(form, 9999, datetime.min, 0)):
            return None
        return form

    def _choices(self) -> list[object]:
        """The few values that it takes, if it is known to take only a few."""
        for rule in self.rules:
            if rule.values:
                # One that does not fit is tried as it is, so that the engine says what is wrong with it.
                return [value if (fit := fitted(self.kind, value)) is None else fit for value in rule.values]
        if self.kind.family == "enum":
            return [*self.kind.labels]
        listed = []
        for condition in self.conditions:
            if len(condition.columns) == 1:
                listed += [fitted(self.kind, text) for text in condition.listed(self.column.name)]
        return list(dict.fromkeys(value for value in listed if value is not None))


def _from_rules(rules: Sequence[Rule], column: ColumnValues, random: Random) -> object:
    """The value may still break another of the rules."""
    rule = random.choice(rules)
    if rule.null:
        return None
    if rule.values:
        return random.choice(column.choices)
    if rule.pattern is not None:
        return text_matching(rule.pattern, random)
    least, most = on_a_scale(rule.min), on_a_scale(rule.max)
    is_date = any(forms.has_form("date", str(bound)[:10]) for bound in (rule.min, rule.max))
    reach = 10**7 if is_date else 100
    if least is None and most is not None:
        least = most - reach
    if least is not None:
        position = least + ((least + reach if most is None else most) - least) * random.randrange(1001) / 1000
        if is_date:
            moment = datetime(1970, 1, 1) + timedelta(seconds=int(position))
            return fitted(column.kind, str(moment.date() if column.form == "date" else moment))
        return fitted(column.kind, position)
    return fitted(column.kind, "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=min(rule.max_length or 8, 8))))


def _varied(like: str, number: int, random: Random, longest: int | None) -> str:
    """Another text of the same shape. In an id, the last run of letters and digits is drawn anew."""
    runs = _RUN.findall(like[-200:])
    last = runs[-1] if runs else ""
    if last and (len(like) == longest or not last.isalpha() or not (last.islower() or last.istitle())):
        alphabets = ["0123456789", "0123456789abcdef", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"]
        fitting = [each for each in alphabets if not last.strip(each)]
        alphabet = fitting[0] if fitting else "".join(sorted(set(last)))
        drawn = "".join(random.choices(alphabet, k=len(last)))
        if len(drawn) < 4 and drawn.isdigit() and len(like) + 4 <= (longest or _LONGEST_TRIED):
            drawn = str(1000 + number)
        head, _, tail = like.rpartition(last)
        return head + drawn + tail
    suffix = str(number)
    return (like[: max(longest - len(suffix), 0)] + suffix)[-longest:] if longest else like + suffix

"""The values that one column may be given: a usual one first, and others once the engine has refused that."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from random import Random

from harness.engines import Engine
from harness.generate import alternatives, forms
from harness.generate.conditions import Condition
from harness.generate.forms import Form
from harness.generate.kinds import TIMES, all_fitted, fitted, of_kind
from harness.generate.patterns import text_matching
from harness.generate.rows import DEFAULT
from harness.generate.rules import Rule, on_a_scale
from harness.schema import Column

FEWEST_TO_GO_BY = 8  # stored values, for what they all share to count as a rule of the application

_ID = re.compile(r"(^|_)(id|[ug]uid|hash|digest|token|checksum|sha\d*|md5)$")
_CONSTANT = re.compile(r"\(?(?:'(?P<text>(?:[^']|'')*)'(?:::[\w .\"\[\]]+)?|(?P<bare>-?[\d.]+|true|false))\)?", re.I)
_TRUTH = re.compile(
    r"^(is|has|can|allow|use|keep|must)_|(^|_)(active|enabled|disabled|deleted|archived|verified|visible|public|flag)$"
)
_CODES = {"timezone": "UTC", "time_zone": "UTC", "locale": "en", "language": "en", "currency": "EUR"}
_EPOCH = re.compile(r"_at$|(^|_)(unix|epoch|timestamp)(_ms)?$")
_ONE_OF_FEW = re.compile(r"(^|_)(status|state|type|kind|role|mode|level|category|visibility|unit)$")
_RUN = re.compile(r"[A-Za-z0-9]+")
_OWN_FORMS = ("uuid", "email", "datetime", "date", "time", "url", "ip")  # a new value is as safe as one of the store's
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
    def is_id(self) -> bool:
        return self.form == "uuid" or self.kind.family == "uuid" or bool(_ID.search(self.words))

    @property
    def is_one_of_few(self) -> bool:
        """Such as a status: the application writes only the values that it knows."""
        if self.choices or self.is_truth or _ONE_OF_FEW.search(self.words) or self.words in _CODES:
            return True
        stored = self.stored
        if len(stored) < FEWEST_TO_GO_BY or not 1 < len(set(stored)) <= len(stored) // 4:
            return False
        return all(isinstance(value, str) and forms.is_a_label(value) for value in stored)

    @property
    def is_free_text(self) -> bool:
        return self.kind.family == "text" and not (self.form or self.is_id or self.is_one_of_few)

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
                found += alternatives.around(self.kind, constant)
        for rule in self.rules:
            for bound in (rule.min, rule.max):
                if bound is not None:
                    found += alternatives.around(self.kind, bound if isinstance(bound, str) else Decimal(str(bound)))
        return list(dict.fromkeys(all_fitted(self.kind, found)))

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
        sources += [self.checked, self.checked, self.choices]  # the constants of checks count twice
        sources.append(alternatives.made_to_match(self.engine, self.column, self.conditions, self.is_unique, random))
        if self.rules:
            sources.append([_from_rules(self.rules, self, random)])
        if self.default is not None:
            sources.append([self.default])
        if tries > 1 or self.kind.family == "other":
            sources.append(alternatives.simple(self.engine, self.kind, random, number))
            sources.append(alternatives.beside(self.kind, near))
        is_about_nulls = any("null" in condition.expression.text.lower() for condition in self.conditions)
        if self.column.nullable and (is_about_nulls or tries > 25):
            sources.append([None])
        if self.column.default and tries > 25:
            sources.append([DEFAULT])
        return random.choice(random.choice([source for source in sources if source]))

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
        listed: list[object] = []
        for condition in self.conditions:
            if len(condition.columns) == 1:
                listed += all_fitted(self.kind, condition.listed(self.column.name))
        return list(dict.fromkeys(listed))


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
        if len(drawn) < 4 and drawn.isdigit() and len(like) + 4 <= (longest or alternatives.LONGEST_TRIED):
            drawn = str(1000 + number)
        head, _, tail = like.rpartition(last)
        return head + drawn + tail
    suffix = str(number)
    return (like[: max(longest - len(suffix), 0)] + suffix)[-longest:] if longest else like + suffix

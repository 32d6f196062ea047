"""Values to try in a column once the engine has refused its usual one."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from harness.engines import Engine
from harness.generate import forms
from harness.generate.conditions import Condition
from harness.generate.kinds import NUMBERS, TIMES, all_fitted, of_kind
from harness.generate.patterns import from_wildcards, text_matching
from harness.generate.rules import on_a_scale
from harness.schema import Column, ColumnType

LONGEST_TRIED = 5000  # characters


def around(kind: ColumnType, constant: str | Decimal) -> list[object]:
    """The constant and its neighbours. They may not fit the type."""
    family = (kind.element or kind).family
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


def made_to_match(
    engine: Engine, column: Column, conditions: Sequence[Condition], is_unique: bool, random: Random
) -> list[object]:
    """From a constant that may be a pattern, a prefix, a length, or the ends of a range."""
    kind = column.kind
    constants = [constant for condition in conditions for constant in condition.constants]
    if not constants:
        return []
    constant, other = random.choice(constants), random.choice(constants)
    found: list[object] = []
    family = (kind.element or kind).family
    if kind.element and isinstance(constant, Decimal) and 0 < constant < 100:  # it may count the elements
        one = str(of_kind(engine, kind, forms.snake_case(column.name), random, 1, datetime(2021, 1, 1)))[1:-1]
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
        if is_unique:
            found.append(f"{constant}{random.randrange(1000)}")
    elif 0 < constant < LONGEST_TRIED and family in ("text", "bytes"):
        alphabet = random.choice(["abcdef", "ABCDEF", "123456789"])
        found.append("".join(random.choices(alphabet, k=int(constant) + random.randrange(2))))
    return all_fitted(kind, found)


def simple(engine: Engine, kind: ColumnType, random: Random, number: int) -> list[object]:
    family = kind.family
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
        return engine.filling.other_values(kind, number)
    return all_fitted(kind, found)


def beside(kind: ColumnType, near: Sequence[object]) -> list[object]:
    """Neighbours of other columns' values, for a check such as `ends_at > starts_at`."""
    found: list[object] = []
    for value in near:
        if isinstance(value, str):
            found += around(kind, value)
        elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            found += around(kind, Decimal(str(value)))
    return all_fitted(kind, found)

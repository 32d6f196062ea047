"""What a suite says of the rows that its application writes, beyond what the schema says."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from harness.generate.forms import Form, has_form
from harness.schema import Column, Table
from harness.suite.declarations import Names, Text
from harness.suite.names import matches
from harness.validation import Model, OneOrMore


def _dates_as_text(value: object) -> object:
    """TOML has dates of its own, and users need not quote them."""
    return str(value) if isinstance(value, date | time) else value


Value = Annotated[bool | int | float | str, BeforeValidator(_dates_as_text)]
Bound = Annotated[int | float | str, BeforeValidator(_dates_as_text)]

_OF_COLUMNS = ("values", "form", "pattern", "min", "max", "max_length", "null", "unique", "orphans")


class Rule(Model):
    """One `[[generate]]` entry."""

    table: Names
    column: Names | None = None
    values: Annotated[OneOrMore[Value], Field(min_length=1)] | None = None
    form: Form | None = None
    pattern: str | None = None
    min: Bound | None = None
    max: Bound | None = None
    max_length: PositiveInt | None = None
    null: bool | None = None  # false: never NULL; true: always NULL
    unique: Literal[True] | None = None  # the columns together, even without regard to case, accent or trailing space
    orphans: Literal[False] | None = None  # it always names a row of its parent, though no key says so
    check: Text | None = None  # SQL that no generated row of the table makes false
    reason: Text | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        given = [key for key in _OF_COLUMNS if getattr(self, key) is not None]
        if given and not self.column:
            raise ValueError(f"`{given[0]}` needs a `column`")
        if not given and (self.column or not self.check):
            raise ValueError(f"give a `check` for the table, or a `column` with one of {', '.join(_OF_COLUMNS)}")
        bounds = [on_a_scale(bound) for bound in (self.min, self.max) if bound is not None]
        if None in bounds:
            raise ValueError("`min` and `max` are numbers, or dates such as 2024-01-31")
        if not self.is_within(self.min):
            raise ValueError("`min` is above `max`")
        try:
            re.compile(self.pattern or "")
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"`pattern` is no regular expression: {error}") from None
        return self

    def covers(self, table: Table) -> bool:
        names = filter(None, (table.name, table.partition_of))
        return any(matches(table.fold(pattern), table.fold(name)) for name in names for pattern in self.table)

    def covers_column(self, table: Table, column: Column) -> bool:
        return any(matches(table.fold(pattern), table.fold(column.name)) for pattern in self.column or ())

    def unique_in(self, table: Table) -> tuple[str, ...]:
        """The columns that it calls unique together, if the table has them all."""
        names = [column.name for column in table.columns if self.unique and self.covers_column(table, column)]
        return tuple(names) if len(names) >= len(self.column or ()) else ()

    def admits(self, value: object) -> bool:
        if value is None:
            return self.null is not False
        if self.null:
            return False
        if self.values is not None and not any(_is_same(value, allowed) for allowed in self.values):
            return False
        if self.form and not has_form(self.form, str(value)):
            return False
        if self.pattern is not None and not re.fullmatch(self.pattern, str(value)):
            return False
        if self.max_length and len(value if isinstance(value, bytes) else str(value)) > self.max_length:
            return False
        return self.is_within(value)

    def is_within(self, value: object) -> bool:
        if value is None or (self.min is None and self.max is None):
            return True
        least, position, most = on_a_scale(self.min), on_a_scale(value), on_a_scale(self.max)
        if position is None:
            return False
        return (least is None or least <= position) and (most is None or position <= most)

    def line(self) -> str:
        """As an entry of the list `generate = [...]` in a suite file."""
        pairs = []
        for key, value in self.model_dump(exclude_none=True).items():
            if key in ("table", "column") and len(value) == 1:
                value = value[0]
            pairs.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
        return f"{{ {', '.join(pairs)} }}"


@dataclass(frozen=True)
class Guidance:
    """All that the generator takes from a suite."""

    rules: Sequence[Rule] = ()
    tenant_column: str | None = None
    parents: Mapping[str, str] = field(default_factory=dict)  # "table.column" to its parent, where no key says so
    # By table, the sets of columns in which rows are to differ, unless the caller pins all of a set.
    distinct: Mapping[str, Sequence[tuple[str, ...]]] = field(default_factory=dict)
    prefers_usual_labels: bool = False  # an enum takes its most usual label unless it is pinned, and not each in turn


def on_a_scale(value: object) -> Decimal | None:
    """A number as itself, and a date as seconds since 1970. None for anything else."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        try:
            moment = datetime.fromisoformat(str(value))
        except ValueError:
            return None
        return Decimal((moment.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds())
    return None if number.is_nan() else number


def _is_same(value: object, allowed: object) -> bool:
    if isinstance(value, str) or isinstance(allowed, str):
        return str(value) == str(allowed)
    if isinstance(value, Decimal):
        return float(value) == allowed
    return value == allowed

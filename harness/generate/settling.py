"""Replace what triggers took from the clock or from chance, so that a seed gives the same dump every time.

A default needs none of this, since the generator gives every column a value of its own.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from random import Random

from harness.engines import DatabaseError, Session
from harness.engines.filling import CLOCK
from harness.generate import forms
from harness.generate.conditions import has_word, text_with_routines
from harness.generate.rows import Row
from harness.schema import Catalog, Column, Table

_CHANCE = re.compile(r"uuid|rand", re.I)
_UUID_SHAPE = "-".join("_" * length for length in (8, 4, 4, 4, 12))
_FIXED = datetime.fromisoformat(CLOCK)
_UNITS = (1, 1000)  # of a second, in which an integer may count the time


class TriggerValues:
    """Make it before any row is inserted. It notes the values that are there, and so are to be left alone."""

    def __init__(self, session: Session, catalog: Catalog, tables: Sequence[Table]) -> None:
        self.session, self.catalog = session, catalog
        self.text = " ".join(trigger_texts(catalog))
        owners = {trigger.table for trigger in catalog.of_kind("trigger")}
        self.tables = []
        for table in tables:
            is_reached = table.name in owners or has_word(self.text, table.bare_name)
            if is_reached and table.partition_of is None and "forced row security" not in table.options:
                self.tables.append(table)
        self.start = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=1)  # the server's clock may differ
        self.earlier = {(table.name, column.name, value) for table, column, value in self._unsteady_values()}

    def settle(self, inserted: Sequence[Row], seed: int) -> list[str]:
        """Returns a warning for each column that keeps such values."""
        if not self.tables:
            return []
        session, random = self.session, Random(f"{seed} triggers")
        kept = {value for row in inserted for value in row.values.values()}
        kept.update(value for _, _, value in self.earlier if not _is_time(value))  # a trigger may copy an id
        replacements: dict[object, object] = {}
        changes = []
        for table, column, value in self._unsteady_values():
            if value not in kept and (table.name, column.name, value) not in self.earlier:
                if value not in replacements:
                    replacements[value] = _steady(value, random)
                changes.append((table, column.name, value))
        warnings = []
        if changes:
            with session.engine.filling.without_triggers(session, self.catalog):
                for table, name, value in changes:
                    change = f"{session.quote(name)} = {session.literal(replacements[value])}"
                    try:
                        with session.transaction():
                            session.execute(
                                f"UPDATE {table.source} SET {change} WHERE {session.matching({name: value})}"
                            )
                    except DatabaseError as error:
                        reason = str(error).partition(" DETAIL")[0]
                        warnings.append(f"a trigger gives {table.name}.{name} other values each time: {reason}")
        return list(dict.fromkeys(warnings))

    def _unsteady_values(self) -> Iterator[tuple[Table, Column, object]]:
        """In an order that does not depend on them."""
        session = self.session
        for table in self.tables:
            tests = {column.name: test for column in table.columns if (test := self._test(column))}
            if not tests:
                continue
            selected = [session.engine.filling.readable(session.engine, column) for column in table.columns]
            flags = [f"CASE WHEN {tests.get(column.name, '1 = 0')} THEN 1 ELSE 0 END" for column in table.columns]
            where = " OR ".join(tests.values())
            found = []
            for row in session.rows(f"SELECT {', '.join(selected + flags)} FROM {table.source} WHERE {where}"):
                cells = list(zip(table.columns, row, row[len(selected) :], strict=False))
                steady = repr([value for _, value, is_unsteady in cells if not is_unsteady])
                found.append((steady, [(column, value) for column, value, is_unsteady in cells if is_unsteady]))
            seen = set()
            for _, unsteady in sorted(found, key=lambda each: each[0]):
                for column, value in unsteady:
                    if (column.name, value) not in seen and _can_be_replaced(value):
                        seen.add((column.name, value))
                        yield table, column, value

    def _test(self, column: Column) -> str | None:
        """SQL that is true where the column holds the present time, or what may be a random id."""
        name, family = self.session.quote(column.name), column.kind.family
        if column.generated or column.identity:
            return None
        is_random_default = bool(column.default and _CHANCE.search(column.default.text))
        if family in ("uuid", "text") and is_random_default:
            return f"{name} IS NOT NULL"
        tests = []
        end = self.start + timedelta(days=3)
        if family in ("date", "timestamp", "text") or not column.kind.enforced:
            tests.append(f"{name} BETWEEN '{self.start.date()}' AND '{end.date()}'")
        if family == "integer" or not column.kind.enforced:
            first, last = forms.seconds_of(self.start), forms.seconds_of(end)
            tests += [f"{name} BETWEEN {first * unit} AND {last * unit}" for unit in _UNITS]
        if family == "uuid" and _CHANCE.search(self.text):
            tests.append(f"{name} IS NOT NULL")
        if family == "text" and _CHANCE.search(self.text):
            tests.append(f"{name} LIKE '{_UUID_SHAPE}'")
        return " OR ".join(tests) or None


def trigger_texts(catalog: Catalog) -> list[str]:
    return [text_with_routines(catalog, trigger) for trigger in catalog.of_kind("trigger")]


def _is_time(value: object) -> bool:
    return isinstance(value, int) or forms.has_form("date", str(value)) or forms.has_form("datetime", str(value))


def _can_be_replaced(value: object) -> bool:
    return _is_time(value) or re.fullmatch(r"[0-9a-fA-F-]{16,}", str(value)) is not None


def _steady(value: object, random: Random) -> object:
    text = str(value)
    if isinstance(value, int):
        return forms.seconds_of(_FIXED) * (1000 if value > 10**11 else 1)
    if forms.has_form("date", text):
        return str(_FIXED.date())
    if forms.has_form("datetime", text):
        return forms.spelt_like(_FIXED, text)
    if forms.has_form("uuid", text):
        return forms.text_in("uuid", 0, _FIXED, random.getrandbits(128), text)
    return "".join(random.choices("0123456789ABCDEF" if text.isupper() else "0123456789abcdef", k=len(text)))

"""Sequences, and the columns that draw on them."""

import re
from collections.abc import Iterator

from harness.checks.schema.upgrade import Rule, SchemaUpgrade, always, if_lost
from harness.codes import Codes
from harness.results import Finding
from harness.schema import Catalog, Column, Definition, Table

HARMLESS: dict[str, Rule] = {
    "min": lambda was, now: int(now or 0) <= int(was or 0),
    "max": lambda was, now: int(now or 0) >= int(was or 0),
    "type": always,  # its limits tell whether it is narrower
    "start": always,  # the sequence check looks at the next id
    "cache": always,
    "column": always,
    "unlogged": if_lost,
}
_NEXTVAL = re.compile(r"nextval\('([^']*)'")
_LARGEST = {"smallint": 2**15 - 1, "integer": 2**31 - 1}


def successor(sequence: Definition, upgrade: SchemaUpgrade) -> Definition | None:
    """The one that has its name under another owner, or its column under another name."""
    if namesake := upgrade.new.definition("sequence", sequence.name):
        return namesake
    for other in upgrade.new.attached_to(sequence.table or "", "sequence"):
        if _owner(other) == _owner(sequence):
            return other
    return None


def users(sequence: Definition, catalog: Catalog) -> Iterator[tuple[Table, Column]]:
    for table in catalog.stored_tables:
        for column in table.columns:
            is_owner = column.identity and _owner(sequence) == (table.name, column.name)
            if is_owner or sequence.name in _called_by(column):
                yield table, column


def _called_by(column: Column) -> list[str]:
    """The names of the sequences in its default."""
    return _NEXTVAL.findall(column.default.text.replace('"', "")) if column.default else []


def narrow(upgrade: SchemaUpgrade, codes: Codes) -> Iterator[Finding]:
    """A column that is made wider keeps its sequence, which then runs out as early as before."""
    before = {(table.name, column.name) for table, column, _ in _too_narrow(upgrade.old)}
    for table, column, sequence in _too_narrow(upgrade.new):
        kind = sequence.attributes["type"]
        message = f"column {column.name} is {column.declared_type}, and its sequence {sequence.name} is only {kind}"
        if (table.name, column.name) in before:
            message += ", as in the old store"
            yield codes.finding("sequence-narrow", table.name, message, object=column.name, severity="cosmetic")
        else:
            yield codes.finding("sequence-narrow", table.name, message, object=column.name)


def _too_narrow(catalog: Catalog) -> Iterator[tuple[Table, Column, Definition]]:
    by_name = {each.name: each for each in catalog.of_kind("sequence") if each.attributes.get("type") in _LARGEST}
    by_owner = {_owner(each): each.name for each in by_name.values()}
    for table in catalog.stored_tables:
        for column in table.columns:
            owned = by_owner.get((table.name, column.name), "") if column.identity else ""
            for sequence in filter(None, map(by_name.get, dict.fromkeys([owned, *_called_by(column)]))):
                if (column.kind.maximum or 0) > _LARGEST[str(sequence.attributes["type"])]:
                    yield table, column, sequence


def _owner(sequence: Definition) -> tuple[str | None, object]:
    return sequence.table, sequence.attributes.get("column")

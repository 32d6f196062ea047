"""Sequences, and the columns that draw on them."""

from collections.abc import Iterator

from harness.checks.schema.upgrade import Rule, SchemaUpgrade, always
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
}
_LARGEST = {"smallint": 2**15 - 1, "integer": 2**31 - 1}


def successor(sequence: Definition, upgrade: SchemaUpgrade) -> Definition | None:
    """The one that has its name under another owner, or its column under another name."""
    for other in upgrade.new.of_kind("sequence"):
        if other.name == sequence.name or (sequence.table and _owner(other) == _owner(sequence)):
            return other
    return None


def users(sequence: Definition, catalog: Catalog) -> Iterator[tuple[Table, Column]]:
    call = f"nextval('{sequence.name}'"
    for table in catalog.stored_tables:
        for column in table.columns:
            is_owner = column.identity and _owner(sequence) == (table.name, column.name)
            if is_owner or (column.default and call in column.default.text.replace('"', "")):
                yield table, column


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
    for sequence in catalog.of_kind("sequence"):
        if largest := _LARGEST.get(str(sequence.attributes.get("type"))):
            for table, column in users(sequence, catalog):
                if (column.kind.maximum or 0) > largest:
                    yield table, column, sequence


def _owner(sequence: Definition) -> tuple[str | None, object]:
    return sequence.table, sequence.attributes.get("column")

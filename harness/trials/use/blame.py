"""Whether a failed write is the database's fault, or only that of the row which the probe sent."""

import re
from collections.abc import Iterator, Sequence

from harness.engines.probing import Failure, Reason
from harness.schema import CheckConstraint, Table
from harness.schema.references import mentions, with_what_it_uses
from harness.schema.tokens import Token, UnreadableError, first_list, tokenize
from harness.schema.triggers import text_of_triggers
from harness.trials.use.clone import Clone

_PLACEHOLDERS = ("''", "0", "'0'")  # defaults that a new check may well be meant to rule out
_INSERT = re.compile(
    r"\bINTO\s+(?P<target>[^\s(]+)\s*(\((?P<columns>[^)]*)\))?\s*(?P<source>(VALUES|SELECT)[^;]*)", re.I
)


def is_fault(clone: Clone, table: Table, operation: str, failure: Failure, is_stored: bool) -> bool:
    """`is_stored` says that the values are those of a row that the table held."""
    if failure.reason is Reason.BROKEN:
        return True
    triggers = text_of_triggers(clone.catalog, table.name, operation)
    if not triggers or failure.in_trigger is False:
        return False
    if failure.reason in (Reason.VALUE, Reason.OVERFLOW):
        return is_stored and not clone.prober.reads_session_state(triggers)
    for other, columns in _refusing_columns(clone, failure):
        if other is not table and all(_is_fixed(triggers, other, name, clone) for name in columns):
            return True
    return False


def is_fault_of_default(clone: Clone, table: Table, failure: Failure, without_defaults: Failure | None) -> bool:
    if failure == without_defaults or failure.in_trigger:
        return False
    if failure.reason in (Reason.VALUE, Reason.OVERFLOW):
        defaults = " ".join(column.default.text for column in table.columns if column.default)
        if clone.prober.reads_session_state(with_what_it_uses(defaults, clone.catalog)):
            return False
    if failure.reason in (Reason.VALUE, Reason.OVERFLOW, Reason.BROKEN):
        return without_defaults is None or without_defaults.reason is Reason.CONSTRAINT
    check = _refusing_check(table, failure)
    if check is None or len(check.expression.columns) != 1:
        return False
    column = table.column(min(check.expression.columns))
    return bool(column and column.default and column.default.text not in _PLACEHOLDERS)


def _refusing_check(table: Table, failure: Failure) -> CheckConstraint | None:
    for check in table.checks:
        if failure.check in (check.name, check.expression.text):
            return check
    return None


def _refusing_columns(clone: Clone, failure: Failure) -> Iterator[tuple[Table, frozenset[str]]]:
    """Each table whose NOT NULL or check may be the one that refused, with the columns that it concerns."""
    for table in clone.catalog.tables.values():
        if failure.table and not mentions(failure.table, table.name):
            continue
        if failure.null_column and table.fold(failure.null_column) in table.not_null:
            yield table, frozenset([failure.null_column])
        elif (check := _refusing_check(table, failure)) and check.expression.columns:
            yield table, check.expression.columns


def _is_fixed(triggers: str, table: Table, column: str, clone: Clone) -> bool:
    """Whether the triggers insert into the table, and no row of the application's can change this column's value."""
    inserts = [insert for insert in _INSERT.finditer(triggers) if mentions(insert["target"], table.name)]
    for insert in inserts:
        listed = insert["columns"].split(",") if insert["columns"] else [each.name for each in table.columns]
        places = [place for place, name in enumerate(listed) if mentions(name, column)]
        values = _values(insert["source"], clone.session.engine.dialect)
        if places and not (places[0] < len(values) and _is_constant(values[places[0]])):
            return False
    return bool(inserts)


def _values(source: str, dialect: str) -> list[Sequence[Token]]:
    if not source.upper().startswith("VALUES"):
        return []
    try:
        return first_list(tokenize(source, dialect))[0]
    except UnreadableError:
        return []


def _is_constant(value: Sequence[Token]) -> bool:
    if len(value) != 1:
        return False
    return value[0].kind == "literal" or value[0].word in ("NULL", "TG_OP") or value[0].word.isdecimal()

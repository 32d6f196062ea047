"""Columns that are in the dump unmasked, and perhaps should not be."""

from collections.abc import Iterator, Sequence

from harness.checks.secrecy import is_secret_name, kind_of_secret_in
from harness.engines import Session
from harness.engines.dumping import Dumper, Masks, stored_columns
from harness.schema import Table

_ROWS = 1000  # looked at in each table
_CHARACTERS = 4000  # and in each value
_NOT_THE_SECRET = ("_at", "_id", "_type", "_count", "_url")


def suspects(original: Dumper, masks: Masks) -> Iterator[tuple[str, str]]:
    """Each column as a mask rule would name it, and why."""
    session = original.session
    for table in original.tables_with_rows():
        names = [
            column.name for column in stored_columns(table) if column.name not in masks.columns.get(table.name, ())
        ]
        for name, values in _samples(session, table, names).items():
            if values and (reason := _reason(name, "\n".join(values))):
                yield f"{table.name}.{name}", reason


def _samples(session: Session, table: Table, names: Sequence[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {name: [] for name in names}
    if not names:
        return found
    for row in session.stream(f"SELECT {session.names(names)} FROM {table.source} LIMIT {_ROWS}"):
        for name, value in zip(names, row, strict=True):
            if value and isinstance(value, str | bytes):
                start = value[:_CHARACTERS]
                found[name].append(start if isinstance(start, str) else start.decode("latin-1"))
    return found


def _reason(name: str, text: str) -> str | None:
    is_about_a_secret = name.lower().endswith(_NOT_THE_SECRET) and not name.lower().endswith("session_id")
    if is_secret_name(name) and not is_about_a_secret:
        return "is named like a secret"
    if kind := kind_of_secret_in(text):
        return f"holds what look like {kind}"
    return None

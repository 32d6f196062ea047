"""Compare rows in SQLite, with the old database attached to the new one's connection."""

import sqlite3

from harness.engines.abridging import LONGEST, abridged
from harness.engines.joining import JoiningMatcher
from harness.engines.session import Session
from harness.schema import Column

OLD_SIDE = "old_side"


def attached_matcher(old: Session, new: Session) -> JoiningMatcher:
    # The libsql package cannot add a function to a connection.
    if not isinstance(new.connection, sqlite3.Connection) or new.value("PRAGMA encoding") != "UTF-8":
        return JoiningMatcher(OLD_SIDE, _same_value)
    for session in (old, new):
        session.connection.create_function("harness_abridged", 1, abridged, deterministic=True)
    return _AbridgingMatcher(OLD_SIDE, _same_value)


class _AbridgingMatcher(JoiningMatcher):
    def abridged(self, value: str, column: Column) -> str:
        as_bytes = f"CAST({value} AS BLOB)"
        return (
            f"CASE WHEN {value} IS NULL OR length({as_bytes}) <= {LONGEST} THEN {value} "
            f"WHEN typeof({value}) = 'text' THEN CAST(harness_abridged({as_bytes}) AS TEXT) "
            f"ELSE harness_abridged({value}) END"
        )


def _same_value(left: str, right: str, old: Column, new: Column) -> str:
    # The plus signs stop affinity from making '007' equal to 7.
    test = f"+{left} IS +{right} COLLATE BINARY"
    if {old.kind.family, new.kind.family} != {"integer", "text"}:
        return test
    number, text = (left, right) if old.kind.family == "integer" else (right, left)
    return f"({test} OR typeof({number}) = 'integer' AND +{text} IS +CAST({number} AS TEXT) COLLATE BINARY)"

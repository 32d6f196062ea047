"""The statements of a PostgreSQL dump that a restore does not simply run, by their first words."""

import re
from collections.abc import Mapping
from itertools import product

from harness.engines.postgres.statements import words_of
from harness.engines.script import Statement

OUTSIDE_THE_DATABASE = (
    *product(("CREATE", "DROP", "ALTER"), ("DATABASE", "ROLE", "USER", "GROUP", "TABLESPACE")),
    ("ALTER", "SYSTEM"),
    ("UPDATE", "PG_CATALOG.PG_DATABASE"),
    ("REASSIGN", "OWNED"),
    ("DROP", "OWNED"),
    ("SET", "SESSION", "AUTHORIZATION"),
    ("SET", "ROLE"),
    ("SET", "LOCAL", "ROLE"),
    ("SET", "DEFAULT_TABLESPACE"),
    ("SET", "DEFAULT_WITH_OIDS"),
    ("CREATE", "PROCEDURAL", "LANGUAGE", "PLPGSQL"),
    ("CREATE", "OR", "REPLACE", "PROCEDURAL", "LANGUAGE"),
    ("CREATE", "LANGUAGE", "PLPGSQL"),
    ("SET", "TRANSACTION_TIMEOUT"),  # pg_dump 17 writes it, and older servers do not know it
    ("DROP", "EXTENSION", "IF", "EXISTS", "PLPGSQL"),
    ("DROP", "EXTENSION", "PLPGSQL"),
    *(("COMMENT", "ON", kind) for kind in ("DATABASE", "ROLE", "TABLESPACE", "EXTENSION", "SCHEMA")),
)
# Each of these would connect to another server, or needs a module that only the dump's own server had.
_NOT_RESTORED: Mapping[tuple[str, ...], str] = {
    **{(verb, "SUBSCRIPTION"): "subscription" for verb in ("CREATE", "ALTER", "DROP")},
    **{(verb, "USER", "MAPPING"): "user mapping" for verb in ("CREATE", "ALTER")},
    ("COMMENT", "ON", "SUBSCRIPTION"): "subscription",
    ("SECURITY", "LABEL"): "security label",
}
# Where the dump's role may not run these, the tables and rows are the same without them.
_OPTIONAL: Mapping[tuple[str, ...], str] = {
    ("SET",): "server setting",
    ("RESET",): "server setting",
    ("COMMENT", "ON"): "comment",
    ("CREATE", "PUBLICATION"): "publication",
    ("ALTER", "PUBLICATION"): "publication",
}
ROUTINES = (
    ("CREATE", "FUNCTION"),
    ("CREATE", "PROCEDURE"),
    ("CREATE", "OR", "REPLACE", "FUNCTION"),
    ("CREATE", "OR", "REPLACE", "PROCEDURE"),
)
_CHANGE = re.compile(r"\b(?:CREATE|ALTER|DROP|INSERT|UPDATE|DELETE|TRUNCATE|PERFORM|CALL|COPY)\s+(\w+)", re.I)


def _kind_in(kinds: Mapping[tuple[str, ...], str], statement: Statement) -> str | None:
    for phrase, kind in kinds.items():
        if statement.words[: len(phrase)] == phrase:
            return kind
    return None


def unrestored_kind(statement: Statement) -> str | None:
    return _kind_in(_NOT_RESTORED, statement)


def optional_kind(statement: Statement) -> str | None:
    if statement.words[:1] == ("DO",):
        changed = {kind.upper() for kind in _CHANGE.findall(statement.text)}
        if changed and changed <= {"ROLE", "USER", "DATABASE", "SYSTEM"}:
            return "role or database"
    if statement.words[:2] in (("SET", "TRANSACTION"), ("SET", "CONSTRAINTS")):  # these do not suit a savepoint
        return None
    return _kind_in(_OPTIONAL, statement)


def is_drop(statement: Statement) -> bool:
    if statement.starts_with([("DROP",), ("SELECT", "PG_CATALOG.LO_UNLINK")]):
        return True
    return statement.words[:1] == ("ALTER",) and "DROP" in words_of(statement.text)

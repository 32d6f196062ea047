"""Find what a name in a suite file stands for. `*` is any text, and case counts only where the engine counts it."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from harness.schema import Catalog, Column, Table

_DEFAULT_SCHEMAS = ("public.", "main.")


def matches(pattern: str, name: str) -> bool:
    """`*` stands for any characters, and nothing else is special."""
    if "*" not in pattern:
        return pattern == name
    return _compiled(pattern).fullmatch(name) is not None


def matches_loosely(pattern: str, name: str) -> bool:
    """For where no catalog is at hand."""
    return any(matches(spelling.lower(), name.lower()) for spelling in _spellings(pattern))


def tables_named(pattern: str, catalog: Catalog) -> list[Table]:
    if "*" not in pattern and (table := catalog.table(pattern)):
        return [table]
    return [catalog.tables[name] for name in _named(pattern, catalog.tables, catalog.fold)]


def columns_named(pattern: str, table: Table) -> list[Column]:
    names = _named(pattern, [column.name for column in table.columns], table.fold)
    return [column for column in table.columns if column.name in names]


def carried_over(pattern: str, name: str, target: str) -> str:
    """`target`, with each `*` filled with what that `*` of `pattern` stands for in `name`."""
    found = re.fullmatch(_compiled(pattern).pattern, name, re.S | re.I)
    for text in found.groups() if found else ():
        target = target.replace("*", text, 1)
    return target


def _named(pattern: str, names: Iterable[str], fold: Callable[[str], str]) -> list[str]:
    for spelling in dict.fromkeys(map(fold, _spellings(pattern))):
        if found := [name for name in names if matches(spelling, fold(name))]:
            return found
    return []


def _spellings(pattern: str) -> list[str]:
    """As it stands, and then as SQL would read it."""
    bare = pattern
    for schema in _DEFAULT_SCHEMAS:
        bare = bare.removeprefix(schema)
    unquoted = re.sub(r'["`]', "", bare)
    return [pattern, bare, unquoted if unquoted != bare else bare.lower()]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, pattern.split("*"))), re.S)

"""What of a seeded row is the same in every install: not its ids, times, tokens and password hashes."""

import re
import time
from dataclasses import dataclass
from decimal import Decimal

from harness.checks.comparison.loose import loosely
from harness.checks.comparison.spellings import as_text, read_moment
from harness.checks.secrecy import is_secret_name, kind_of_secret_in
from harness.engines.session import Row
from harness.schema import Catalog, Column, Table

_ID_NAME = re.compile(r"^(id|ID|Id)$|_(id|ID)$|[a-z]I[dD]$")
_TIME_NAME = re.compile(r"_at$|[a-z]At$|(?i:^(created|updated|modified)|timestamp)")
_RANDOM_DEFAULT = re.compile(r"(rand|uuid|now|time|nextval)\w*\(|current_", re.I)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)?")
_LONG_WORD = re.compile(r"[\w+/=-]{16,}", re.ASCII)
_RUN_OF_ONE_KIND = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_HEX = re.compile(r"(?=.*\d)[0-9a-f]+", re.I)
_LETTERS_A_WORD = 3.5  # names have longer runs of letters than this, on average, and random text has shorter ones
_RECENT = 7 * 86400  # seconds
_ANY = "\0any"


@dataclass(frozen=True)
class Steady:
    """The columns of one table of a fresh install that say which row it is."""

    names: tuple[str, ...]
    natural_keys: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, catalog: Catalog, table: Table, seeds: list[Row]) -> "Steady":
        names = []
        for position, column in enumerate(table.columns):
            values = [row[position] for row in seeds if row[position] is not None]
            is_mostly_random = 2 * sum(map(_is_random, values)) > len(values)
            if not (is_mostly_random or _varies(catalog, table, column)):
                names.append(column.name)
        keys = []
        for index in table.indexes:
            columns = filter(None, map(table.column, index.columns or ())) if index.unique else ()
            if key := tuple(column.name for column in columns if column.name in names):
                keys.append(key)
        return cls(tuple(names), tuple(keys))


def steady_text(value: object) -> str:
    """The value, with a mark in place of each part that another install would not repeat."""
    if value is None:
        return loosely(value)
    if _is_random(value):
        return _ANY
    text = loosely(value) if not isinstance(value, str) else _UUID.sub(_ANY, _MOMENT.sub(_ANY, loosely(value)))
    return _LONG_WORD.sub(lambda word: _ANY if _is_random_word(word[0]) else word[0], text)


def _varies(catalog: Catalog, table: Table, column: Column) -> bool:
    if column.generated or column.kind.family in ("date", "timestamp") or _TIME_NAME.search(column.name):
        return True
    if column.default and _RANDOM_DEFAULT.search(column.default.text):
        return True
    if is_secret_name(column.name) and column.name.lower() != "key":  # which names the rows of a table of settings
        return True
    for key in table.foreign_keys:
        target = catalog.table(key.target)
        for name, target_name in zip(key.columns, key.target_columns, strict=False):
            pointed_at = target.column(target_name) if target else None
            if table.fold(name) == table.fold(column.name) and target and pointed_at and _is_id(target, pointed_at):
                return True
    return _is_id(table, column)


def _is_id(table: Table, column: Column) -> bool:
    if column.identity or column.kind.family == "uuid":
        return True
    is_primary = any(index.primary and index.columns == (column.name,) for index in table.indexes)
    return column.kind.family == "integer" and (is_primary or _ID_NAME.search(column.name) is not None)


def _is_random(value: object) -> bool:
    """Or a time, which differs as surely."""
    if type(value) in (int, float, Decimal):
        return any(abs(float(as_text(value)) / per_second - time.time()) < _RECENT for per_second in (1, 1e3, 1e6, 1e9))
    text = as_text(value)
    if isinstance(value, bytes) and not text.isprintable():
        return True
    if text.isascii() and text.isdigit() and len(text) < 20:
        return _is_random(int(text))
    if _UUID.fullmatch(text) or read_moment(value) or kind_of_secret_in(text[:200]):
        return True
    return _LONG_WORD.fullmatch(text) is not None and _is_random_word(text)


def _is_random_word(word: str) -> bool:
    runs = _RUN_OF_ONE_KIND.findall(word)
    if _HEX.fullmatch(word):
        return True
    if word.islower() and word.isalnum():  # as a cuid is
        return len(runs) > 3
    is_mixed = not (word.islower() or word.isupper())
    return (is_mixed or word.isalnum()) and sum(map(len, runs)) < _LETTERS_A_WORD * len(runs)

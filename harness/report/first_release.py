"""A report of release 0.1.0 has no `object`, `rows` or `fingerprint`, so its findings are known by their messages."""

import re
from collections.abc import Hashable

from harness.results import Finding

_NUMBER = re.compile(r"\b\d+(?:,\d{3})*\b")
_ROWS = re.compile(r"\b(\d{1,18}(?:,\d{3}){0,6}) rows?\b")
_PLURAL = re.compile(r"# (\w+?)s\b")
_END_OF_START = re.compile(r"\n|: |\. (Its|The database) ")


def identity(found: Finding) -> Hashable:
    """A message's start names the column or index. Its numbers, and the values that follow, vary between runs."""
    about = _PLURAL.sub(r"# \1", _NUMBER.sub("#", _start(found)))
    if found.code.startswith(("drift.", "schema.")):  # it quotes no row, and another type is another finding
        about = found.message
    return found.severity, found.code, found.table, about


def rows_in(found: Finding) -> int:
    return sum(int(count.replace(",", "")) for count in _ROWS.findall(_start(found)))


def _start(found: Finding) -> str:
    return _END_OF_START.split(found.message, maxsplit=1)[0]

"""How long and how deep a piece of a schema may be."""

import re

from harness.errors import InputError

MAX_LENGTH = 1_000_000  # characters
MAX_DEPTH = 2000  # parentheses; PostgreSQL and MySQL write a sum of 900 terms with 900 levels

_PARENTHESES = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|([()])""")


def check_size(text: str, name: str) -> None:
    if len(text) > MAX_LENGTH:
        raise InputError(f"{name} is {len(text):,} characters long, over the limit of {MAX_LENGTH:,}. Split it.")
    if len(text) > MAX_DEPTH and (depth := depth_of(text)) > MAX_DEPTH:
        raise InputError(f"{name} is nested {depth:,} levels deep, over the limit of {MAX_DEPTH:,}. Split it.")


def depth_of(text: str) -> int:
    depth = deepest = 0
    for sign in _PARENTHESES.findall(text):
        if sign == "(":
            depth += 1
            deepest = max(deepest, depth)
        elif sign == ")":
            depth -= 1
    return deepest

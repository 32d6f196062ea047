"""Values that remember their type. Each reads and is written back as the plain text or number that it also is."""

import re
from collections.abc import Callable
from typing import Any, Self

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ARRAY_TOKEN = re.compile(rf'[{{}}]|{_QUOTED}|[^{{}},"]+', re.S)
_HSTORE_PAIR = re.compile(rf"({_QUOTED})=>({_QUOTED}|NULL)(?:, |\Z)", re.S)
_RANGE = re.compile(r'([\[(])"?([^,"]*)"?,"?([^,"]*)"?([\])])')
_ESCAPE = re.compile(r"\\(.)", re.S)

Decoder = Callable[[str], object]


class Real(float):
    """The exact value of a four-byte float."""


class Money(str):
    """Such as `-$1,234.50`."""


class Duration(str):
    """An interval, or a time of day."""


class NetworkAddress(str):
    """Of a host, a network or a network card."""


class Compound(str):
    """Its parts are decoded only when asked for, as nearly all values are equal as text."""

    decode_part: Decoder

    @classmethod
    def of(cls, decode_part: Decoder, text: str) -> Self:
        value = cls(text)
        value.decode_part = decode_part
        return value


class Array(Compound):
    @property
    def elements(self) -> list[Any] | None:
        return array_elements(self, self.decode_part)


class Range(Compound):
    @property
    def parts(self) -> list[Any] | None:
        return range_parts(self, self.decode_part)


def _decoded(decoder: Decoder, text: str) -> object:
    try:
        return decoder(text)
    except (ValueError, ArithmeticError):  # such as 'infinity', or the missing bound of a range
        return text


def array_elements(text: str, decoder: Decoder = str) -> list[Any] | None:
    """Of an array as PostgreSQL writes it, if the text is one, and counts from 1."""
    if not (text.startswith("{") and text.endswith("}")):
        return None
    open_lists: list[list[Any]] = [[]]
    written: list[str] = []
    for token in _ARRAY_TOKEN.findall(text):
        if written and written[-1] != "{" and token != "}":
            written.append(",")
        written.append(token)
        if token == "{":
            open_lists[-1].append([])
            open_lists.append(open_lists[-1][-1])
        elif len(open_lists) == 1:
            return None
        elif token == "}":
            open_lists.pop()
        else:
            open_lists[-1].append(None if token == "NULL" else _decoded(decoder, _unquoted(token)))
    if "".join(written) != text or len(open_lists) > 1 or len(open_lists[0]) > 1:
        return None
    return list(open_lists[0][0])


def range_parts(text: str, decoder: Decoder = str) -> list[Any] | None:
    """The two brackets, with the two bounds between them."""
    found = _RANGE.fullmatch(text)
    if found is None:
        return None
    return [found[1], _decoded(decoder, found[2]), _decoded(decoder, found[3]), found[4]]


def hstore_members(text: str) -> dict[str, str | None] | None:
    members, position = {}, 0
    while position < len(text):
        pair = _HSTORE_PAIR.match(text, position)
        if pair is None:
            return None
        members[_unquoted(pair[1])] = None if pair[2] == "NULL" else _unquoted(pair[2])
        position = pair.end()
    return members


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(r"\1", token[1:-1]) if token.startswith('"') else token

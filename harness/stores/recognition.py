"""Tell which engine a file of SQL is for, from its code. Each other engine takes the dumps of a default one."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from harness.engines import DEFAULT_ENGINES, get_engine
from harness.stores import dumps

_FLAGS = re.IGNORECASE | re.MULTILINE
_HEAD_START = 1  # of the engine that needs no server: one slight sign does not move a file off it
_LONGEST_CARRIED = 2**14  # characters of an unfinished statement that are read again with the next piece

_CONSTANTS = r"[\d\s,.()+]*"
_NOT_CODE = re.compile(
    rf"""(?=[-#/'"`\[iI])(?:
      (?P<rows>(?i:insert\ into\ [\w"`]+\ ?values){_CONSTANTS}(?:(?:'[^'\\]*'|NULL|-(?!-)){_CONSTANTS}){{0,1000}})
    | (?P<versioned>/\*!\d{{5}}\ )
    | (?P<comment>--[^\n]*|/\*.*?\*/)
    | (?P<hash>\#(?![>-])[^\n]*)
    # A backslash escapes a quote only where the string could not end there.
    | (?P<string>'[^']*(?:''[^']*)*'(?![\w'"])|'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'(?!'))
    | (?P<name>"[^"]*"|`[^`]*`|\[[^\W\d][\w ]*\])
    | (?P<unclosed>/\*|['"`]).*
    )""",
    re.DOTALL | re.VERBOSE,
)
_STAND_INS = {"rows": "insert ", "versioned": "/*!00000 ", "comment": " ", "hash": "#", "string": "''"}
_LEADING_COMMENTS = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/){0,1000}", re.DOTALL)


@dataclass(frozen=True)
class Recognition:
    engine: str
    line: int | None  # that shows or suggests it
    is_sure: bool = False
    weight: int = 0  # of the signs behind a guess


def recognise(path: Path) -> Recognition:
    """The first sure mark decides. Without one, the whole file is weighed."""
    signs: dict[tuple[str, str], int] = {}  # an engine and its pattern, and the first line that has it
    with closing(dumps.text_of(path)) as pieces:
        first = next(pieces, "")
        if shown := _by_header(first):
            return shown
        for line, code in _code_of(chain([first], pieces)):
            if shown := _by_sure_mark(code, line):
                return shown
            for name in DEFAULT_ENGINES:
                for pattern in get_engine(name).marks.weights:
                    if (name, pattern) not in signs and (found := re.search(pattern, code, _FLAGS)):
                        signs[name, pattern] = _line_of(found, line)
    guesses = [_weighed(name, signs) for name in DEFAULT_ENGINES]
    return max(guesses, key=lambda guess: guess.weight)


def _by_header(text: str) -> Recognition | None:
    comments = _LEADING_COMMENTS.match(text)
    for name in DEFAULT_ENGINES:
        for header in get_engine(name).marks.headers:
            if comments and (found := re.search(f"^{header}", comments[0], _FLAGS)):
                return Recognition(name, 1 + text.count("\n", 0, found.start()), is_sure=True)
    return None


def _by_sure_mark(code: str, line: int) -> Recognition | None:
    earliest: Recognition | None = None
    for name in DEFAULT_ENGINES:
        for pattern in get_engine(name).marks.sure:
            if found := re.search(pattern, code, _FLAGS):
                earliest = Recognition(name, _line_of(found, line), is_sure=True)
                code = code[: found.end() - 1]  # what follows may be rows, or the body of a routine
    return earliest


def _weighed(name: str, signs: dict[tuple[str, str], int]) -> Recognition:
    total = _HEAD_START if get_engine(name).server_spec is None else 0
    lines = []
    for pattern, weight in get_engine(name).marks.weights.items():
        if (name, pattern) in signs:
            total += weight
            if weight > 0:
                lines.append(signs[name, pattern])
    return Recognition(name, min(lines, default=None), weight=total)


def _line_of(found: re.Match[str], first_line: int) -> int:
    return first_line + found.string.count("\n", 0, found.end() - 1)


def _code_of(pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each piece as `Marks` expects it, with the number of its first line."""
    unclosed = ""  # the quote or comment in which the last piece ended

    def blanked(found: re.Match[str]) -> str:
        nonlocal unclosed
        kind, text = str(found.lastgroup), found[0]
        breaks = "\n" * text.count("\n")
        if kind == "unclosed":
            unclosed = found[kind]
            return breaks
        if kind == "name":
            return f"{text[0]}_{text[-1]}{breaks}"
        return _STAND_INS[kind] + breaks

    line, unfinished = 1, ";\n"
    for piece in pieces:
        text, unclosed = unclosed + piece, ""
        code = unfinished + _NOT_CODE.sub(blanked, text)
        code = code.replace("\ninsert ;", "\n").rstrip()  # or each plain row would be searched for every mark
        yield line - unfinished.count("\n"), code
        _, semicolon, rest = code.rpartition(";")
        unfinished = f"{semicolon}{rest}\n" if len(rest) < _LONGEST_CARRIED else ""
        line += piece.count("\n")

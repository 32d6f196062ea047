"""Fit text and tables into the terminal's 100 columns."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, zip_longest

from harness.report.text import printable

WIDTH = 100

_GAP = "  "  # between columns, and before a row that stands under a heading


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(char) in "WF" for char in text)


def wrapped(text: str, first: str = "", rest: str = "    ") -> str:
    """Each of its lines, broken between words where that is enough. `first` and `rest` indent them."""
    lines: list[str] = []
    for given in printable(text).expandtabs(4).split("\n"):
        line = indent = rest if lines else first
        for word in _words(given, WIDTH - max(len(first), len(rest))):
            if line != indent and width(line + word) > WIDTH:
                lines.append(line)
                line, indent, word = rest, rest, word.lstrip()
            line += word
        lines.append(line)
    return "\n".join(lines)


def _words(line: str, room: int) -> Iterator[str]:
    """Each with the spaces before it. One that no line could hold comes in pieces."""
    for word in re.findall(r" *[^ ]+", line.rstrip()):
        if width(word) <= room:
            yield word
            continue
        size = room if word.isascii() else room // 2
        for start in range(0, len(word), size):
            yield word[start : start + size]


def fitted(
    rows: Sequence[Sequence[object]], headings: Sequence[str], names: int = 1, paint: Callable[[str], str] = str
) -> str:
    """A table. If it is too wide, the first of its `names` columns become headings over their rows, one by one.

    `paint` colours the last column.
    """
    body = [list(map(_on_one_line, row)) for row in rows]
    head = _heading_rows(headings)
    widths = [max(map(width, column)) for column in zip(*head, *body, strict=True)]
    lifted = 0
    while lifted < names and _table_width(widths, lifted) > WIDTH:
        lifted += 1

    def line(values: Sequence[str], paint: Callable[[str], str] = str) -> str:
        cells = [_padded(value, room) for value, room in zip(values[:-1], widths, strict=False)]
        cells.append(paint(values[-1]))
        indent = _GAP if lifted else ""
        return (indent + _GAP.join(cells[lifted:])).rstrip()

    lines = [line(row) for row in head]
    lines.append(line(["-" * room for room in widths]))
    for title, group in groupby(body, lambda row: row[:lifted]):
        if title:
            lines.append(wrapped(_GAP.join(title), "", " "))
        lines += [line(row, paint) for row in group]
    return "\n".join(lines)


def _on_one_line(value: object) -> str:
    return " ".join(printable(str(value)).split())


def _padded(value: str, room: int) -> str:
    return value + " " * (room - width(value))


def _heading_rows(headings: Sequence[str]) -> list[tuple[str, ...]]:
    """Headings of several lines all end on the last row."""
    upwards = [reversed(printable(heading).split("\n")) for heading in headings]
    rows = list(zip_longest(*upwards, fillvalue=""))
    rows.reverse()
    return rows


def _table_width(widths: Sequence[int], lifted: int) -> int:
    """Once that many of its first columns have become headings."""
    shown = widths[lifted:]
    gaps = len(shown) if lifted else len(shown) - 1
    return sum(shown) + gaps * len(_GAP)

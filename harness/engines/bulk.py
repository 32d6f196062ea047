"""Sort the rows of a bulk catalog query by what they describe."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from harness.engines.session import Row


def by_first(rows: Iterable[Row]) -> defaultdict[Any, list[Row]]:
    """The rest of each row, under its first value."""
    found = defaultdict(list)
    for row in rows:
        found[row[0]].append(row[1:])
    return found


def group(rows: Iterable[Row], width: int) -> Iterator[tuple[Row, list[Row]]]:
    """Runs of rows that share their first `width` values."""
    for head, members in groupby(rows, key=lambda row: row[:width]):
        yield head, [row[width:] for row in members]


def present(**attributes: Any) -> dict[str, Any]:
    """The attributes that have a value, named in words."""
    return {name.replace("_", " "): "yes" if value is True else value for name, value in attributes.items() if value}

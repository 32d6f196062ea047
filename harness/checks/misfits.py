"""Values that are not what their column claims to hold, where the engine lets that happen."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from harness.checks.comparison import documents
from harness.checks.comparison.changes import Changes
from harness.checks.lineage import Lineage
from harness.checks.snapshot import Snapshot
from harness.schema import Column, Table
from harness.schema.types import Family


def _is_json(text: str) -> bool:
    return documents.parse(text) is not documents.NOT_JSON


def _is_number(text: str) -> bool:
    return False  # such a column stores a text that spells a number as that number


def _is_time(text: str) -> bool:
    return any(map(str.isdigit, text))  # applications write times in too many ways to ask for more


_FITS: dict[Family, Callable[[str], bool]] = {
    "json": _is_json,
    **dict.fromkeys(("integer", "decimal", "float"), _is_number),
    **dict.fromkeys(("date", "time", "timestamp"), _is_time),
}


@dataclass(frozen=True)
class Misfits:
    column: Column
    count: int
    earlier: int  # in the old store, if the column claimed the same there


def find(lineage: Lineage, changes: Changes) -> Iterator[Misfits]:
    """Only a column whose claim or whose values are new is read."""
    table = changes.new
    if table is None or not lineage.new.rows_in(table):
        return
    for column in table.columns:
        fits = _FITS.get(column.kind.family)
        if column.kind.enforced or fits is None:
            continue
        old_name = lineage.old_column(table.name, column.name)
        was = changes.old.column(old_name) if changes.old and old_name else None
        if was and _FITS.get(was.kind.family) is not fits:
            was = None
        if was and not (changes.added or changes.rewritten or column.name in changes.filled):
            continue
        if count := _count(lineage.new, table, column, fits):
            earlier = _count(lineage.old, changes.old, was, fits) if changes.old and was else 0
            if count > earlier:
                yield Misfits(column, count, earlier)


def _count(at: Snapshot, table: Table, column: Column, fits: Callable[[str], bool]) -> int:
    name = at.session.quote(column.name)
    # Numbers sort before every text, so this leaves them out, and NULLs too.
    with closing(at.session.stream(f"SELECT {name} FROM {table.source} WHERE {name} >= ''")) as values:
        return sum(isinstance(value, str) and not fits(value) for (value,) in values)

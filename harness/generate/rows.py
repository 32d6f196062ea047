"""Generated rows, and the SQL that inserts them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.engines import Engine
from harness.schema import Table

DEFAULT = object()  # as a column's value: leave it out of the INSERT, so that the engine gives it one


@dataclass(frozen=True)
class Row:
    table: Table
    values: Mapping[str, object]  # None, bool, int, Decimal, float, bytes, or text as the engine reads it
    is_deferred: bool = False  # it is in a cycle of keys, which a later row closes
    tenant: object = None  # for whom it was written


@dataclass(frozen=True)
class Insertion:
    """Either the rows that were inserted, or the reason why none was."""

    rows: Sequence[Row] = ()  # in the order of their INSERTs, so parents come first
    row: Row | None = None  # the one that was asked for
    reason: str | None = None


def as_sql(engine: Engine, rows: Sequence[Row]) -> str:
    """A statement to a line. It works as an overlay on the store that the rows were made for."""
    lines = []
    for group in in_groups(rows):
        lines += inserts(engine, group)
    lines += advances(engine, rows)
    return "".join(f"{line};\n" for line in lines)


def in_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Each row alone, except that the rows of a cycle are together."""
    group = []
    for row in rows:
        group.append(row)
        if not row.is_deferred:
            yield group
            group = []
    if group:
        yield group


def inserts(engine: Engine, group: Sequence[Row]) -> list[str]:
    statements = [engine.filling.insert(engine, row.table, row.values) for row in group]
    return engine.filling.together(statements) if len(statements) > 1 else statements


def advances(engine: Engine, rows: Iterable[Row]) -> Iterator[str]:
    """The statements that put sequences ahead of the rows' ids."""
    for row in rows:
        for column in row.table.columns:
            if not (column.identity or column.default):
                continue
            if statement := engine.filling.advance(engine, row.table, column, row.values.get(column.name)):
                yield statement

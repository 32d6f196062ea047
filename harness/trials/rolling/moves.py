"""New columns that the upgrade filled from old rows. The old release's writes may not reach them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from harness.generate.tables import TableProfile
from harness.generate.values import ColumnValues
from harness.results import Finding
from harness.schema import Column, Table
from harness.schema.references import mentions
from harness.schema.triggers import text_of_triggers
from harness.trials.rolling.findings import CODES
from harness.trials.rolling.sides import RollingSide, RollingSides
from harness.trials.rolling.statements import OldStatement, Values

_SAMPLE = 500  # values of a new column


@dataclass(frozen=True)
class FilledColumn:
    table: Table  # of the old store
    source: str | None  # None where the new values are computed, and it is not known from which column
    holder: Table  # of the upgraded store
    column: Column

    @property
    def is_in_place(self) -> bool:
        return self.holder.name == self.table.name


def find_moves(sides: RollingSides, tables: Collection[Table], ledgers: Collection[str]) -> Iterator[FilledColumn]:
    """From the rows of the store, so call it before any write."""
    for holder in sides.new.catalog.stored_tables:
        was = sides.old.catalog.table(holder.name)
        for column in holder.columns:
            if holder.name in ledgers or (was and was.column(column.name)) or _fills_itself(sides.new, column):
                continue
            values = _texts(sides.new, holder, column, {})
            if not values or (len(values) == 1 and column.default and min(values) in column.default.text):
                continue
            if was and was in tables and (move := _move_in_place(sides, was, holder, column, values)):
                yield move
            elif not _is_key(holder, column.name):
                for table in tables:
                    if table is not was and (source := _far_source(sides, table, holder, column, values)):
                        yield FilledColumn(table, source, holder, column)


def try_move(sides: RollingSides, move: FilledColumn, hide_values: bool) -> Iterator[Finding]:
    """An insert and then an update, each with a value that no row has."""
    profile, writes = sides.generator.profiles.of(move.table.name), sides.writes(move.table)
    row = sides.insert(move.table, {move.source: _new_value(profile, move.source)} if move.source else {})
    if row is None or not sides.new_has(move.table, row):
        return
    if move.source is None:
        if not mentions(text_of_triggers(sides.new.catalog, move.holder.name, "insert"), move.column.name):
            yield _finding(move, writes.insert(row), hide_values)
    elif not _has_followed(sides, move, row):
        yield _finding(move, writes.insert(row), hide_values)
    elif move.source not in writes.key_of(row):
        update = writes.update(row, {move.source: _new_value(profile, move.source)})
        if sides.both_take(update, move.source) and not _has_followed(sides, move, row):
            yield _finding(move, update, hide_values)


def _finding(move: FilledColumn, statement: OldStatement, hide_values: bool) -> Finding:
    place = move.column.name if move.is_in_place else f"{move.holder.name}.{move.column.name}"
    moved = f"copied {move.source} to {place}" if move.source else f"computed {place} for the rows that it found"
    message = (
        f"the upgrade {moved}, and the old release's {statement.operation} does not reach {place}\n"
        f"The statement is: {statement.shown(hide_values)}\n"
        "Keep it filled with a trigger while the old release runs, or fill it again after that has stopped."
    )
    return CODES.finding("moved", move.table.name, message, object=move.source or move.column.name, cause=place)


def _has_followed(sides: RollingSides, move: FilledColumn, row: Values) -> bool:
    """Whether the new column has the value that the row now has in the old one."""
    key, source = sides.writes(move.table).key_of(row), move.table.column(move.source or "")
    assert source
    written = _texts(sides.old, move.table, source, key)
    if not written:
        return True
    if move.is_in_place:
        return _texts(sides.new, move.holder, move.column, key) == written
    return bool(sides.new.select("1", move.holder.source, {move.column.name: min(written)}))


def _new_value(profile: TableProfile, name: str) -> object:
    usual = profile.columns[name]
    unique = ColumnValues(usual.engine, usual.column, usual.stored, usual.conditions, usual.rules, is_unique=True)
    return unique.usual(profile.random, profile.next_number(), profile.next_moment())


def _fills_itself(side: RollingSide, column: Column) -> bool:
    constant = ColumnValues(side.session.engine, column, (), (), (), is_unique=False).default
    return bool(column.generated or column.identity or (column.default and constant is None))


def _move_in_place(
    sides: RollingSides, was: Table, holder: Table, column: Column, values: set[str]
) -> FilledColumn | None:
    """Where a column is gone, that has its own finding, and the new values are likely to be that column's."""
    profile = sides.generator.profiles.of(was.name)
    for name in profile.columns:
        if _is_copy(sides, profile, name, holder, column, values):
            return None if name in sides.gone[was.name] else FilledColumn(was, name, holder, column)
    return FilledColumn(was, None, holder, column) if len(values) > 1 and not sides.gone[was.name] else None


def _is_copy(
    sides: RollingSides, profile: TableProfile, name: str, holder: Table, column: Column, values: set[str]
) -> bool:
    """A single value may be the same by chance, unless it is a text."""
    sample = _sample(profile, name)
    if not sample or not sample <= values or (len(sample) == 1 and profile.columns[name].kind.family != "text"):
        return False
    writes = sides.writes(profile.table)
    rows = [row.values for row in profile.stored if row.values.get(name) is not None]
    return all(_texts(sides.new, holder, column, writes.key_of(row)) <= {str(row[name])} for row in rows)


def _far_source(sides: RollingSides, table: Table, holder: Table, column: Column, values: set[str]) -> str | None:
    """In another table, a few numbers or truths are alike by chance."""
    profile = sides.generator.profiles.of(table.name)
    for name, source in profile.columns.items():
        sample = _sample(profile, name)
        if not sample or not sample <= values or _is_key(table, name) or name in sides.gone[table.name]:
            continue
        is_telling = source.kind.family in ("text", "json", "uuid") or len(sample) > 2
        if is_telling and _went_with_their_keys(sides, profile, name, holder, column):
            return name
    return None


def _went_with_their_keys(sides: RollingSides, profile: TableProfile, name: str, holder: Table, column: Column) -> bool:
    """Whether each value stands in a row that also has the key of the row that it came from."""
    session, writes = sides.new.session, sides.writes(profile.table)
    selected = ", ".join(session.engine.filling.readable(session.engine, each) for each in holder.columns)
    rows = sides.new.rows(f"SELECT {selected} FROM {holder.source} WHERE {_filled(sides.new, column)} LIMIT {_SAMPLE}")
    held = [set(map(str, row)) for row in rows]
    for row in profile.stored:
        if row.values.get(name) not in (None, ""):
            wanted = {str(value) for value in (row.values[name], *writes.key_of(row.values).values())}
            if not any(wanted <= each for each in held):
                return False
    return True


def _filled(side: RollingSide, column: Column) -> str:
    return f"{side.session.quote(column.name)} IS NOT NULL"


def _is_key(table: Table, name: str) -> bool:
    primary = [index.columns for index in table.indexes if index.primary]
    return (name,) in primary or any(name in key.columns for key in table.foreign_keys)


def _sample(profile: TableProfile, name: str) -> set[str]:
    return set(map(str, profile.columns[name].stored)) - {""}


def _texts(side: RollingSide, table: Table, column: Column, key: Values) -> set[str]:
    """A column's values, as text so that those of different types can be compared."""
    session = side.session
    selected = session.engine.filling.readable(session.engine, column)
    condition = f"{_filled(side, column)} AND {session.matching(key)}"
    rows = side.rows(f"SELECT {selected} FROM {table.source} WHERE {condition} LIMIT {_SAMPLE}")
    return {str(value) for (value,) in rows}

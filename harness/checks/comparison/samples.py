"""Read whole the few lost and filled rows that other checks take a closer look at."""

from harness.checks.comparison.changes import KEPT_ROWS, Changes
from harness.engines.matching import Selection, Sides
from harness.engines.session import Row


def make_samples_whole(changes: Changes, sides: Sides) -> None:
    """For rows of which only some columns were read."""

    def whole(row: Row) -> Row:
        found = _with_key_of(row, sides, among=sides.old)
        return found[0] if len(found) == 1 else row

    changes.lost_rows = [dict(zip(row, whole(tuple(row.values())), strict=True)) for row in changes.lost_rows]
    for name, fills in changes.fills.items():
        changes.fills[name] = [(whole(row), now) for row, now in fills]


def sample_fills(changes: Changes, sides: Sides, position: int) -> None:
    """For a column whose filled NULLs the engine only counted."""
    old = sides.old
    sql = f"{old.query} WHERE {old.session.quote(old.columns[position].name)} IS NULL LIMIT {KEPT_ROWS}"
    fills = changes.fills.setdefault(sides.new.columns[position].name, [])
    for row in list(old.session.stream(sql)):
        fills += [(row, now[position]) for now in _with_key_of(row, sides, among=sides.new)]


def _with_key_of(row: Row, sides: Sides, among: Selection) -> list[Row]:
    key = {among.columns[position].name: row[position] for position in sides.key}
    return list(among.session.stream(f"{among.query} WHERE {among.session.matching(key)}"))

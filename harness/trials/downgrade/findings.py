"""The trial's codes, and what a failed step is about."""

from collections.abc import Sequence

from harness.codes import Codes
from harness.run.attempt import Attempt
from harness.schema import Column
from harness.schema.diff import Difference
from harness.schema.references import mentions

CODES = Codes(
    "downgrade",
    errors=["failed", "schema-differs", "rows-differ", "damaged", "redo-failed", "redo-differs", "row-refused"],
    warnings=["value-cut", "backfill-stays"],
    notes=["not-restored", "null-filled", "untried"],
)


def error_text(attempt: Attempt) -> str:
    statement = attempt.server_error.statement if attempt.server_error else ""
    return f"{attempt.complaint} {statement}"


def blame(attempt: Attempt, differences: Sequence[Difference]) -> tuple[str | None, str | None]:
    """The table and the object that the error names, of those that the upgrade changed."""
    said = error_text(attempt)

    def is_named(name: str | None) -> bool:
        return name is not None and mentions(said, name)

    named = [each for each in differences if is_named(each.object)]
    if not named and "not null" in said.lower():  # SQLite does not say which column it cannot add
        named = list(filter(_needs_a_value, differences))
    named = [each for each in named if is_named(each.table)] or named
    if len({(each.table, each.object) for each in named}) == 1:
        return named[0].table, named[0].object
    tables = {each.table for each in differences if is_named(each.table)}
    return (tables.pop() if len(tables) == 1 else None), None


def _needs_a_value(difference: Difference) -> bool:
    column = difference.things[1]
    is_gone = difference.what == "column-missing" and isinstance(column, Column)
    return is_gone and not (column.nullable or column.default)

"""The false alarms of release 0.1.0. A suite that accepts one must not fail now that it is no longer raised."""

from collections.abc import Iterator, Sequence

from harness.results import CellResult
from harness.suite.intent import Intent
from harness.suite.names import matches, matches_loosely

# That release could raise these wrongly on any table.
_ANYWHERE = (
    # It did not see that another object had taken over the work, or that one went with a dropped column.
    *("schema.index-lost", "schema.check-lost", "schema.foreign-key-lost", "schema.default-lost"),
    *("schema.trigger-lost", "schema.view-lost", "schema.policy-lost"),
    # It knew fewer spellings of one expression, and compared fewer kinds of object.
    *("drift.*-changed", "drift.check-*", "drift.column-default", "drift.column-generated", "drift.column-collation"),
    *("*.not-compared", "*.schema-differs", "rerun.schema-changed", "coverage.*", "upgrade.no-change"),
    # It took old damage for new after a rename, and a view over row security for a broken one.
    *("integrity.*", "tenant.parent-differs", "tenant.blank-owner", "sequence.behind"),
    # It knew fewer spellings of one value, and fewer of the values that differ from run to run.
    *("rows.move-differs", "rows.assertion-failed", "*.rows-differ", "*.ledger-differs", "*.unsteady"),
)
_ABOUT_ROWS = ("rows.*", "tenant.owner-changed")


def may_have_been_one(code: str, table: str | None, suite: Intent, cells: Sequence[CellResult]) -> bool:
    """Whether that release may have given a finding that these cells lack. `table` is a pattern."""
    if any(matches(pattern, code) for pattern in _ANYWHERE):
        return True
    suspects = [name for cell in cells for name in cell.ledgers]  # it knew fewer
    if any(matches(pattern, code) for pattern in _ABOUT_ROWS):
        suspects += [name for cell in cells for name in cell.retyped]
        suspects += _declared_tables(suite)
    return table is not None and any(matches_loosely(table, name) or matches_loosely(name, table) for name in suspects)


def _declared_tables(suite: Intent) -> Iterator[str]:
    """That release passed over a declaration with a name in another case, or with a star for a column."""
    for rename in suite.rename:
        yield rename.table
        if rename.column is None:
            yield rename.to
    for declaration in (*suite.rewrite, *suite.drop, *suite.delete, *suite.ledger):
        yield from declaration.table

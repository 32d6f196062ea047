"""The past versions of rows, which a system-versioned table keeps."""

from harness.engines.base import Session
from harness.schema import Table

KEEP_GIVEN_TIMES = "SET system_versioning_insert_history = 1"
ALL_VERSIONS = "FOR SYSTEM_TIME ALL"
OPTION = "system versioning"  # of a table in the catalog

_PERIOD = """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = {} AND generation_expression IN ('ROW START', 'ROW END')
    ORDER BY generation_expression DESC"""


def period_of(session: Session, table: str) -> tuple[str, ...]:
    """The columns that say when a version began and ended. Empty if they hold transactions' ids, not times."""
    declared = session.rows(_PERIOD.format(session.literal(table)))
    if any(kind != "timestamp" for _, kind in declared):
        return ()
    return tuple(name for name, _ in declared) or ("row_start", "row_end")


def past_versions(session: Session, table: Table, until: object) -> tuple[int, object]:
    period = period_of(session, table.name) if OPTION in table.options else ()
    if not period:
        return 0, None
    end = session.quote(period[1])
    latest = "NOW(6)" if until is None else session.literal(until)
    query = f"SELECT COUNT(*), MAX({end}) FROM {table.source} {ALL_VERSIONS} WHERE {end} <= {latest}"
    count, last = session.rows(query)[0]
    return count, last

"""A view may have a new body, but queries name its columns."""

import logging
from collections.abc import Iterator

from harness.checks.evidence import Evidence
from harness.checks.schema.upgrade import SchemaUpgrade
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.results import Finding
from harness.schema import Definition

logger = logging.getLogger(__name__)


def lost_columns(evidence: Evidence, upgrade: SchemaUpgrade, codes: Codes) -> Iterator[Finding]:
    """Not those that went, or took another name, with a table's column."""
    for difference in upgrade.differences:
        now, was = difference.things
        if not (isinstance(was, Definition) and isinstance(now, Definition) and was.kind == "view"):
            continue
        try:
            gone = _columns_of(was, evidence.old) - _columns_of(now, evidence.new)
        except DatabaseError as error:  # it was broken before, or the integrity check says that it is now
            logger.debug("The columns of the view %s cannot be read: %s", now.name, error)
            continue
        gone -= _gone_from_tables(evidence)
        if gone:
            message = f"view {now.name} no longer has {', '.join(sorted(gone))}"
            yield codes.finding("view-changed", difference.table, message, object=difference.object, cause=message)


def _columns_of(view: Definition, at: Snapshot) -> set[str]:
    """One that is named only by its expression is left out, for a respelling changes that name."""
    no_rows = f"(SELECT * FROM {view.source} WHERE 1 = 0)"
    (nulls,) = at.session.records(f"SELECT v.* FROM (SELECT 1) one LEFT JOIN {no_rows} v ON 1 = 1")
    return {name.lower() for name in nulls if name.isidentifier()}


def _gone_from_tables(evidence: Evidence) -> set[str]:
    gone = set()
    for table in evidence.old.catalog.tables.values():
        twin = evidence.new.catalog.table(evidence.intent.new_table(table.name))
        gone |= {column.name.lower() for column in table.columns if not (twin and twin.column(column.name))}
    return gone

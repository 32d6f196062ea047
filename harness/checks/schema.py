"""What the old schema had and the upgraded one lacks.

A fresh install that replays the same migrations loses the same things, so drift cannot show them.
"""

from collections.abc import Iterable, Iterator

from harness.checks.drift import finding_of
from harness.checks.evidence import Check, Evidence
from harness.codes import Codes
from harness.results import Finding
from harness.schema import Catalog, CheckConstraint, Column, ForeignKey, Index, Table
from harness.schema.diff import Difference
from harness.schema.keys import logical

_DEFINITIONS = {"trigger-missing": "trigger-lost", "view-missing": "view-lost", "policy-missing": "policy-lost"}


CODES = Codes(
    "schema",
    warnings=[
        *("index-lost", "predicate-lost", "trigger-lost", "check-lost", "default-lost"),
        *("foreign-key-lost", "not-null-lost", "view-lost", "policy-lost"),
    ],
    cosmetic=["not-compared"],
)


class SchemaCheck(Check):
    name, codes, order = "schema", CODES, 60

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        old, new = evidence.expected, evidence.new.catalog
        for difference in evidence.differences:
            was, table = old.table(difference.table or ""), new.table(difference.table or "")
            if was and table is None:
                continue
            if lost := _DEFINITIONS.get(difference.what) or (was and table and _lost(difference, was, table, new)):
                yield finding_of(difference, CODES, lost, ("the upgraded store", "the old store"))
        if not (evidence.fresh and evidence.finished):  # or else drift says so
            for definition in new.definitions:
                if not definition.compared:
                    message = f"{definition.kind} {definition.name} was not compared"
                    table_name = definition.table or definition.name
                    yield CODES.finding("not-compared", table_name, message, object=definition.name)


def _lost(difference: Difference, old: Table, new: Table, catalog: Catalog) -> str | None:
    """What goes with a dropped column or table is no loss of its own."""

    def remain(names: Iterable[str]) -> bool:
        return all(new.column(name) or not old.column(name) for name in names)

    if difference.what in ("name", "index-constraint"):
        return None
    match difference.things:
        case (now, Index() as was):
            columns = {name for part in logical(old, was).parts for name in part.expression.columns}
            if isinstance(now, Index) and was.predicate and not now.predicate:
                return "predicate-lost"
            serves_a_key = (
                was.constraint and not was.unique and any(was.columns == key.columns for key in old.foreign_keys)
            )
            return "index-lost" if remain(columns) and not (serves_a_key or _is_widened(was, new)) else None
        case (None, CheckConstraint() as was):
            return "check-lost" if remain(was.expression.columns) else None
        case (_, ForeignKey() as was):
            return "foreign-key-lost" if remain(was.columns) and catalog.table(was.target) else None
        case (Column() as now, Column() as was):
            joins_a_wider_key = any(now.name in key and len(key) > 1 for key in new.keys[:1])
            stops_numbering = difference.what == "column-identity" and not joins_a_wider_key
            if (stops_numbering or difference.what == "column-default") and not (now.default or now.identity):
                return "default-lost"
            return "not-null-lost" if difference.what == "column-nullability" and now.nullable else None
        case _ if difference.what == "table-changed" and "row security" in old.options.keys() - new.options.keys():
            return "policy-lost"
    return None


def _is_widened(index: Index, table: Table) -> bool:
    return index.primary and any(set(key) >= set(index.columns or ()) for key in table.keys[:1])

"""Damage that the old store did not have."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from harness.checks import misfits, orphans
from harness.checks.evidence import Check, Evidence
from harness.checks.lineage import Lineage
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.engines.probing import Reason
from harness.results import Finding
from harness.schema import ForeignKey
from harness.suite.intent import Intent
from harness.wording import rows

CODES = Codes(
    "integrity",
    errors=["foreign-key", "invalid-index", "null", "broken-view", "damaged", "not-json"],
    warnings=["key-over-orphans", "wrong-type"],
)
_NULL_IN = "NULL value in "  # then the table, a dot and the column


class _Problem(NamedTuple):
    name: str  # of its code
    table: str | None
    what: str
    object: str | None = None


class IntegrityCheck(Check):
    name, codes, order = "integrity", CODES, 50

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        yield from check(evidence.old, evidence.new, evidence.intent)
        lineage = Lineage(evidence.old, evidence.new, evidence.intent)
        for changes in evidence.changes:
            if not changes.is_ledger:
                for found in misfits.find(lineage, changes):
                    yield _misfit_finding(changes.table, found)


def check(old: Snapshot, new: Snapshot, intent: Intent) -> Iterator[Finding]:
    for found in orphans.find(Lineage(old, new, intent)):
        yield from _orphan_findings(found)
    yield from _new_problems(old, new, intent)


def _orphan_findings(found: orphans.Orphans) -> Iterator[Finding]:
    table, key = found.table.name, found.key
    what = f"{', '.join(key.columns)} points at no row of {key.target}"
    if found.made:
        message = f"{what}: {rows(found.made)}"
        if found.count > found.made:
            message += f", besides {found.count - found.made:,} of the old store"
        yield CODES.finding("foreign-key", table, message, object=key.name or None, rows=found.made, cause=what)
    elif found.is_key_new and not _spares_old_rows(key):
        message = f"a new foreign key is declared over old rows that break it, as {what}: {rows(found.count)}"
        yield CODES.finding("key-over-orphans", table, message, object=key.name or None, rows=found.count, cause=what)


def _spares_old_rows(key: ForeignKey) -> bool:
    said = " ".join(f"{name} {value}" for name, value in key.options.items()).upper().replace("_", " ")
    return "NOT VALID" in said or "NOT ENFORCED" in said


def _misfit_finding(table: str, found: misfits.Misfits) -> Finding:
    column = found.column
    message = f"column {column.name} is declared {column.declared_type}, and holds other text in {rows(found.count)}"
    if found.earlier:
        message += f" ({found.earlier:,} in the old store)"
    name = "not-json" if column.kind.family == "json" else "wrong-type"
    return CODES.finding(name, table, message, object=column.name, rows=found.count)


def _new_problems(old: Snapshot, new: Snapshot, intent: Intent) -> Iterator[Finding]:
    found = _problems(new)
    if not found:
        return
    before: Counter[_Problem] = Counter()
    for problem, count in _problems(old).items():
        before[_as_renamed(problem, intent)] += count
    for problem, count in found.items():
        earlier = before[problem]
        if count <= earlier:
            continue
        message, counts_rows = problem.what, problem.name == "null"
        if counts_rows:
            message += f": {rows(count)}"
        if earlier:
            message += f" ({earlier:,} in the old store)"
        yield CODES.finding(
            problem.name,
            problem.table,
            message,
            object=problem.object,
            rows=count if counts_rows else None,
            cause=problem.what,
        )


def _as_renamed(problem: _Problem, intent: Intent) -> _Problem:
    if problem.table is None:
        return problem
    table, what = intent.new_table(problem.table), problem.what
    if problem.name == "null":
        column = what.removeprefix(f"{_NULL_IN}{problem.table}.")
        what = f"{_NULL_IN}{table}.{intent.new_column(problem.table, column)}"
    elif what.endswith(f" in {problem.table}"):
        what = what.removesuffix(problem.table) + table
    return problem._replace(table=table, what=what)


def _is_row_security(error: DatabaseError, at: Snapshot) -> bool:
    """Our sessions refuse any query whose rows a policy would filter, even that of a view which is sound."""
    is_refusal = at.session.engine.prober.explain(error).reason is Reason.GUARD
    return is_refusal and any("row security" in table.options for table in at.catalog.tables.values())


def _problems(at: Snapshot) -> Counter[_Problem]:
    found: Counter[_Problem] = Counter()
    for table in at.catalog.tables.values():
        for index in table.indexes:
            if not index.valid:
                found[_Problem("invalid-index", table.name, f"index {index.name} is invalid", index.name)] = 1
    for view in at.catalog.of_kind("view"):
        try:
            if "materialized" not in view.attributes:
                at.session.rows(f"SELECT * FROM {view.source} WHERE 1 = 0")
        except DatabaseError as error:
            if not _is_row_security(error, at):
                found[_Problem("broken-view", view.name, f"view {view.name} cannot be read", view.name)] = 1
    for owner, text in at.session.engine.damage(at.session):
        found[_Problem("null" if text.startswith(_NULL_IN) else "damaged", owner, text)] += 1
    return found

"""Damage that the old store did not have."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from harness.checks.evidence import Check, Evidence
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.results import Finding
from harness.schema import ForeignKey, Table
from harness.suite.declarations import Intent
from harness.wording import rows

CODES = Codes("integrity", errors=["foreign-key", "invalid-index", "null", "broken-view", "damaged"])


class _Problem(NamedTuple):
    name: str  # of its code
    table: str | None
    what: str
    object: str | None = None


class IntegrityCheck(Check):
    name, codes, order = "integrity", CODES, 50

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        return check(evidence.old, evidence.new, evidence.intent)


def check(old: Snapshot, new: Snapshot, intent: Intent) -> Iterator[Finding]:
    found = _problems(new)
    if not found:
        return
    before: Counter[_Problem] = Counter()
    for problem, count in _problems(old).items():
        before[problem._replace(table=problem.table and intent.new_table(problem.table), object=None)] += count
    for problem, count in found.items():
        earlier = before[problem._replace(object=None)]
        if count <= earlier:
            continue
        message, counts_rows = problem.what, problem.name in ("foreign-key", "null")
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


def _problems(at: Snapshot) -> Counter[_Problem]:
    found: Counter[_Problem] = Counter()
    for table in at.catalog.tables.values():
        for index in table.indexes:
            if not index.valid:
                found[_Problem("invalid-index", table.name, f"index {index.name} is invalid", index.name)] = 1
    dangling = {}
    for table in filter(at.rows_in, at.catalog.base_tables):
        for key in table.foreign_keys:
            if clause := _from_dangling(at, table, key):
                what = f"{', '.join(key.columns)} points at no row of {key.target}"
                dangling[_Problem("foreign-key", table.name, what, key.name or None)] = clause
    found.update(at.session.count_each(dangling))
    for view in at.catalog.of_kind("view"):
        try:
            if "materialized" not in view.attributes:
                at.session.rows(f"SELECT * FROM {view.source} WHERE 1 = 0")
        except DatabaseError:
            found[_Problem("broken-view", view.name, f"view {view.name} cannot be read", view.name)] = 1
    for owner, text in at.session.engine.damage(at.session):
        found[_Problem("null" if text.startswith("NULL value") else "damaged", owner, text)] += 1
    return +found


def _from_dangling(at: Snapshot, table: Table, key: ForeignKey) -> str | None:
    target = at.catalog.table(key.target)
    conditions = [f"c.{at.session.quote(name)} IS NOT NULL" for name in key.columns]
    if target and len(key.target_columns) == len(key.columns) and all(map(target.column, key.target_columns)):
        conditions.append(f"NOT EXISTS ({parents_of(at, key, target)})")
    elif target is None and "." in key.target:  # in another database, or an extension's
        return None
    return f"FROM {table.source} c WHERE {' AND '.join(conditions)}"


def parents_of(at: Snapshot, key: ForeignKey, target: Table) -> str:
    """A query for the rows `p` that a row `c` points at."""
    pairs, quote = zip(key.columns, key.target_columns, strict=True), at.session.quote
    return f"SELECT 1 FROM {target.source} p WHERE " + " AND ".join(f"p.{quote(b)} = c.{quote(a)}" for a, b in pairs)

"""Run every check that compares an upgraded store with the old one and with a fresh install."""

from dataclasses import dataclass

from harness.checks import coverage, drift, integrity, losses, queries, rows, sequence, tenant
from harness.checks.comparison import compare
from harness.checks.intent import Intent
from harness.checks.snapshot import Snapshot
from harness.results import Coverage, Finding
from harness.schema import Catalog
from harness.schema.diff import diff
from harness.schema.renaming import renamed


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    coverage: Coverage
    reshaped: list[str]  # the tables and other objects whose definition changed
    rewritten: list[str]  # the tables whose rows changed


def judge(
    old: Snapshot, new: Snapshot, fresh: Catalog | None, intent: Intent, hide_values: bool, *, finished: bool
) -> Judgement:
    """After a refusal the store must be whole, but it need not be `finished`."""
    compared = compare(old, new, intent, hide_values)
    expected = renamed(old.catalog, intent.new_table, intent.new_column) if finished and intent.rename else old.catalog
    differences = diff(new.catalog, expected)
    covered, untested = coverage.measure(compared, differences)
    findings = [
        *rows.check(compared, intent, finished=finished),
        *queries.check(old, new, intent, hide_values, finished=finished),
        *tenant.check(old, new, compared, intent, hide_values, finished=finished),
        *sequence.check(old, new, intent),
        *integrity.check(old, new, intent),
        *losses.check(differences, expected, new.catalog),
        *(drift.check(new.catalog, fresh, intent) if fresh and finished else losses.not_compared(new.catalog)),
        *untested,
    ]
    actual = differences if expected is old.catalog else diff(new.catalog, old.catalog)
    reshaped = {difference.table or difference.name for difference in actual if difference.what != "not-compared"}
    rewritten = {changes.table for changes in compared if changes.any or changes.in_ledger}
    if finished and fresh is None:  # with a fresh install, drift says whether anything should have run
        findings += coverage.only_stamped(reshaped | rewritten, intent)
    return Judgement(findings, covered, sorted(reshaped), sorted(rewritten))

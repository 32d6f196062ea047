"""An upgrade of an empty table proves little, so say which changed tables held rows."""

from collections.abc import Iterable, Iterator

from harness.checks.codes import finding
from harness.checks.comparison import Changes
from harness.checks.intent import Intent
from harness.results import Coverage, Finding
from harness.schema.diff import Difference


def measure(compared: Iterable[Changes], differences: Iterable[Difference]) -> tuple[Coverage, list[Finding]]:
    reshaped = {difference.table for difference in differences if difference.what != "not-compared"}
    changed = [
        changes
        for changes in compared
        if changes.old
        and not changes.is_ledger
        and (changes.any or changes.table in reshaped or changes.old.name != changes.table)
    ]
    found = [
        finding("coverage.untested", c.table, "untested: it changed, and held no rows") for c in changed if not c.rows
    ]
    coverage = Coverage(len(changed), len(changed) - len(found))
    if changed and not coverage.with_rows:
        found.append(finding("coverage.none", None, "no changed table held a row, so this tests the schema alone"))
    return coverage, found


def only_stamped(touched: set[str], intent: Intent) -> Iterator[Finding]:
    if touched and all(map(intent.is_ledger, touched)):
        yield finding("coverage.none", None, "only the ledger changed: the store is current, or nothing ran")

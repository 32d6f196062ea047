"""A second upgrade must change nothing."""

from collections.abc import Iterator

from harness.checks import rows
from harness.checks.codes import finding
from harness.checks.comparison import compare
from harness.checks.intent import Intent
from harness.checks.sequence import counters
from harness.checks.snapshot import Snapshot
from harness.results import Finding
from harness.schema.diff import diff


def check(first: Snapshot, second: Snapshot, intent: Intent, hide_values: bool) -> Iterator[Finding]:
    for difference in diff(second.catalog, first.catalog):
        if difference.what != "not-compared":
            message = difference.describe("the second run's result", "the first's")
            yield finding("rerun.schema-changed", difference.table, message, "warning" if difference.cosmetic else None)
    # What the suite declares is for the first run. Only its ledgers may move again.
    ledgers = Intent.model_construct(ledger=intent.ledger)
    for found in rows.check(compare(first, second, ledgers, hide_values), ledgers):
        yield finding("rerun.rows-changed", found.table, f"a second run: {found.message}")
    before = {(counter.table, counter.name): counter for counter in counters(first)}
    for counter in counters(second):
        was = before.get((counter.table, counter.name))
        if was and was.remembers and (counter.next - was.next) * counter.step < 0:
            message = f"a second run sets the next {counter.name} back from {was.next} to {counter.next}"
            yield finding("rerun.schema-changed", counter.table, message)

"""The next id must be one that no row has, and that none ever had."""

from collections.abc import Iterator

from harness.checks.codes import finding
from harness.checks.intent import Intent
from harness.checks.snapshot import Snapshot
from harness.engines.base import Counter
from harness.results import Finding


def check(old: Snapshot, new: Snapshot, intent: Intent) -> Iterator[Finding]:
    before = {}
    for counter in counters(old):
        before[counter.table, counter.name] = counter
        before[intent.new_table(counter.table), intent.new_column(counter.table, counter.name)] = counter
    for counter in counters(new):
        was = before.get((counter.table, counter.name))
        following = f"the next {counter.name} is {counter.next}"
        if intent.is_ledger(counter.table):
            continue
        if _is_behind(counter):
            inherited = was is not None and _is_behind(was) and was.next == counter.next
            message = f"{following}, and {counter.furthest} is in use" + (", as in the old store" * inherited)
            yield finding("sequence.behind", counter.table, message, "warning" if inherited else None)
        elif was and was.remembers and (counter.next - was.next) * counter.step < 0:
            yield finding("sequence.lowered", counter.table, f"{following}, and it was {was.next}: ids will be reused")


def counters(at: Snapshot) -> list[Counter]:
    return at.session.engine.counters(at.session, at.catalog)


def _is_behind(counter: Counter) -> bool:
    return counter.furthest is not None and (counter.next - counter.furthest) * counter.step <= 0

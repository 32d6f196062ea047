"""The next id must be one that no row has, and that none ever had."""

from collections.abc import Iterator

from harness.checks.evidence import Check, Evidence
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines.counters import IdCounter
from harness.results import Finding

CODES = Codes("sequence", errors=["behind", "lowered"])


class SequenceCheck(Check):
    name, codes, order = "sequence", CODES, 40

    def run(self, evidence: Evidence, options: object = None) -> Iterator[Finding]:
        intent, before = evidence.intent, {}
        for counter in counters(evidence.old):
            before[counter.table, counter.name] = counter
            before[intent.new_table(counter.table), intent.new_column(counter.table, counter.name)] = counter
        for counter in counters(evidence.new):
            if not intent.is_ledger(counter.table):
                yield from _judge(counter, before.get((counter.table, counter.name)))


def counters(at: Snapshot) -> list[IdCounter]:
    return at.session.engine.counters(at.session, at.catalog)


def was_set_back(counter: IdCounter, was: IdCounter) -> bool:
    return was.remembers and (counter.next - was.next) * counter.step < 0


def _judge(counter: IdCounter, was: IdCounter | None) -> Iterator[Finding]:
    table, following = counter.table, f"the next {counter.name} is {counter.next}"
    if _is_behind(counter):
        message = f"{following}, and {counter.furthest} is in use"
        if was and _is_behind(was) and was.next == counter.next:
            message += ", as in the old store"
            yield CODES.finding("behind", table, message, object=counter.name, severity="cosmetic")
        else:
            yield CODES.finding("behind", table, message, object=counter.name)
    elif was and was_set_back(counter, was):
        message = f"{following}, and it was {was.next}: ids will be reused"
        yield CODES.finding("lowered", table, message, object=counter.name)


def _is_behind(counter: IdCounter) -> bool:
    return counter.furthest is not None and (counter.next - counter.furthest) * counter.step <= 0

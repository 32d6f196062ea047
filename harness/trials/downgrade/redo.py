"""Upgrade the downgraded store. It must end where the first upgrade did."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from harness.checks.snapshot import Snapshot
from harness.engines.databases import Databases
from harness.results import Finding
from harness.run.attempt import Attempt
from harness.run.context import CellContext, TrialReport
from harness.schema.diff import Difference
from harness.trials.departures import Departure, Reference
from harness.trials.downgrade.findings import CODES, blame

logger = logging.getLogger(__name__)

_MOST_CLEAN_RUNS = 2  # one may agree with the first by chance


def redo(context: CellContext, down: Databases, differences: Sequence[Difference]) -> TrialReport:
    attempt = upgrade(context, down)
    if not attempt.succeeded:
        table, object = blame(attempt, differences)
        message = f"in an upgrade after the downgrade, {attempt.problem}{attempt.explanation}"
        found = CODES.finding("redo-failed", table, message, object=object, cause=attempt.problem)
        return TrialReport([found], attempt.labelled("up again"))
    return TrialReport(list(map(_finding, _departures(context, down))))


def upgrade(context: CellContext, copy: Databases) -> Attempt:
    """With `boot` after it if the cell's own upgrade had that, for `boot` may write too."""
    attempt = context.run("upgrade", copy)
    if attempt.succeeded and context.first_run.served:
        return context.run("boot", copy)
    return attempt


def _departures(context: CellContext, again: Databases) -> list[Departure]:
    """If there are any, clean runs show which of them are values that differ in every upgrade."""
    known = frozenset((found.code, found.table) for found in context.first_run.findings)
    reference = Reference(context.intent, context.hide_values, known)

    def compare() -> list[Departure]:
        with _snapshots(context, again) as snapshots:
            found = reference.departures(*snapshots)
        return [each for each in found if each.what != "ledger-differs" and each.severity != "cosmetic"]

    departures = compare()
    for _ in range(_MOST_CLEAN_RUNS):
        if not departures:
            break
        with context.clone(context.old) as clean:
            if not upgrade(context, clean).succeeded:
                logger.info("A clean upgrade failed, so it cannot show which values vary.")
                break
            with _snapshots(context, clean) as snapshots:
                reference.learn(*snapshots)
        departures = compare()
    return departures


@contextmanager
def _snapshots(context: CellContext, other: Databases) -> Iterator[tuple[Snapshot, Snapshot, Snapshot]]:
    with (
        context.snapshot(context.old) as old,
        context.snapshot(context.upgraded) as first,
        context.snapshot(other) as later,
    ):
        yield old, first, later


def _finding(departure: Departure) -> Finding:
    message = f"an upgrade after the downgrade gives another store than the first upgrade did: {departure.message}"
    return CODES.finding("redo-differs", departure.table, message, cause=departure.cause)

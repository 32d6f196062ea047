"""A second upgrade must change nothing."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

from harness.checks import rows
from harness.checks.drift import finding_of
from harness.checks.evidence import Evidence
from harness.checks.sequence import counters, was_set_back
from harness.checks.snapshot import Snapshot, snapshot
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.engines.databases import Databases
from harness.results import Finding
from harness.run.context import CellContext, Trial, TrialReport
from harness.schema import Catalog
from harness.suite.intent import Intent

logger = logging.getLogger(__name__)

CODES = Codes("rerun", errors=["failed", "schema-changed", "rows-changed"])


class RerunTrial(Trial):
    name, codes, order = "rerun", CODES, 10
    runs_once = True

    def run(self, context: CellContext, options: object) -> TrialReport:
        if context.first_run.refused:
            return TrialReport()
        try:
            copy = context.spare
        except DatabaseError as error:
            if not _is_known_to_be_damaged(context):
                raise
            logger.info("The store is too damaged to copy, and the findings already say how: %s", error)
            return TrialReport()
        again, findings = context.run("upgrade", copy), []
        if not again.succeeded:
            message = f"in a second run, {again.problem}{again.explanation}"
            findings.append(CODES.finding("failed", None, message, cause=again.problem))
        if not context.are_identical(context.upgraded, copy):
            for database, own in context.by_database.items():
                place = database if len(copy) > 1 else None
                findings += [replace(found, database=place) for found in _changes_in(own, copy)]
        if findings:
            context.discard_spare()
        return TrialReport(findings, again.labelled("rerun"))


def _is_known_to_be_damaged(context: CellContext) -> bool:
    if context.engine.prober.triggers_that_stop_a_clone(context.upgraded_catalog):  # the use trial reports them
        return True
    return any(found.fails and not context.intent.reason_for(found) for found in context.first_run.findings)


def _changes_in(context: CellContext, copy: Databases) -> list[Finding]:
    # What the suite declares is for the first run. Only its ledgers may move again.
    ledgers = Intent.model_construct(ledger=context.intent.ledger)
    before, after = _snapshots(context, copy)
    with before as first, after as second:
        return list(_changes(Evidence(first, second, None, ledgers, hide_values=context.hide_values)))


def _snapshots(context: CellContext, copy: Databases) -> list[AbstractContextManager[Snapshot]]:
    """Of the first run's result and of the second's, without the tables that are known to be alike."""
    sides, catalog = (context.upgraded, copy), context.upgraded_catalog
    written = context.tables_written(copy)
    if written is None:
        return [context.snapshot(side) for side in sides]
    part = Catalog({name: table for name, table in catalog.tables.items() if name in written})
    return [snapshot(side[context.upgraded.focus], context.intent.tenant_column, part) for side in sides]


def _changes(evidence: Evidence) -> Iterator[Finding]:
    sides = "the second run's result", "the first's"
    for difference in evidence.differences:
        if difference.what != "not-compared":
            yield finding_of(difference, CODES, "schema-changed", sides, "cosmetic" if difference.cosmetic else None)
    for changes in evidence.changes:
        for found in rows.findings_in(changes, evidence.intent):
            message = f"a second run: {found.message}"
            yield CODES.finding(
                "rows-changed", found.table, message, object=found.object, rows=found.rows, cause=found.code
            )
    before = {(counter.table, counter.name): counter for counter in counters(evidence.old)}
    for counter in counters(evidence.new):
        was = before.get((counter.table, counter.name))
        if was and was_set_back(counter, was):
            message = f"a second run sets the next {counter.name} back from {was.next} to {counter.next}"
            yield CODES.finding("schema-changed", counter.table, message, object=counter.name)

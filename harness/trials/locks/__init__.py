"""Run the upgrade once more, and ask the engine which old tables it locks and what work it does meanwhile."""

from fnmatch import fnmatchcase
from typing import Annotated

from harness.engines.locking import LockWatch
from harness.extensions import Flag
from harness.results import Section
from harness.run.attempt import Attempt
from harness.run.context import CellContext, Trial, TrialReport
from harness.trials.locks.findings import CODES, findings_of, unwatched
from harness.trials.locks.history import history_of
from harness.trials.locks.section import section_of
from harness.validation import Model


class LocksOptions(Model):
    locks: Annotated[bool, Flag("Find where readers or writers would wait for the upgrade.")] = False
    small_tables: list[str] = []


class LocksTrial(Trial):
    name, codes, order, covers = "locks", CODES, 55, "locks"
    Options = LocksOptions

    def is_asked_for(self, options: LocksOptions) -> bool:
        return options.locks

    def run(self, context: CellContext, options: LocksOptions) -> TrialReport:
        engine = context.engine
        with (
            context.clone(context.old) as copy,
            engine.locking.watch(copy.main, _large_tables(context, options)) as watch,
            context.start("upgrade", copy, [watch]) as running,
        ):
            attempt = running.attempt.result()
        if why := _why_unwatched(context, attempt, watch):
            section = Section("Locks", "they could not be watched")
            return TrialReport([unwatched("", why)], attempt.labelled("locks"), section)
        history = history_of(watch, engine.dialect, context.intent.is_ledger)
        findings = findings_of(history, watch.unseen, engine)
        return TrialReport(findings, section=section_of(history, is_whole=not watch.unseen))


def _large_tables(context: CellContext, options: LocksOptions) -> dict[str, int]:
    """The old tables that may be large in a user's database, each with its rows in this store."""
    large = {}
    with context.snapshot(context.old) as old:
        fold = old.catalog.fold
        for name, table in old.catalog.tables.items():
            names = [fold(name), fold(table.partition_of or name)]
            is_small = any(fnmatchcase(each, fold(pattern)) for each in names for pattern in options.small_tables)
            if not (is_small or context.intent.is_ledger(name)):
                large[name] = 0 if table.partition_of else old.rows_in(table)
    return large


def _why_unwatched(context: CellContext, attempt: Attempt, watch: LockWatch) -> str | None:
    refusals = context.intent.refusal
    ended_well = any(map(attempt.meets, refusals)) if refusals else attempt.succeeded
    if attempt.watched_by == "timed":
        return "the subject cannot be tapped on this engine or machine, or HARNESS_TAP is off"
    if not ended_well and attempt.turned_away:
        return "the subject did not log in through the proxy, which speaks no TLS. Let it connect without"
    if not ended_well:
        return f"while it was watched, {attempt.problem or 'it did not refuse'}{attempt.explanation}"
    if context.first_run.changed and not (watch.statements or watch.unseen):
        return "it changed the store, and no statement was seen. Let it use the host and port that it is given"
    return None

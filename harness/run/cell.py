"""A cell's life: clone, upgrade, boot, census, checks, result."""

import time
import traceback
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from harness.checks import rerun
from harness.checks.codes import finding
from harness.checks.intent import Refusal
from harness.checks.judge import Judgement, judge
from harness.checks.snapshot import Snapshot, snapshot
from harness.engines import Database, DatabaseError
from harness.engines.tap.statements import shape
from harness.engines.tap.watcher import Watcher
from harness.errors import HarnessError, InputError, UnavailableError
from harness.report.text import without_passwords
from harness.results import Cell, CellResult, Drift, Finding, Seconds, Statements, TimedStatement, Verdict, verdict_of
from harness.run.attempt import Attempt
from harness.run.bench import Bench, Original, Stillbirth
from harness.schema import Catalog
from harness.schema.diff import diff

_ORDER = {"error": 0, "warning": 1, "note": 2}


class CellRun:
    def __init__(self, bench: Bench, cell: Cell) -> None:
        self.bench, self.cell, self.subject = bench, cell, bench.suite.subject
        self.intent = bench.suite.of(cell)
        self.database: Database | None = None
        source = bench.matrix.stores[cell.store].source(cell.engine)
        self.result = CellResult(cell.store, cell.posture, cell.engine, source, "not-run", "error")
        self._findings: list[Finding] = []
        self._started, self._subject_seconds = time.monotonic(), 0.0

    def run(self) -> CellResult:
        """Leaves the upgraded database for `discard`."""
        verdict: Verdict | None = None
        try:
            self.bench.launcher.warm()
            self.result = replace(
                self.result, engine_version=self.bench.server(self.cell.engine, self.bench.needs(self.cell)).version
            )
            self._started = time.monotonic()
            self._run()
        except HarnessError as error:
            is_unavailable = isinstance(error, UnavailableError)
            code = "unavailable" if is_unavailable else "bad-input" if isinstance(error, InputError) else "error"
            self._findings.append(Finding(f"run.{code}", "error", None, str(error)))
            verdict = "unavailable" if is_unavailable else "error"
        except Exception as error:  # a full disk, or a bug of ours: no verdict on the subject, and no end to the run
            place = traceback.extract_tb(error.__traceback__)[-1]
            message = f"The harness failed in {Path(place.filename).name}, line {place.lineno}: {error!r}"
            self._findings.append(Finding("run.error", "error", None, message))
            verdict = "error"
        is_judged = self.result.outcome in ("upgraded", "refused")  # otherwise there is nothing to waive
        findings = [replace(found, message=without_passwords(found.message)) for found in self._findings]
        findings = [
            replace(found, accepted=self.intent.reason_for(found)) if is_judged else found for found in findings
        ]
        harness_seconds = time.monotonic() - self._started - self._subject_seconds
        self.result = replace(
            self.result,
            verdict=verdict or verdict_of(findings),
            findings=tuple(sorted(findings, key=lambda found: _ORDER[found.severity])),
            seconds=Seconds(round(self._subject_seconds, 3), round(harness_seconds, 3)),
            kept=self.bench.way_to_open(self.database, self.cell.engine, self.bench.needs(self.cell))
            if self.database and self.bench.choice.keep
            else None,
        )
        return self.result

    def discard(self) -> None:
        if self.database and not self.bench.choice.keep:
            self.bench.host_for(self.cell).drop(self.database)
            self.database = None

    def _run(self) -> None:
        self._heed_stop()
        fresh = self.bench.fresh(self.cell) if self.subject.fresh else None
        if isinstance(fresh, Stillbirth):
            self._findings.append(fresh.finding)
            self.result = replace(self.result, steps=fresh.steps)
            return
        original = self.bench.original(self.cell)
        self.result = replace(self.result, before=original.census)
        # Without `fresh`, only an upgrade can show that the subject uses our database: one goes first, alone.
        gate: AbstractContextManager[bool] = nullcontext(False) if fresh else self.bench.folder.first("cell")
        arrived = time.monotonic()
        with gate as is_first:
            self._started += time.monotonic() - arrived  # the wait is another cell's time
            self._heed_stop()
            self._upgrade(original, fresh.catalog if fresh else None, is_first)

    def _heed_stop(self) -> None:
        if reason := self.bench.stopped:
            raise HarnessError(f"The run stopped before this cell: {reason}.")

    def _upgrade(self, original: Original, fresh: Catalog | None, is_first: bool) -> None:
        database, attempt = self._first_attempt(original)
        refusal = self._settle(attempt)
        outcome, served = self.result.outcome, None
        if self.subject.boot and (outcome == "upgraded" or (refusal and refusal.boots is not None)):
            served = self._boot(database, must_serve=refusal is None or bool(refusal.boots))
        with original.snapshot() as old, snapshot(database, self.intent.tenant_column) as new:
            self.result = replace(self.result, after=new.census)
            if outcome == "failed":
                return
            judgement = judge(old, new, fresh, self.intent, self.bench.matrix.hide_values, finished=refusal is None)
        self._findings += judgement.findings
        self.result = replace(self.result, coverage=judgement.coverage)
        if fresh and not refusal:
            before = len(diff(original.catalog, fresh))
            self.result = replace(self.result, compared_with_fresh=True, differences_before=before)
        if attempt.posture_ignored:
            self._note(
                "upgrade.posture-ignored",
                "foreign_keys reaches only subjects that are Python and use sqlite3 or libsql",
            )
        if refusal:
            self._check_unchanged(refusal, judgement)
        elif judgement.reshaped or judgement.rewritten or not self._stops_unchanged(fresh is not None, is_first):
            self._rerun(database, new)
        if self.bench.stopped:
            return
        if self.bench.matrix.trials.kills or self.bench.matrix.trials.race:
            self._try_trials(original, database, new, served, bool(judgement.reshaped or judgement.rewritten))
        if self.subject.plan:
            self._plan(database)

    def _first_attempt(self, original: Original) -> tuple[Database, Attempt]:
        """Through the tap, unless that keeps the subject out."""
        host, watcher = self.bench.host_for(self.cell), Watcher(for_trial=False)
        database = self.database = host.clone(original.template, keep=self.bench.choice.keep)
        attempt = self._attempt("upgrade", database, watcher=watcher)
        if watcher.turned_away and not attempt.succeeded:
            host.drop(database)
            database = self.database = host.clone(original.template, keep=self.bench.choice.keep)
            self.result = replace(self.result, steps=())
            return database, self._attempt("upgrade", database)
        if watcher.statements:
            slowest = (
                TimedStatement(shape(text, database.engine.dialect), round(seconds, 4))
                for seconds, text in sorted(watcher.slowest, reverse=True)
            )
            self.result = replace(self.result, statements=Statements(watcher.statements, tuple(slowest)))
        return database, attempt

    def _attempt(self, phase: str, database: Database, label: str = "", watcher: Watcher | None = None) -> Attempt:
        attempt = self.bench.attempt(phase, self.cell, database, watcher=watcher)
        self._subject_seconds += attempt.seconds
        steps = (replace(step, name=label + step.name) for step in attempt.steps)
        self.result = replace(self.result, steps=(*self.result.steps, *steps))
        return attempt

    def _note(self, code: str, message: str) -> None:
        self._findings.append(finding(code, None, message))

    def _settle(self, attempt: Attempt) -> Refusal | None:
        """Set the outcome. Returns the expected refusal that came about, if one did."""
        refusal = next((expected for expected in self.intent.refusal if attempt.meets(expected)), None)
        succeeded = attempt.succeeded and not self.intent.refusal
        self.result = replace(self.result, outcome="refused" if refusal else "upgraded" if succeeded else "failed")
        if self.result.outcome == "failed":
            expected = "".join(
                f"; expected {each.step or 'it'} to refuse with status {each.exit}, "
                f"saying {' and '.join(map(repr, each.says))}"
                for each in self.intent.refusal
            )
            message = f"{attempt.problem or 'the upgrade succeeded'}{expected}{attempt.last_words}"
            self._note("upgrade.timed-out" if attempt.timed_out else "upgrade.failed", message)
        return refusal

    def _boot(self, database: Database, *, must_serve: bool) -> bool:
        boot = self._attempt("boot", database)
        if must_serve and not boot.served:
            self._note("upgrade.boot-refused", f"afterwards, {boot.problem}{boot.last_words}")
        elif boot.served and not must_serve:
            self._note("upgrade.boot-served", "the store boots after a refusal that should leave it refused")
        return boot.served

    def _check_unchanged(self, refusal: Refusal, judgement: Judgement) -> None:
        changed = {*judgement.rewritten, *(judgement.reshaped if refusal.unchanged is True else ())}
        for table in sorted(changed) if refusal.unchanged else ():
            self._findings.append(finding("upgrade.refusal-changed", table, "the upgrade refused, yet changed this"))

    def _stops_unchanged(self, has_fresh: bool, is_first: bool) -> bool:
        """Report an upgrade that left its clone untouched, and say whether that stops the run."""
        message = "the upgrade succeeded and changed nothing: the store is current, or it used another database"
        found = finding("upgrade.no-change", None, message, "warning" if has_fresh else None)
        self._findings.append(found)
        if is_first and not self.intent.reason_for(found):
            self.bench.stop(f"the upgrade changed nothing in {self.cell.id}")
        return bool(self.bench.stopped)

    def _rerun(self, database: Database, upgraded: Snapshot) -> None:
        host = self.bench.host_for(self.cell)
        try:
            copy = host.clone(database)
        except DatabaseError:
            if any(found.fails and not self.intent.reason_for(found) for found in self._findings):
                return  # it is too damaged to copy, and the findings already say how
            raise
        try:
            again = self._attempt("upgrade", copy, "rerun ")
            if not again.succeeded:
                self._note("rerun.failed", f"in a second run, {again.problem}{again.last_words}")
            if host.are_identical(database, copy):
                return
            with database.connect(read_only=True) as session, snapshot(copy, None) as second:
                first = replace(upgraded, session=session)
                self._findings += rerun.check(first, second, self.intent, self.bench.matrix.hide_values)
        finally:
            host.drop(copy)

    def _try_trials(
        self, original: Original, database: Database, clean: Snapshot, served: bool | None, has_changed: bool
    ) -> None:
        from harness.checks.baseline import Baseline
        from harness.run.trials.crash import Sweep
        from harness.run.trials.race import Contest
        from harness.run.trials.trial import Trial, UnsteadyError

        asked, started = self.bench.matrix.trials, time.monotonic()
        known = frozenset((found.code, found.table) for found in self._findings)
        baseline = Baseline(self.intent, self.bench.matrix.hide_values, known)
        trial = Trial(self.bench, self.cell, self.intent, original, database, clean, served, baseline, has_changed)
        try:
            trial.scout()
            if asked.kills:
                crash, findings, steps = Sweep(trial).run()
                self._findings += findings
                self.result = replace(self.result, crash=crash, steps=(*self.result.steps, *steps))
            if asked.race:
                race, findings, steps = Contest(trial).run()
                self._findings += findings
                self.result = replace(self.result, race=race, steps=(*self.result.steps, *steps))
        except UnsteadyError as error:
            self._note("crash.unsteady" if asked.kills else "race.unsteady", f"with nothing in its way, {error}")
        self._subject_seconds += time.monotonic() - started

    def _plan(self, database: Database) -> None:
        plan = self._attempt("plan", database)
        try:
            if not plan.succeeded:
                raise ValueError(f"{plan.problem}{plan.last_words}")
            counted = Counter(str(change.get("category")) for change in plan.changes)
            for category in counted.keys() - vars(Drift()).keys():
                raise ValueError(f"the category {category!r} is not one of {', '.join(vars(Drift()))}")
        except ValueError as error:
            self._note("upgrade.plan-failed", f"the subject's plan cannot be read: {error}")
        else:
            self.result = replace(self.result, drift=Drift(**counted))

"""A cell's life: clone, upgrade, boot, checks, trials, result."""

import logging
import time
import traceback
from contextlib import ExitStack, nullcontext
from functools import cached_property
from pathlib import Path

from harness.checks.claims import idle_claims
from harness.checks.evidence import Evidence
from harness.checks.judge import judge
from harness.checks.snapshot import Snapshot, snapshot
from harness.codes import UPGRADE
from harness.engines.databases import MAIN, Databases
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError, UnavailableError
from harness.results import Cell, CellResult, Finding, StepResult
from harness.run import copies
from harness.run.attempt import Attempt
from harness.run.clock import Clock
from harness.run.draft import Draft
from harness.run.late_tables import TableActs, late_tables
from harness.run.observers import Statistics
from harness.run.part import DatabasePart
from harness.run.redaction import Secrets
from harness.run.resources import Resources
from harness.run.steps import Steps
from harness.run.templates import FreshFailed, Template, Templates
from harness.run.trying import Journey, TrialRunner
from harness.run.workers import Workers
from harness.schema.diff import diff
from harness.suite.declarations import Refusal
from harness.suite.releases import is_past

logger = logging.getLogger(__name__)


class CellRun:
    """Nothing runs until `result` is read. The upgraded databases stay until `discard`."""

    def __init__(self, resources: Resources, cell: Cell) -> None:
        self.cell = cell
        self.upgraded: Databases | None = None
        self._resources, self._suite = resources, resources.suite.for_engine(cell.engine)
        self.intent = resources.suite.of(cell)
        self._needs = resources.needs(cell)

    @cached_property
    def steps(self) -> Steps:
        cell = self.cell
        host = self._resources.pool.host(cell.engine, self._suite.settings(cell.posture, cell.engine), self._needs)
        steps, store = (
            Steps(self._resources.subject, host, cell.posture, cell.engine),
            self._resources.stores[cell.store],
        )
        is_previous = cell.store == self._resources.matrix.previous
        steps.hops = {name: hop for name, hop in steps.hops.items() if not (is_previous or is_past(store, hop.release))}
        return steps

    @property
    def templates(self) -> Templates:
        return Templates(self._resources, self.cell, self._needs, self.steps)

    @cached_property
    def result(self) -> CellResult:
        result = self._try()
        errors = "\n".join(found.message for found in result.findings if found.fails and not found.table)
        if needs := self._resources.pool.needs_shown_by(errors, self.cell.engine, self._needs):
            self.discard()
            self._needs, self.intent = needs, self._suite.of(self.cell)
            del self.steps
            return self._try()
        return result

    def login(self) -> Settings:
        """For a scenario's own connection: the suite's rights, with none of the posture's settings."""
        settings = Settings(superuser=self._suite.superuser)
        self._resources.pool.host(self.cell.engine, settings, self._needs)
        return settings

    def discard(self) -> None:
        if self.upgraded and not self._resources.pool.options.keep:
            copies.drop(self.steps.host, self.upgraded)
            self.upgraded = None

    def _try(self) -> CellResult:
        logger.info("Starting the cell %s.", self.cell.id)
        cell, pool, clock, secrets = self.cell, self._resources.pool, Clock(), Secrets()
        self._draft = Draft(cell, self._resources.matrix.stores[cell.store].source(cell.engine))
        try:
            self._resources.subject.launchers.warm()
            with clock.waiting():  # the server serves the whole run
                self._draft.facts["engine_version"] = pool.server(cell.engine, self._needs).version
            self.steps.clock = clock
            try:
                self._run()
            finally:
                secrets = self.steps.secrets
                if self.upgraded and pool.options.keep:
                    self._draft.facts["kept"] = "\n".join(
                        pool.way_to_open(database, cell.engine, self._needs) for database in self.upgraded.values()
                    )
        except HarnessError as error:
            self._give_up(error)
        except Exception as error:  # a full disk, or a bug of ours: no verdict on the subject, and no end to the run
            self._note_fault(error)
        return self._draft.result(self._suite, secrets, clock.read())

    def _give_up(self, error: HarnessError) -> None:
        code, self._draft.verdict = "run.error", "error"
        if isinstance(error, UnavailableError):
            code, self._draft.verdict = "run.unavailable", "unavailable"
        elif isinstance(error, InputError):
            code = "run.bad-input"
        self._draft.findings.append(Finding(code, "error", None, str(error)))

    def _note_fault(self, error: Exception) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"The harness failed in {Path(place.filename).name}, line {place.lineno}: {error!r}"
        self._give_up(HarnessError(f"{message}. The traceback is in this cell's log, among the reports."))
        self._draft.steps.append(StepResult("harness", None, "".join(traceback.format_exception(error))))

    def _note(self, name: str, message: str, cause: str | None = None) -> None:
        self._draft.findings.append(UPGRADE.finding(name, None, message, cause=cause))

    def _run(self) -> None:
        self._raise_if_stopped()
        fresh = self.templates.fresh() if self._suite.subject.fresh else None
        if isinstance(fresh, FreshFailed):
            self._draft.findings.append(fresh.finding)
            self._draft.steps += fresh.steps
            return
        old = self.templates.old()
        for name, catalog in old.catalogs.items():
            intent = self._resources.matrix.intent_for(self.cell, catalog, name)
            self._draft.parts[name] = DatabasePart(name, intent, old.censuses[name])
        self.intent = self._draft.parts[MAIN].intent
        self._draft.facts["notices"] = old.notices
        with ExitStack() as stack:
            # Without `fresh`, only an upgrade can show that the subject uses our database: one goes first, alone.
            with self.steps.clock.waiting():
                is_first = fresh is None and stack.enter_context(self._resources.folder.first("cell"))
            self._raise_if_stopped()
            self._started, self._acts = time.time(), TableActs()
            if before_last := self._pass_through_releases(old, stack):
                self._upgrade_and_judge(old, before_last, fresh, is_first)

    def _raise_if_stopped(self) -> None:
        if reason := self._resources.reason_to_stop:
            raise HarnessError(f"The run stopped before this cell: {reason}.")

    def _pass_through_releases(self, old: Template, clean_up: ExitStack) -> Template | None:
        """The store as the last step of `via` leaves it, or None if one fails."""
        if not self.steps.hops:
            return old
        host = self.steps.host
        databases, attempt = self.steps.run_on_new("via", lambda: copies.clone(host, old.databases), [self._acts])
        clean_up.callback(copies.drop, host, databases)
        self._draft.steps += attempt.steps
        if not attempt.succeeded:
            self._draft.outcome = "failed"
            message = f"on the way, {attempt.problem}{attempt.explanation}"
            self._note("timed-out" if attempt.timed_out else "failed", message, attempt.problem)
            return None
        reached = self.templates.measured(databases, is_read_later=True)
        if reached.readable is not databases:
            clean_up.callback(copies.drop, host, reached.readable)
        return reached

    def _upgrade_and_judge(self, old: Template, before_last: Template, fresh: Template | None, is_first: bool) -> None:
        draft = self._draft
        databases, attempt = self._upgrade(before_last)
        refusal = next(filter(attempt.meets, self.intent.refusal), None)
        self._settle_outcome(attempt, refusal)
        served = self._boot(databases, refusal)
        catalogs, censuses = {}, {}
        for name, part in draft.parts.items():
            with snapshot(databases[name], self._suite.tenant_column) as after:
                catalogs[name], censuses[name], part.after = after.catalog, after.census, after.census
                if draft.outcome != "failed":
                    self._judge(part, old.focused_on(name), after, self._fresh_for(name, fresh))
        if draft.outcome == "failed":
            return
        self.intent = draft.parts[MAIN].intent
        if attempt.posture_ignored:
            self._note(
                "posture-ignored", "foreign_keys reaches only subjects that are Python and use sqlite3 or libsql"
            )
        if refusal:
            self._check_unchanged(refusal)
        elif not any(part.changed for part in draft.parts.values()):
            self._note_no_change(has_fresh=fresh is not None, is_first=is_first)
        if not self._resources.reason_to_stop:
            releases = [step.release for step in self.steps.hops.values() if step.release]
            upgraded = Template(databases, databases, catalogs, censuses)
            journey = Journey(old, before_last, upgraded, releases[-1] if releases else None)
            workers = Workers(self._resources.folder, self._suite.jobs, self._resources.pool.progress)
            TrialRunner(draft, self._suite, self.steps, workers, journey, served).run()

    def _upgrade(self, old: Template) -> tuple[Databases, Attempt]:
        def new_clone() -> Databases:
            self.upgraded = copies.clone(self.steps.host, old.databases, keep=self._resources.pool.options.keep)
            return self.upgraded

        statistics = Statistics()
        upgraded, attempt = self.steps.run_on_new("upgrade", new_clone, [statistics, self._acts])
        self._draft.steps += attempt.steps
        if attempt.watched_by == "wire":
            self._draft.facts["statements"] = statistics.statements(upgraded.main.engine.dialect)
        return upgraded, attempt

    def _fresh_for(self, database: str, fresh: Template | None) -> Template | None:
        """A database that only the store has, and that `fresh` leaves empty, is none of the subject's."""
        if fresh and (database in self._suite.databases or fresh.catalogs[database].tables):
            return fresh.focused_on(database)
        return None

    def _judge(self, part: DatabasePart, old: Template, after: Snapshot, fresh: Template | None) -> None:
        finished = self._draft.outcome == "upgraded"
        with old.snapshot() as before, fresh.snapshot() if fresh else nullcontext() as installed:
            evidence = Evidence(before, after, installed, part.intent, finished, self._suite.hide_values, self._started)
            part.findings += judge(evidence, self._suite)
            if finished:
                part.findings += late_tables(evidence, self._acts.acts if part.database == MAIN else [])
            part.note(evidence)
            part.idle = idle_claims(self._suite, self.cell, evidence)
        if fresh and finished:
            part.differences_before = len(diff(old.catalog, fresh.catalog))

    def _settle_outcome(self, attempt: Attempt, refusal: Refusal | None) -> None:
        if refusal:
            self._draft.outcome = "refused"
        elif attempt.succeeded and not self.intent.refusal:
            self._draft.outcome = "upgraded"
        else:
            self._draft.outcome = "failed"
            problem = attempt.problem or "the upgrade succeeded"
            for expected in self.intent.refusal:
                words = " and ".join(map(repr, expected.says))
                problem += f"; expected {expected.step or 'it'} to refuse with status {expected.exit}, saying {words}"
            self._note("timed-out" if attempt.timed_out else "failed", problem + attempt.explanation, attempt.problem)

    def _boot(self, upgraded: Databases, refusal: Refusal | None) -> bool | None:
        """Returns whether the release served, or None if that was not to be tried."""
        must_serve = refusal.boots if refusal else True
        if not self._suite.subject.boot or self._draft.outcome == "failed" or must_serve is None:
            return None
        boot = self.steps.run("boot", upgraded)
        self._draft.steps += boot.steps
        if must_serve and not boot.served:
            self._note("boot-refused", f"afterwards, {boot.problem}{boot.explanation}", boot.problem)
        elif boot.served and not must_serve:
            self._note("boot-served", "the store boots after a refusal that should leave it refused")
        return boot.served

    def _check_unchanged(self, refusal: Refusal) -> None:
        for part in self._draft.parts.values() if refusal.unchanged else ():
            for table in sorted(part.changed if refusal.unchanged is True else part.rewritten):
                part.findings.append(UPGRADE.finding("refusal-changed", table, "the upgrade refused, yet changed this"))

    def _note_no_change(self, *, has_fresh: bool, is_first: bool) -> None:
        message = "the upgrade succeeded and changed nothing: the store is current, or it used another database"
        found = UPGRADE.finding("no-change", None, message, severity="cosmetic" if has_fresh else None)
        self._draft.findings.append(found)
        if is_first and not self.intent.reason_for(found):
            self._resources.stop(f"the upgrade changed nothing in {self.cell.id}")

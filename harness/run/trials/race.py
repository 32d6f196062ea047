"""Run two upgraders on one store. The first is held when it has looked and not yet written, and the second starts."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import groupby, islice

from harness.checks.baseline import Departure
from harness.checks.codes import finding
from harness.engines import Database
from harness.engines.tap.watcher import Opening, Watcher
from harness.results import Finding, Race, StepResult
from harness.run.attempt import Attempt
from harness.run.pool import in_parallel
from harness.run.steps import Launcher
from harness.run.trials.activity import IdleClock
from harness.run.trials.trial import Outcome, Trial, by_cause, complaint, labelled

ROUNDS_A_STEP = 3  # its first writes may only make its ledger, before the look that matters
PATIENCE = 1.0  # idle seconds, beyond the first upgrader's own, after which the second counts as waiting for a lock

_TICK = 0.01


@dataclass(frozen=True)
class Round:
    opening: Opening | None  # None when the two were only started together
    statuses: tuple[int | None, ...]
    both_looked: bool


@dataclass(frozen=True)
class Contest:
    trial: Trial

    def run(self) -> tuple[Race, list[Finding], list[StepResult]]:
        by_step = groupby(self.trial.scouted.openings, lambda opening: opening.step)
        openings: list[Opening | None] = [each for _, found in by_step for each in islice(found, ROUNDS_A_STEP)]
        is_timed = self.trial.is_timed or not openings
        finished = in_parallel(
            self._round, [None] * ROUNDS_A_STEP if is_timed else openings, self.trial.bench.matrix.trials.jobs
        )
        outcomes = sorted(finished, key=lambda each: each.place.opening.spot if each.place.opening else 0)
        findings, steps = [], {}
        if self.trial.has_changed and all(outcome.place.opening is None for outcome in outcomes):
            message = "its writes could not be held back, so the two were only started together, and may not have met"
            findings.append(finding("race.timed", None, message))
        for departure, (first, *_) in by_cause(outcomes):
            message = f"{departure.message}\n{self._describe(first.place.opening)}"
            findings.append(finding(f"race.{departure.what}", departure.table, message, departure.severity))
            number = outcomes.index(first) + 1
            steps[number] = labelled(first.steps, f"race {number},")
        worst = max(outcomes, key=lambda outcome: len(outcome.departures)).place
        both_looked = any(outcome.place.both_looked for outcome in outcomes)
        race = Race("timed" if is_timed else self.trial.scouted.method, worst.statuses, both_looked)
        return race, findings, [step for each in steps.values() for step in each]

    def _round(self, opening: Opening | None) -> Outcome[Round]:
        trial = self.trial
        with trial.bench.turn(), trial.copy() as copy:
            with trial.host.lent(copy) as lent:
                first, second, played = self._play(lent, opening)
            departures, boot = trial.aftermath(copy)
        steps = (*labelled(first.steps, "first"), *labelled(second.steps, "second"), *boot)
        return Outcome(played, [*self._losers(first, second), *departures], steps)

    def _losers(self, *attempts: Attempt) -> Iterator[Departure]:
        lost = [attempt for attempt in attempts if not self.trial.ends_well(attempt)]
        for attempt in lost[:1]:
            is_hung = any(each.timed_out for each in lost)
            what, who = ("failed", "both") if len(lost) > 1 else ("failed" if is_hung else "loser-failed", "one")
            message = f"{who} of the two failed: {attempt.problem or 'it did not refuse'}: {complaint(attempt)}"
            yield Departure(what, None, self.trial.cause(attempt), message.removesuffix(": "))

    def _play(self, lent: Database, opening: Opening | None) -> tuple[Attempt, Attempt, Round]:
        trial, leader = self.trial, self.trial.bench.launcher
        with ExitStack() as stack:
            rival = stack.enter_context(closing(trial.bench.new_launcher()))
            threads = stack.enter_context(ThreadPoolExecutor(2))
            held, let_go = Future[None](), Future[None]()

            def start(launcher: Launcher, watcher: Watcher | None) -> Future[Attempt]:
                stack.callback(launcher.kill)  # if we are interrupted
                return threads.submit(
                    launcher.attempt_at, "upgrade", lent, trial.host, trial.cell.posture, None, watcher
                )

            def hold() -> None:
                held.set_result(None)
                let_go.result()

            watcher, both_looked = Watcher(trial.routines), False
            try:
                first = start(leader, Watcher(trial.routines, stop=opening, act=hold) if opening else None)
                idle = _idle_until(leader, lambda: not opening or held.done() or first.done())
                second = start(rival, watcher if opening else None)
                if opening and held.done():
                    self._wait_while_it_gets_on(second, rival, watcher, PATIENCE + 1.5 * idle)
                    both_looked = second.done() or any(each.step == opening.step for each in watcher.openings)
            finally:
                let_go.set_result(None)
            attempts = first.result(), second.result()
        return *attempts, Round(opening if held.done() else None, tuple(each.status for each in attempts), both_looked)

    def _wait_while_it_gets_on(self, run: Future[Attempt], rival: Launcher, watcher: Watcher, patience: float) -> None:
        """A lock can be anywhere, so waiting for one is known by its effect: no commit, and nothing to compute."""
        deadline, clock, commits = time.monotonic() + 10 + 3 * self.trial.seconds, IdleClock(rival), 0
        while not wait([run], _TICK).done and clock.read() < patience and time.monotonic() < deadline:
            if len(watcher.points) > commits:
                clock, commits = IdleClock(rival), len(watcher.points)

    def _describe(self, opening: Opening | None) -> str:
        if opening is None:
            return "The two were started together."
        before = self.trial.shape(opening.statement) or f"its transaction {opening.spot}"
        where = f", in {opening.step}" * self.trial.has_steps
        return f"The second started while the first was held before: {before}{where}"


def _idle_until(launcher: Launcher, is_due: Callable[[], bool]) -> float:
    clock = IdleClock(launcher)
    while not is_due():
        time.sleep(_TICK)
        clock.read()
    return clock.read()

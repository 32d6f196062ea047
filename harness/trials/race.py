"""Run two upgraders on one store. The first is held when it has looked and not yet written, and the second starts."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Annotated

from harness.codes import Codes
from harness.engines.databases import Databases
from harness.engines.tap.observer import Cut, Observer
from harness.extensions import Flag
from harness.results import Race, Section, StepResult
from harness.run.attempt import Attempt
from harness.run.context import CellContext, Trial, TrialReport
from harness.run.steps import RunningAttempt
from harness.trials.clean_runs import ENDED_ELSEWHERE, CleanRuns, Disturbed, UnsteadyError, by_cause
from harness.trials.departures import Departure
from harness.validation import Model

CODES = Codes(
    "race", errors=["failed", "unsteady", *ENDED_ELSEWHERE], warnings=["ledger-differs", "loser-failed", "timed"]
)
ROUNDS_A_STEP = 3  # its first writes may only make its ledger, before the look that matters
# We take the second upgrader to be waiting for a lock when it has been idle this much longer than the first was.
PATIENCE = 1.0  # seconds

_TICK = 0.01


class RaceOptions(Model):
    race: Annotated[bool, Flag("Run two upgraders at once.")] = False


class RaceTrial(Trial):
    name, codes, order, covers = "race", CODES, 70, "races"
    Options = RaceOptions

    def is_asked_for(self, options: RaceOptions) -> bool:
        return options.race

    def run(self, context: CellContext, options: RaceOptions) -> TrialReport:
        try:
            return _Rounds(context).report()
        except UnsteadyError as error:
            return TrialReport([error.finding(CODES)])


def section_of(race: Race) -> Section:
    if race.method == "timed":  # nothing showed who read or wrote when
        order = "the two upgraders were started together, and the order of their reads and writes is not known"
    elif race.both_looked:
        order = "both upgraders read the store before either wrote"
    else:
        order = "one upgrader wrote before the other had read the store"
    statuses = " and ".join("none" if status is None else str(status) for status in race.statuses)
    return Section("Race", f"{order}; exit statuses {statuses}")


@dataclass(frozen=True)
class Opening:
    """A place for a second upgrader: the first has looked, and has not yet written."""

    spot: int
    step: str
    statement: str  # the one that will write, where known


class Openings(Observer):
    """Lists the openings, and holds the subject at `target` until it is let go."""

    follows_commits = True

    def __init__(self, target: Opening | None = None) -> None:
        self.openings: list[Opening] = []
        self.commits = 0
        self.is_holding, self.let_go = threading.Event(), threading.Event()
        self._target, self._step, self._has_looked = target, "", True

    def step_began(self, name: str) -> None:
        self._step, self._has_looked = name, True

    def reached(self, spot: int) -> None:
        if self._target and self._target.spot == spot:
            self.is_holding.set()
            self.let_go.wait()

    def looked(self) -> None:
        self._has_looked = True

    def began_writing(self, spot: int, statement: str) -> None:
        is_known = bool(self.openings) and self.openings[-1].spot == spot
        if self._has_looked and not is_known:
            self.openings.append(Opening(spot, self._step, statement))
        self._has_looked = False

    def committed(self, statement: str, cut: Cut | None) -> None:
        self.commits += 1


@dataclass(frozen=True)
class Round:
    opening: Opening | None  # None when the two were only started together
    statuses: tuple[int | None, ...]
    both_looked: bool


class _Rounds:
    """The rounds of one cell."""

    def __init__(self, context: CellContext) -> None:
        found = Openings()
        self._context, self._clean = context, CleanRuns(context, found)
        self._openings: list[Opening] = []
        if self._clean.method != "timed":
            for _, in_step in groupby(found.openings, lambda opening: opening.step):
                self._openings += islice(in_step, ROUNDS_A_STEP)

    def report(self) -> TrialReport:
        openings: list[Opening | None] = [*self._openings] or [None] * ROUNDS_A_STEP
        runs = self._context.in_parallel(self._round, openings, "round")
        findings = []
        if self._context.first_run.changed and all(run.place.opening is None for run in runs):
            message = "its writes could not be held back, so the two were only started together, and may not have met"
            findings.append(CODES.finding("timed", None, message))
        steps: dict[int, list[StepResult]] = {}
        for departure, (first, *_) in by_cause(runs):
            findings.append(departure.finding(CODES, f"{departure.message}\n{self._describe(first.place.opening)}"))
            number = runs.index(first) + 1
            steps[number] = [step.labelled(f"race {number},") for step in first.steps]
        worst = max(runs, key=lambda run: len(run.departures)).place
        method = self._clean.method if self._openings else "timed"
        race = Race(method, worst.statuses, any(run.place.both_looked for run in runs))
        return TrialReport(findings, [step for each in steps.values() for step in each], section_of(race), race)

    def _round(self, opening: Opening | None) -> Disturbed[Round]:
        with self._context.clone(self._context.old) as copy:
            first, second, played = self._play(copy, opening)
            departures, boot = self._clean.aftermath(copy)
        steps = (*first.labelled("first"), *second.labelled("second"), *boot)
        return Disturbed(played, [*self._losers(first, second), *departures], steps)

    def _losers(self, *attempts: Attempt) -> Iterator[Departure]:
        lost = [attempt for attempt in attempts if not self._clean.ends_well(attempt)]
        if not lost:
            return
        attempt = lost[0]
        who = "both" if len(lost) > 1 else "one"
        what = "failed" if len(lost) > 1 or attempt.timed_out else "loser-failed"
        message = f"{who} of the two failed: {attempt.problem or 'it did not refuse'}: {attempt.complaint}"
        yield Departure(what, None, self._clean.cause(attempt), message.removesuffix(": "))

    def _play(self, copy: Databases, opening: Opening | None) -> tuple[Attempt, Attempt, Round]:
        holder, follower, both_looked = Openings(opening), Openings(), False
        with ExitStack() as stack:
            first = stack.enter_context(self._context.start("upgrade", copy, [holder] if opening else []))
            stack.callback(holder.let_go.set)  # if we are interrupted
            idle = _idle_until_held(first, holder) if opening else 0
            second = stack.enter_context(self._context.start("upgrade", copy, [follower] if opening else []))
            was_held = holder.is_holding.is_set()
            if opening and was_held:
                self._wait_until_done_or_blocked(second, follower, PATIENCE + 1.5 * idle)
                both_looked = second.attempt.done() or any(each.step == opening.step for each in follower.openings)
            holder.let_go.set()
            attempts = first.attempt.result(), second.attempt.result()
        return *attempts, Round(opening if was_held else None, tuple(each.status for each in attempts), both_looked)

    def _wait_until_done_or_blocked(self, running: RunningAttempt, seen: Openings, patience: float) -> None:
        """A lock may be outside the database, so we take a process that neither commits nor computes to be waiting."""
        deadline, clock, commits = time.monotonic() + 10 + 3 * self._clean.seconds, running.idle_clock(), 0
        while not wait([running.attempt], _TICK).done and clock.read() < patience and time.monotonic() < deadline:
            if seen.commits > commits:
                clock, commits = running.idle_clock(), seen.commits

    def _describe(self, opening: Opening | None) -> str:
        if opening is None:
            return "The two were started together."
        before = self._clean.shape(opening.statement) or f"its transaction {opening.spot}"
        if len(self._context.step_names("upgrade")) > 1:
            before += f", in {opening.step}"
        return f"The second started while the first was held before: {before}"


def _idle_until_held(running: RunningAttempt, holder: Openings) -> float:
    """Returns the seconds for which it was idle."""
    clock = running.idle_clock()
    while not (holder.is_holding.wait(_TICK) or running.attempt.done()):
        clock.read()
    return clock.read()

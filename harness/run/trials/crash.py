"""Kill the upgrade at each point at which it has committed something, and run it again."""

import random
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from harness.checks.baseline import Departure
from harness.checks.codes import CODES, finding
from harness.engines import Database
from harness.engines.tap.watcher import Point, Watcher
from harness.errors import InputError
from harness.results import Crash, Finding, KillPoint, StepResult
from harness.run.pool import in_parallel
from harness.run.trials.trial import Outcome, Trial, by_cause, complaint, labelled

TIMED_POINTS = 20

_LISTED = 12


@dataclass(frozen=True)
class Sweep:
    trial: Trial

    def run(self) -> tuple[Crash, list[Finding], list[StepResult]]:
        bench, scouted = self.trial.bench, self.trial.scouted
        points = [Point(n + 1, "", "") for n in range(TIMED_POINTS)] if self.trial.is_timed else scouted.points
        chosen, seed = self._chosen(points)
        finished = in_parallel(self._try, chosen, bench.matrix.trials.jobs)
        outcomes = sorted(bench.counted(finished, len(chosen), self.trial.cell.id), key=lambda each: each.place.number)
        findings, steps = list(self._gaps(points, [outcome.place for outcome in outcomes])), {}
        for departure, alike in by_cause(outcomes):
            first = alike[0]
            findings.append(self._finding(departure, [outcome.place for outcome in alike], len(points)))
            steps[first.place.number] = labelled(first.steps, f"point {first.place.number}")
        crash = Crash(scouted.method, len(points), tuple(outcome.place for outcome in outcomes), seed)
        return crash, findings, [step for each in steps.values() for step in each]

    def _chosen(self, points: Sequence[Point]) -> tuple[Sequence[Point], int | None]:
        asked = self.trial.bench.matrix.trials
        for number in asked.kill_at:
            if not 1 <= number <= len(points):
                raise InputError(f"There is no kill point {number}: this cell has {len(points)}. Run --crash to see.")
        if asked.kill_at:
            return [points[number - 1] for number in sorted(set(asked.kill_at))], None
        if not 0 < asked.budget < len(points):
            return points, None
        # Cells draw different samples, so that together they cover more.
        return random.Random(f"{asked.seed} {self.trial.cell.id}").sample(points, asked.budget), asked.seed

    def _try(self, point: Point) -> Outcome[KillPoint]:
        trial, place = self.trial, partial(KillPoint, point.number, self._describe(point))
        with trial.bench.turn(), trial.copy() as copy:
            if not self._kill(point, copy):
                return Outcome(place("not-reached"), [], ())
            retry = trial.bench.attempt("upgrade", trial.cell, copy)
            if not trial.ends_well(retry):
                said = complaint(retry)
                message = f"in the retry, {retry.problem or 'it did not refuse'}" + f": {said}" * bool(said)
                failure = Departure("retry-failed", None, trial.cause(retry), message)
                return Outcome(place("retry-failed", said), [failure], retry.steps)
            departures, boot = trial.aftermath(copy)
        errors = [each for each in departures if (each.severity or CODES[f"crash.{each.what}"]) == "error"]
        detail = "; ".join(f"{each.table}: {each.message}" if each.table else each.message for each in errors[:3])
        return Outcome(place("ended-elsewhere" if errors else "recovered", detail), departures, retry.steps + boot)

    def _kill(self, point: Point, copy: Database) -> bool:
        """Returns whether the upgrade got that far."""
        trial, launcher = self.trial, self.trial.bench.launcher
        with ExitStack() as stack:
            lent, watcher = stack.enter_context(trial.host.lent(copy)), None
            if self.trial.is_timed:
                timer = threading.Timer(self._moment(point), launcher.kill)
                timer.start()
                stack.callback(timer.join)
                stack.callback(timer.cancel)
            else:
                watcher = Watcher(trial.routines, stop=point, act=launcher.kill)
            attempt = launcher.attempt_at("upgrade", lent, trial.host, trial.cell.posture, watcher=watcher)
        return watcher.has_acted if watcher else attempt.status is None

    def _moment(self, point: Point) -> float:
        return self.trial.seconds * point.number / (TIMED_POINTS + 1)

    def _describe(self, point: Point) -> str:
        if self.trial.is_timed:
            return f"{point.number / (TIMED_POINTS + 1):.0%} of a clean run's time"
        statement = self.trial.shape(point.statement) or ("a commit" if point.is_committed else "its first write")
        where = f", in the step {point.step}" * self.trial.has_steps
        return statement + ", uncommitted" * (not point.is_committed) + where

    def _finding(self, departure: Departure, alike: Sequence[KillPoint], points: int) -> Finding:
        first, others = alike[0], [point.number for point in alike[1:]]
        lines = [
            f"killed at point {first.number} of {points}: {departure.message}",
            f"The point is after: {first.after}",
            *([f"The same at {_numbers(others)}."] if others else []),
            f"Replay it with --kill-at {first.number}.",
        ]
        return finding(f"crash.{departure.what}", departure.table, "\n".join(lines), departure.severity)

    def _gaps(self, points: Sequence[Point], tried: Sequence[KillPoint]) -> list[Finding]:
        """What the trial could not show."""
        found, missed = [], [point.number for point in tried if point.outcome == "not-reached"]
        if self.trial.is_timed:
            message = "its commits could not be seen, so the kills were timed, and may have missed the worst moments"
            found.append(finding("crash.timed", None, message))
        elif self.trial.has_changed and not any(point.is_committed for point in points):
            message = (
                "the upgrade changed the store, and no commit was seen. Let it use the address that it is given, "
                "with its host and port, or set HARNESS_TAP=off for timed kills"
            )
            found.append(finding("crash.no-points", None, message))
        if missed and (not self.trial.is_timed or missed == [point.number for point in tried]):
            message = f"the upgrade ended before {_numbers(missed)}: it does not run the same way each time"
            found.append(finding("crash.not-reached", None, message, "error" if len(missed) == len(tried) else None))
        return found


def _numbers(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _LISTED} more" if len(numbers) > _LISTED else ""
    return f"point{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_LISTED]))}{more}"

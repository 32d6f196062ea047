"""Kill the upgrade at each point at which it has committed something, and run it again."""

import random
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from typing import Annotated

from pydantic import NonNegativeInt, PositiveInt

from harness.codes import Codes
from harness.engines.databases import Databases
from harness.errors import InputError
from harness.extensions import Flag
from harness.results import Crash, Finding, KillPoint, Section, SectionRow, StepResult, Tone
from harness.run.context import CellContext, Trial, TrialReport
from harness.trials.clean_runs import ENDED_ELSEWHERE, CleanRuns, Disturbed, UnsteadyError, by_cause
from harness.trials.departures import Departure
from harness.trials.kill_points import HalfwayKill, KillPoints, Point
from harness.trials.retry import retried
from harness.validation import Model

CODES = Codes(
    "crash",
    errors=["retry-failed", "recover-failed", "no-points", "unsteady", *ENDED_ELSEWHERE],
    warnings=["needed-recover", "ledger-differs", "not-reached", "timed"],
)
TIMED_POINTS = 20

_LISTED = 12
_OUTCOMES: dict[str, tuple[str, Tone]] = {
    "recovered": ("recovered", "pass"),
    "retry-failed": ("failed in the retry", "fail"),
    "ended-elsewhere": ("ended elsewhere", "fail"),
    "not-reached": ("not reached", "unknown"),
}


class CrashOptions(Model):
    crash: Annotated[bool, Flag("Kill the upgrade at each commit, and run it again.")] = False
    kill_at: Annotated[list[PositiveInt], Flag("Kill at this point alone.", "N")] = []
    budget: Annotated[NonNegativeInt, Flag("Kill points a cell, or 0 for all. Default: 50.", "N")] = 50
    seed: Annotated[NonNegativeInt | None, Flag("Picks the sample of kill points.", "N")] = None


class CrashTrial(Trial):
    name, codes, order, covers = "crash", CODES, 60, "crashes"
    Options = CrashOptions

    def is_asked_for(self, options: CrashOptions) -> bool:
        return options.crash or bool(options.kill_at)

    def settle(self, options: CrashOptions) -> dict[str, object]:
        return {"seed": secrets.randbelow(10**6)} if options.crash and options.seed is None else {}

    def run(self, context: CellContext, options: CrashOptions) -> TrialReport:
        try:
            return _Kills(context).report(options)
        except UnsteadyError as error:
            return TrialReport([error.finding(CODES)])


def section_of(crash: Crash) -> Section:
    outcomes: Counter[str] = Counter(point.outcome for point in crash.tried)
    summary = f"{len(crash.tried)} of {crash.points} points tried"
    if crash.seed is not None:
        summary += f" (seed {crash.seed})"
    if outcomes:
        summary += ": " + ", ".join(
            f"{outcomes[name]} {says}" for name, (says, _) in _OUTCOMES.items() if outcomes[name]
        )
    if crash.method == "timed":
        summary += "; kills were only timed"
    rows = []
    for point in crash.tried:
        says, tone = _OUTCOMES[point.outcome]
        rows.append(SectionRow(str(point.number), says, tone, (point.after, point.detail)))
    is_whole = len(crash.tried) == crash.points
    counts = {}
    if is_whole and crash.method != "timed":
        counts["failing kill points"] = sum(row.tone == "fail" for row in rows)
    headings = ("Point", "Outcome", "Killed after", "Detail")
    return Section("Crashes", summary, headings, tuple(rows), counts, is_sample=not is_whole)


class _Kills:
    """The kills of one cell."""

    def __init__(self, context: CellContext) -> None:
        found = KillPoints(context.engine.locking)
        self._context, self._clean = context, CleanRuns(context, found)
        self._is_timed = self._clean.method == "timed"  # its commits could not be seen
        self._points = [Point(number + 1) for number in range(TIMED_POINTS)] if self._is_timed else found.points

    def report(self, options: CrashOptions) -> TrialReport:
        chosen, seed = self._choose(options)
        runs = self._context.in_parallel(self._try, sorted(chosen, key=lambda point: point.number), "point")
        crash = Crash(self._clean.method, len(self._points), tuple(run.place for run in runs), seed)
        findings = list(self._gaps(crash.tried))
        steps: dict[int, tuple[StepResult, ...]] = {}
        for departure, alike in by_cause(runs):
            findings.append(self._finding(departure, [run.place for run in alike]))
            steps[alike[0].place.number] = alike[0].steps
        return TrialReport(findings, [step for each in steps.values() for step in each], section_of(crash), crash)

    def _choose(self, options: CrashOptions) -> tuple[Sequence[Point], int | None]:
        """The points to try, and the seed if they are a sample."""
        points = self._points
        for number in options.kill_at:
            if number > len(points):
                raise InputError(f"There is no kill point {number}: this cell has {len(points)}. Run --crash to see.")
        if options.kill_at:
            return [points[number - 1] for number in set(options.kill_at)], None
        if not 0 < options.budget < len(points):
            return points, None
        # Cells draw different samples, so that together they cover more.
        return random.Random(f"{options.seed} {self._context.cell.id}").sample(points, options.budget), options.seed

    def _try(self, point: Point) -> Disturbed[KillPoint]:
        context, after, label = self._context, self._describe(point), f"point {point.number}"
        with context.clone(context.old) as copy:
            if (why_not := self._kill(point, copy)) is not None:
                return Disturbed(KillPoint(point.number, after, "not-reached", why_not), [], ())
            retry = retried(context, self._clean, copy)
            if retry.failure:
                place = KillPoint(point.number, after, "retry-failed", retry.complaint)
                return Disturbed(place, [retry.failure], tuple(step.labelled(label) for step in retry.steps))
            departures, boot = self._clean.aftermath(copy)
        errors = [each for each in departures if (each.severity or CODES[f"crash.{each.what}"]) == "error"]
        detail = "; ".join(f"{each.table}: {each.message}" if each.table else each.message for each in errors[:3])
        if retry.need:
            # An unlock command works by editing the ledger.
            departures = [*(each for each in departures if each.what != "ledger-differs"), retry.need]
            detail = detail or "it needed `recover`"
        place = KillPoint(point.number, after, "ended-elsewhere" if errors else "recovered", detail)
        return Disturbed(place, departures, tuple(step.labelled(label) for step in (*retry.steps, *boot)))

    def _kill(self, point: Point, copy: Databases) -> str | None:
        """Returns None if the upgrade was killed there, and otherwise what is known of why not."""
        clean_up = ExitStack()
        killer = KillPoints(self._context.engine.locking, point)
        if point.is_halfway:
            killer = HalfwayKill(point, copy.main, clean_up)
        with clean_up, self._context.start("upgrade", copy, [] if self._is_timed else [killer]) as running:
            if self._is_timed:
                wait([running.attempt], self._clean.seconds * point.number / (TIMED_POINTS + 1))
                running.kill()
            attempt = running.attempt.result()
        if attempt.timed_out:
            return attempt.problem
        was_killed = attempt.status is None if self._is_timed else len(killer.points) >= point.number
        return None if was_killed else ""

    def _describe(self, point: Point) -> str:
        if self._is_timed:
            return f"{point.number / (TIMED_POINTS + 1):.0%} of a clean run's time"
        place = self._clean.shape(point.statement) or ("a commit" if point.is_committed else "its first write")
        if point.is_halfway:
            place += ", cancelled halfway"
        elif not point.is_committed:
            place += ", uncommitted"
        if len(self._context.step_names("upgrade")) > 1:
            place += f", in the step {point.step}"
        return place

    def _finding(self, departure: Departure, alike: Sequence[KillPoint]) -> Finding:
        first, *others = alike
        lines = [
            f"killed at point {first.number} of {len(self._points)}: {departure.message}",
            f"The point is after: {first.after}",
        ]
        if others:
            lines.append(f"The same at {_numbers(others)}.")
        lines.append(f"Replay it with --kill-at {first.number}.")
        return departure.finding(CODES, "\n".join(lines))

    def _gaps(self, tried: Sequence[KillPoint]) -> Iterator[Finding]:
        """What the trial could not show."""
        if self._is_timed:
            message = "its commits could not be seen, so the kills were timed, and may have missed the worst moments"
            yield CODES.finding("timed", None, message)
        elif self._context.first_run.changed and not any(point.is_committed for point in self._points):
            message = (
                "the upgrade changed the store, and no commit was seen. Let it use the address that it is given, "
                "with its host and port, or set HARNESS_TAP=off for timed kills"
            )
            yield CODES.finding("no-points", None, message)
        missed = [point for point in tried if point.outcome == "not-reached"]
        missed_all = len(missed) == len(tried)
        if missed and (missed_all or not self._is_timed):
            why = next((point.detail for point in missed if point.detail), "it does not run the same way each time")
            message = f"the upgrade ended before {_numbers(missed)}: {why}"
            yield CODES.finding("not-reached", None, message, severity="error" if missed_all else None)


def _numbers(points: Sequence[KillPoint]) -> str:
    listed = ", ".join(str(point.number) for point in points[:_LISTED])
    if len(points) > _LISTED:
        listed += f" and {len(points) - _LISTED} more"
    return f"points {listed}" if len(points) > 1 else f"point {listed}"

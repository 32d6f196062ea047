"""Run an upgrade again after a kill, as an operator would: if it fails, `recover` runs, and then the upgrade again."""

from dataclasses import dataclass

from harness.engines.databases import Databases
from harness.results import StepResult
from harness.run.attempt import Attempt
from harness.run.context import CellContext
from harness.trials.clean_runs import CleanRuns
from harness.trials.departures import Departure


@dataclass(frozen=True)
class Retry:
    steps: tuple[StepResult, ...]
    failure: Departure | None = None
    complaint: str = ""  # of the step that failed
    need: Departure | None = None  # why it ended well only after `recover`


def retried(context: CellContext, clean: CleanRuns, killed: Databases) -> Retry:
    """`recover` waits for a failure, because a tool's unlock command may itself fail where nothing is locked."""

    def departure(what: str, when: str, attempt: Attempt) -> Departure:
        message = f"{when}, {attempt.problem or 'it did not refuse'}: {attempt.complaint}".removesuffix(": ")
        return Departure(what, None, clean.cause(attempt), message)

    unaided = context.run("upgrade", killed)
    if clean.ends_well(unaided):
        return Retry(unaided.steps)
    if not context.step_names("recover"):
        return Retry(unaided.steps, departure("retry-failed", "in the retry", unaided), unaided.complaint)

    recovery = context.run("recover", killed)
    steps = (*unaided.labelled("unaided"), *recovery.steps)
    if not recovery.succeeded:
        failure = departure("recover-failed", f"the retry failed ({unaided.complaint}). After that", recovery)
        return Retry(steps, failure, recovery.complaint)
    aided = context.run("upgrade", killed)
    steps += aided.steps
    if not clean.ends_well(aided):
        return Retry(steps, departure("retry-failed", "in the retry after `recover`", aided), aided.complaint)
    return Retry(steps, need=departure("needed-recover", "the retry needed `recover`. Without it", unaided))

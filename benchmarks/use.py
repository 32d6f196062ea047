"""What the use trial adds to a cell of fixture-18.0.

python -m benchmarks.use [ENGINE ...]
"""

import sys
from statistics import median
from unittest.mock import patch

from benchmarks.cell import ROUNDS, run_on
from benchmarks.measuring import ENGINES, Ratio, Stopwatch, show, timed
from harness.api import Run
from harness.run.context import CellContext, TrialReport
from harness.trials.use import UseTrial


def trial_and_rest(whole: Run) -> tuple[float, float]:
    """Both are the seconds of one cell, so a busy spell slows them alike."""
    watch, run_trial = Stopwatch(), UseTrial.run

    def watched(trial: UseTrial, context: CellContext, options: object) -> TrialReport:
        with watch.running():
            return run_trial(trial, context, options)

    run = whole.cell(whole.cells[0])
    with patch.object(UseTrial, "run", watched):
        seconds = timed(lambda: run.result)
    assert run.result.verdict == "pass", run.result.findings
    run.discard()
    return watch.seconds, seconds - watch.seconds


def ratio(engine: str) -> Ratio:
    with run_on(engine) as whole:
        trial_and_rest(whole)  # restores the store and makes the fresh install
        trials, rests = zip(*(trial_and_rest(whole) for _ in range(ROUNDS)), strict=True)
    return Ratio(f"The use trial on {engine}", median(trials), "the rest of its cell", median(rests), 1 / 4)


if __name__ == "__main__":
    show(map(ratio, sys.argv[1:] or ENGINES))

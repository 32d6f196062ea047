"""What the use trial adds to a cell of fixture-18.0.

python -m benchmarks.use [ENGINE ...]
"""

import sys
from collections.abc import Iterator
from statistics import median
from unittest.mock import patch

from benchmarks.cell import ROUNDS, run_on
from benchmarks.measuring import ENGINES, Ratio, Stopwatch, show, timed
from harness.api import Run
from harness.run.context import CellContext, TrialReport
from harness.trials.use import UseTrial


def trial_and_rest(whole: Run) -> tuple[float, float, float]:
    """The trial's seconds, the rest's, and the rest's without the subject. All are of one cell."""
    watch, run_trial = Stopwatch(), UseTrial.run

    def watched(trial: UseTrial, context: CellContext, options: object) -> TrialReport:
        with watch.running():
            return run_trial(trial, context, options)

    run = whole.cell(whole.cells[0])
    with patch.object(UseTrial, "run", watched):
        seconds = timed(lambda: run.result)
    assert run.result.verdict == "pass", run.result.findings
    run.discard()
    rest = seconds - watch.seconds
    return watch.seconds, rest, rest - run.result.seconds.subject


def ratios(engine: str) -> Iterator[Ratio]:
    with run_on(engine) as whole:
        trial_and_rest(whole)  # restores the store and makes the fresh install
        rounds = [trial_and_rest(whole) for _ in range(ROUNDS)]
    trial, rest, ours = map(median, zip(*rounds, strict=True))
    yield Ratio(f"The use trial on {engine}", trial, "the rest of its cell", rest, 1 / 4)
    yield Ratio(f"The use trial on {engine}", trial, "the harness's part of that", ours)


if __name__ == "__main__":
    show(ratio for engine in sys.argv[1:] or ENGINES for ratio in ratios(engine))

"""What `--rolling` adds to a cell of fixture-18.0, against one run of the subject and one cell's overhead.

python -m benchmarks.rolling [ENGINE ...]
"""

import sys
from statistics import median
from typing import Any
from unittest.mock import patch

from benchmarks.cell import run_on
from benchmarks.measuring import ENGINES, Ratio, Stopwatch, show
from harness.api import Run
from harness.run.context import TrialReport
from harness.trials.rolling import RollingTrial

ROUNDS = 3


def one_round(whole: Run) -> tuple[float, float]:
    """The trial's seconds, and those of an upgrade and of all else that the harness does for the cell."""
    run, watch, untimed = whole.cell(whole.cells[0]), Stopwatch(), RollingTrial.run

    def timed(*arguments: Any) -> TrialReport:
        with watch.running():
            return untimed(*arguments)

    with patch.object(RollingTrial, "run", timed):
        result = run.result
    assert "rolling" in result.trials, result.findings
    run.discard()
    copy = run.templates.old().databases.map(run.steps.host.clone)
    upgrade = run.steps.run("upgrade", copy).seconds
    run.steps.host.drop(copy.main)
    return watch.seconds, upgrade + result.seconds.harness - watch.seconds


def ratio(engine: str) -> Ratio:
    with Run(run_on(engine).options | {"rolling": True}) as whole:
        templates = whole.cell(whole.cells[0]).templates
        templates.fresh()
        templates.old()
        added, allowed = map(median, zip(*(one_round(whole) for _ in range(ROUNDS)), strict=True))
    return Ratio(f"What --rolling adds on {engine}", added, "an upgrade and a cell's overhead", allowed, 1)


if __name__ == "__main__":
    show(map(ratio, sys.argv[1:] or ENGINES))

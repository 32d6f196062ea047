"""What `run --fill` adds to a cell of 110 tables whose upgrade is correct.

python -m benchmarks.aimed [ENGINE ...]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import ENGINES, Ratio, Stopwatch, show
from benchmarks.tables import run_of
from harness.api import Run
from harness.results import CellResult

MOST_RUNS = 3


def cell(run: Run) -> tuple[float, CellResult]:
    """With the store restored and the fresh install made."""
    one = run.cell(run.cells[0])
    one.templates.fresh()
    one.templates.old()
    with (watch := Stopwatch()).running():
        result = one.result
    assert result.verdict == "pass", result.findings
    return watch.seconds, result


def ratio(engine: str, folder: Path) -> Ratio:
    with run_of(110, engine, folder) as plain:
        without, _ = cell(plain)
    with Run({"engines": engine, "fill": True}, folder=folder) as filled:
        seconds, result = cell(filled)
    tried = result.trials["fill"].data
    verdict = "met" if tried.runs <= MOST_RUNS else "MISSED"
    print(f"{engine}: {tried.rows:,} rows, more runs of the subject: {tried.runs} (at most {MOST_RUNS}, {verdict})")
    return Ratio(f"A cell with --fill on {engine}", seconds, "without", without)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        show([ratio(engine, Path(name, engine)) for engine in sys.argv[1:] or ENGINES])

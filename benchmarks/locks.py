"""What `--locks` adds to a cell of fixture-18.0, against one run of the subject and one cell's overhead.

python -m benchmarks.locks [ENGINE ...]
"""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.cell import run_on
from benchmarks.measuring import ENGINES, Ratio, Stopwatch, forked, medians, show
from harness.api import Run, ServerPool

ROUNDS = 3


def cell(whole: Run) -> float:
    with (watch := Stopwatch()).running():
        result = (run := whole.cell(whole.cells[0])).result
        run.discard()
    assert result.is_judged, result.findings
    assert all(found.code != "locks.unwatched" for found in result.findings), result.findings
    return watch.seconds


def allowance(whole: Run) -> float:
    """One more upgrade, and the harness's own time for a cell."""
    run = whole.cell(whole.cells[0])
    overhead = run.result.seconds.harness
    run.discard()
    copy = run.templates.old().databases.map(run.steps.host.clone)
    upgrade = run.steps.run("upgrade", copy).seconds
    run.steps.host.drop(copy.main)
    return upgrade + overhead


def ratios(engine: str) -> Iterator[Ratio]:
    options = run_on(engine).options
    with ServerPool() as pool, Run(options, pool=pool) as plain, Run(options | {"locks": True}, pool=pool) as watched:
        for whole in (plain, watched):
            templates = whole.cell(whole.cells[0]).templates
            templates.fresh()
            templates.old()
        works = (partial(cell, watched), partial(cell, plain), partial(allowance, plain))
        with_locks, without, allowed = medians(ROUNDS, *(partial(forked, work) for work in works), warm_up=False)
    yield Ratio(f"What --locks adds on {engine}", with_locks - without, "an upgrade and a cell's overhead", allowed, 1)


if __name__ == "__main__":
    show(ratio for engine in sys.argv[1:] or ENGINES for ratio in ratios(engine))

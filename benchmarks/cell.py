"""The harness's own time for a cell of fixture-18.0, and for one kill point of it.

python -m benchmarks.cell [ENGINE ...]
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks import bare
from benchmarks.measuring import ENGINES, Ratio, Stopwatch, forked, medians, show
from harness.engines.host import Charset
from harness.engines.sqlite import catalog
from harness.engines.tap.watcher import Point
from harness.run.bench import Bench
from harness.run.cell import CellRun
from harness.run.config import Request, load
from harness.run.steps import Launcher
from harness.run.trials import Trials
from harness.run.trials.crash import Sweep
from harness.servers.choice import Choice

ROUNDS = 5


def bench_for(engine: str) -> Bench:
    request = Request(suite="ownership", stores=["fixture-18.0"], postures=["single"], engines=[engine])
    return Bench(load(request, Path.cwd()), Choice())


def clocking(owner: type, method: str, watch: Stopwatch) -> AbstractContextManager[object]:
    original = getattr(owner, method)
    return patch.object(owner, method, watch.running()(original))


def cell(bench: Bench) -> float:
    """Its seconds, less those in which a step ran."""
    with clocking(Launcher, "_launch", subject := Stopwatch()), (whole := Stopwatch()).running():
        result = (run := CellRun(bench, bench.matrix.cells[0])).run()
        run.discard()
    assert result.verdict == "pass", result.findings
    return whole.seconds - subject.seconds


def first_cell(bench: Bench) -> float:
    """With the store restored and the fresh install made, and nothing learned from an earlier cell."""
    bench.fresh(one := bench.matrix.cells[0])
    bench.original(one)
    return forked(lambda: cell(bench))


def floor(bench: Bench) -> float:
    """For the upgrade and for the rerun: a clone, the queries that read a whole catalog, and a drop."""
    (one,), watch = bench.matrix.cells, Stopwatch()
    host, template = bench.host(one.engine), bench.original(one).template
    with patch.object(catalog, "_known", {}), bare.recorded(template) as queries, template.connect() as session:
        session.catalog()
    with watch.running():
        for _ in range(2):
            copy = host.clone(template)
            bare.send(copy, queries)
            host.drop(copy)
    return watch.seconds


def recipe(bench: Bench) -> float:
    (one,), watch = bench.matrix.cells, Stopwatch()
    host, settings = bench.host(one.engine), bench.suite.settings(one.posture, one.engine)
    with watch.running():
        database = host.create(Charset())
        bare.replay(host.login(database, settings), bench.matrix.stores[one.store].dump(one.engine).path.read_text())
        before = bare.fetch(database, bare.reflect(database))
    assert bench.attempt("upgrade", one, database).succeeded
    with watch.running():
        assert bare.changed(before, bare.fetch(database, bare.reflect(database)))
        host.drop(database)
    return watch.seconds


def kill_point(bench: Bench) -> float:
    """The median of a few, less the time in which a step ran."""
    try_point, spent = Sweep._try, []

    def trying(sweep: Sweep, point: Point) -> object:
        with clocking(Launcher, "_launch", subject := Stopwatch()), (whole := Stopwatch()).running():
            outcome = try_point(sweep, point)
        spent.append(whole.seconds - subject.seconds)
        return outcome

    bench.matrix = replace(bench.matrix, trials=Trials(crash=True, budget=ROUNDS, seed=1, jobs=1))
    with patch.object(Sweep, "_try", trying):
        cell(bench)
    return median(spent)


def ratios(engine: str) -> Iterator[Ratio]:
    with bench_for(engine) as bench:
        ours, least, usual = medians(ROUNDS, *(partial(work, bench) for work in (first_cell, floor, recipe)))
        yield Ratio(f"A cell on {engine}", ours, "its floor", least, 2)
        yield Ratio(f"A cell on {engine}", ours, "the usual recipe", usual, 1 / 3)
        yield Ratio(f"A kill point on {engine}", kill_point(bench), "a cell", ours, 1)


if __name__ == "__main__":
    show(ratio for engine in sys.argv[1:] or ENGINES for ratio in ratios(engine))

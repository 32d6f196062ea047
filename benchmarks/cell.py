"""The harness's own time for a cell of fixture-18.0, and for one kill point of it.

python -m benchmarks.cell [ENGINE ...]
"""

import sys
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

from benchmarks import bare
from benchmarks.measuring import ENGINES, Ratio, Stopwatch, forked, medians, show
from harness.api import Databases, Run, ServerPool
from harness.engines.host import Charset
from harness.engines.sqlite import catalog

ROUNDS = 5
OF_THE_RECIPE = {"postgres": 0.5, "mysql": 1.0}


def run_on(engine: str) -> Run:
    return Run({"suite": "ownership", "stores": "fixture-18.0", "postures": "single", "engines": engine})


def cell(whole: Run) -> float:
    """Its seconds, less those in which a step ran."""
    with (watch := Stopwatch()).running():
        result = (run := whole.cell(whole.cells[0])).result
        run.discard()
    assert result.verdict == "pass", result.findings
    return watch.seconds - result.seconds.subject


def first_cell(whole: Run) -> float:
    """With the store restored and the fresh install made, and nothing learned from an earlier cell."""
    templates = whole.cell(whole.cells[0]).templates
    templates.fresh()
    templates.old()
    return forked(lambda: cell(whole))


def floor(whole: Run) -> float:
    """For the upgrade and for the rerun: a clone, the queries that read a whole catalog, and a drop."""
    run, watch = whole.cell(whole.cells[0]), Stopwatch()
    host, template = run.steps.host, run.templates.old().databases.main
    with patch.object(catalog, "_known", {}), bare.recorded(template) as queries, template.connect() as session:
        session.catalog()
    with watch.running():
        for _ in range(2):
            copy = host.clone(template)
            bare.send(copy, queries)
            host.drop(copy)
    return watch.seconds


def usual_recipe(whole: Run) -> float:
    run, watch = whole.cell(one := whole.cells[0]), Stopwatch()
    host, dump = run.steps.host, whole.matrix.stores[one.store].dump(one.engine).path
    with watch.running():
        database = host.create(Charset())
        bare.replay(host.login(database, run.login()), dump.read_text())
        before = bare.fetch(database, bare.reflect(database))
    assert run.steps.run("upgrade", Databases.of(database)).succeeded
    with watch.running():
        assert bare.changed(before, bare.fetch(database, bare.reflect(database)))
        host.drop(database)
    return watch.seconds


def kill_point(engine: str) -> float:
    """What a cell of several points costs beyond a cell of one, for each further point."""
    seconds = []
    with ServerPool() as pool:
        for budget in (1, 1 + ROUNDS):
            options = {"crash": True, "budget": budget, "seed": 1, "jobs": 1}
            with Run(run_on(engine).options | options, pool=pool) as whole:
                seconds.append(first_cell(whole))
    return (seconds[1] - seconds[0]) / ROUNDS


def ratios(engine: str) -> Iterator[Ratio]:
    with run_on(engine) as whole:
        ours, least, usual = medians(ROUNDS, *(partial(work, whole) for work in (first_cell, floor, usual_recipe)))
    yield Ratio(f"A cell on {engine}", ours, "its floor", least, 2)
    yield Ratio(f"A cell on {engine}", ours, "the usual recipe", usual, OF_THE_RECIPE.get(engine, 1 / 3))
    yield Ratio(f"A kill point on {engine}", kill_point(engine), "a cell", ours, 1)


if __name__ == "__main__":
    show(ratio for engine in sys.argv[1:] or ENGINES for ratio in ratios(engine))

"""Run the cells, and sum them up."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from harness import __version__
from harness.errors import HarnessError
from harness.results import Cell, CellResult, Finding, Measurement
from harness.run.bench import Bench
from harness.run.cell import CellRun
from harness.run.config import Matrix

_bench: Bench  # a worker's


def run_cells(bench: Bench, jobs: int) -> Iterator[CellResult]:
    """Results come as their cells finish."""
    cells = bench.matrix.cells
    if min(jobs, len(cells)) == 1:
        yield from (_run(bench, cell) for cell in cells)
        return
    # Forked, so that workers share this process's imports and its lease on the run's folder.
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(jobs, len(cells)), context, _start_worker, (bench,)) as pool:
        try:
            for future in as_completed([pool.submit(_work, cell) for cell in cells]):
                yield future.result()
        except BrokenProcessPool:
            raise HarnessError("A worker was killed, perhaps for lack of memory. Try --jobs 1.") from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()
            raise


def _run(bench: Bench, cell: Cell) -> CellResult:
    run = CellRun(bench, cell)
    result = run.run()
    run.discard()
    return result


def _work(cell: Cell) -> CellResult:
    return _run(_bench, cell)


def _start_worker(bench: Bench) -> None:
    global _bench
    _bench = bench
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def conclude(matrix: Matrix, results: Iterable[CellResult]) -> Measurement:
    order = {cell.id: position for position, cell in enumerate(matrix.cells)}
    cells = tuple(sorted(results, key=lambda result: order[result.id]))
    stale = tuple(_stale_acceptances(matrix, cells))
    return Measurement(
        format=1,
        cells=cells,
        harness_version=__version__,
        tenant_column=matrix.suite.tenant_column,
        stores={cell.store: matrix.stores[cell.store].made for cell in cells},
        no_dump=tuple(matrix.no_dump),
        findings=stale,
        exit_status=_exit_status(cells, matrix.named_engines, bool(stale)),
    )


def _stale_acceptances(matrix: Matrix, results: Sequence[CellResult]) -> Iterator[Finding]:
    """Each is judged once all the cells that it is for have been."""
    judged = {result.id: result for result in results if result.verdict in ("pass", "fail") and result.coverage}
    for number, acceptance in enumerate(matrix.suite.accept, 1):
        scope = [cell.id for cell in matrix.all_cells if acceptance.cells.include(cell)]
        if not (scope and judged.keys() >= set(scope)):
            continue
        seen = [found for result in judged.values() if acceptance.cells.include(result) for found in result.findings]
        for pattern in acceptance.patterns:
            if not any(acceptance.accepts(found, pattern) for found in seen):
                message = f"accept[{number}], for {acceptance.code}, matches no finding. Remove it."
                yield Finding("suite.stale-acceptance", "error", pattern, message)


def _exit_status(cells: Sequence[CellResult], named_engines: Sequence[str], is_stale: bool) -> int:
    verdicts = {cell.verdict for cell in cells}
    if any(found.code == "run.bad-input" for cell in cells for found in cell.findings):
        return 2
    if any(cell.verdict == "unavailable" and cell.engine in named_engines for cell in cells):
        return 3
    if "fail" in verdicts or is_stale:
        return 1
    return 3 if "error" in verdicts or "pass" not in verdicts else 0

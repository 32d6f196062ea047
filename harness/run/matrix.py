"""Sum up the results of a run's cells."""

from collections.abc import Iterable
from dataclasses import replace

from harness import __version__, extensions
from harness.report.text import without_passwords
from harness.results import Cell, CellResult, Measurement, status_of
from harness.run.unused import unused
from harness.suite.loading import Matrix


def conclude(matrix: Matrix, results: Iterable[CellResult], asked: Iterable[Cell] = ()) -> Measurement:
    """Cells that were `asked` for and have no result make the run incomplete."""
    by_id = {result.id: result for result in results}
    cells = tuple(by_id[cell.id] for cell in matrix.cells if cell.id in by_id)
    unfinished = {cell.id for cell in asked} - by_id.keys()
    shard, unmatched = matrix.shard, list(unused(matrix, cells))
    elsewhere = {cell.id for cell in shard.plan if cell.shard != shard.index} if shard else set()
    chosen = {*by_id, *unfinished, *elsewhere}
    whole = dict.fromkeys([*(matrix.all_cells if matrix.file else ()), *matrix.cells])
    measurement = Measurement(
        format=1,
        cells=cells,
        harness_version=__version__,
        tenant_column=matrix.suite.tenant_column,
        stores={cell.store: without_passwords(matrix.stores[cell.store].made) for cell in cells},
        no_dump=tuple(matrix.no_dump),
        findings=(*matrix.findings, *(found for each in unmatched if not each.awaits for found in each.findings)),
        named_engines=tuple(matrix.named_engines),
        incomplete=bool(unfinished),
        missing=tuple(cell for cell in matrix.cells if cell.id in unfinished),
        left_out=tuple(cell for cell in whole if cell.id not in chosen),
        optional_trials={each.name: each.covers for each in extensions.installed(extensions.TRIALS) if each.covers},
        codes=tuple(extensions.known_codes()),
        shard=shard and replace(shard, unmatched=tuple(unmatched)),
    )
    return replace(measurement, exit_status=status_of(measurement))

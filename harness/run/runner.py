"""One run of a suite, from its options to its measurement."""

import os
from collections.abc import Generator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from harness import extensions
from harness.errors import InputError
from harness.options import as_flags, given
from harness.report.text import without_passwords
from harness.results import Cell, CellResult
from harness.run.cell import CellRun
from harness.run.forking import in_parallel
from harness.run.journal import Journal
from harness.run.resources import Resources
from harness.run.server_pool import ServerPool
from harness.suite.loading import Matrix, load, normalised


class Run:
    """Making one reads the suite. Cells can run once it is entered, and its servers go when it is left."""

    def __init__(
        self,
        options: Mapping[str, Any],
        *,
        folder: Path | None = None,
        pool: ServerPool | None = None,
        progress: int | None = None,
        run_id: str | None = None,
        default_out: Path | None = None,
        matrix: Matrix | None = None,
    ) -> None:
        """`progress` is a file descriptor. Processes that give one `run_id` share its servers and stores."""
        self.options, self._folder = normalised(options), folder or Path.cwd()
        matrix = matrix or load(self.options, self._folder)
        self.settled: dict[str, object] = {}  # what another process must be given in order to do as this one does
        for extension in extensions.all_installed():
            self.settled.update(extension.settle(matrix.suite))
        self.matrix = replace(matrix, suite=matrix.suite.model_copy(update=self.settled))
        self.pool = pool_for(pool, self.options, progress, run_id)
        self._resources = Resources(self.matrix, self.pool)
        out = self.options.get("out", default_out)
        self.journal = Journal(self.matrix, out and self._folder / out, self._resources.subject.withheld)

    def __enter__(self) -> Self:
        self.pool.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._resources.subject.close()
        finally:
            self.pool.__exit__()

    @property
    def cells(self) -> list[Cell]:
        return self.matrix.cells

    def subject_version(self) -> str | None:
        return self.pool.folder.once("subject version", self._resources.subject.version)

    def cell(self, cell: Cell) -> CellRun:
        """To run in this process, with its databases at hand afterwards."""
        return CellRun(self._resources, cell)

    def results(self) -> Generator[CellResult]:
        """Runs every cell, and gives the results as they come. `journal.finish()` sums them up."""

        def run_and_discard(cell: Cell) -> CellResult:
            run = self.cell(cell)
            try:
                return self._result_of(run)
            finally:
                run.discard()

        if not self.journal.asked:
            self.journal.start(self.cells)
        self.journal.subject_version = self.subject_version()
        for result in in_parallel(run_and_discard, self.cells, self.matrix.suite.jobs):
            self.journal.add(result)
            yield result

    def _result_of(self, run: CellRun) -> CellResult:
        return run.result

    def flags_for(self, cell: Cell, prefix: str = "--", *, narrowed: bool = True) -> str:
        """Those that run one cell again as this run did. Unless `narrowed`, the caller picks the cell."""
        options = given(self.options | self.settled | {"shard": None})
        if options.get("servers") == os.environ.get("HARNESS_SERVERS"):
            options.pop("servers", None)
        if narrowed:
            is_the_suites = self.matrix.suite.stores and cell.store in self.options.get("stores", [cell.store])
            path = os.path.relpath(self.matrix.stores[cell.store].path, self._folder)
            options |= {"stores": [cell.store if is_the_suites else path], "postures": [cell.posture]}
        if narrowed or "engines" in options:
            options["engines"] = [cell.engine]
        return without_passwords(as_flags(extensions.all_options(), options, prefix))


def pool_for(
    shared: ServerPool | None, options: Mapping[str, Any], progress: int | None = None, run_id: str | None = None
) -> ServerPool:
    """A share of the caller's pool, or else one of our own."""
    chosen = given({name: options.get(name) for name in ("servers", "server_versions", "keep")})
    if shared is None:
        return ServerPool(**chosen, progress=progress, run_id=run_id)
    if chosen:
        raise InputError(f"Give {' and '.join(chosen)} to the ServerPool, which starts the servers.")
    return shared.share()

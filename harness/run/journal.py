"""Keep a run's results on disk as they come, so that one that is cut short still reports them."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.report import files
from harness.results import Cell, CellResult, Measurement, status_of
from harness.run.matrix import conclude
from harness.suite.loading import Matrix

_PATIENCE = 20  # saving takes at most one part in this many of the run's time


class Journal:
    def __init__(self, matrix: Matrix, folder: Path | None, withheld: Sequence[str]) -> None:
        """With no `folder`, nothing is written."""
        self.folder = folder
        self.asked: set[Cell] = set()
        self.subject_version: str | None = None
        self._matrix, self._withheld = matrix, tuple(withheld)
        self._results: dict[str, CellResult] = {}
        self._next_save = 0.0

    def start(self, cells: Iterable[Cell]) -> None:
        """From here on, nobody can take an earlier run's report for this one's."""
        self.asked.update(cells)
        self._save()

    def add(self, result: CellResult) -> None:
        self._results[result.id] = result
        started = time.monotonic()
        if started >= self._next_save:
            self._save()
            self._next_save = started + (time.monotonic() - started) * _PATIENCE

    def finish(self, *, interrupted: bool = False) -> Measurement:
        measurement = self._measurement(interrupted)
        if self.folder:
            files.write(measurement, self.folder)
        return measurement

    def _save(self) -> None:
        if self.folder:
            files.write_unfinished(self._measurement(interrupted=True), self.folder)

    def _measurement(self, interrupted: bool) -> Measurement:
        measured = conclude(self._matrix, self._results.values(), self.asked)
        measured = replace(
            measured,
            subject_version=self.subject_version,
            withheld=self._withheld,
            incomplete=measured.incomplete or interrupted,
        )
        return replace(measured, exit_status=status_of(measured))

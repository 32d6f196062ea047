"""Each cell runs once, whichever test asks first."""

from collections.abc import Iterator
from typing import Any, NoReturn

import pytest

from harness.api import Cell, CellResult, HarnessError, Run
from harness.errors import UnavailableError
from harness.plugin.handles import StoreHandle, SubjectHandle
from harness.report import terminal
from harness.report.text import printable
from harness.run.cell import CellRun


class CellRuns:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._runs: dict[Cell, CellRun] = {}
        self._judged: set[Cell] = set()
        self._unreported: list[CellResult] = []

    def result(self, cell: Cell) -> CellResult:
        """Skips or fails the test when the cell could not run."""
        result = self._run_of(cell).result
        if cell not in self._judged:
            self._judged.add(cell)
            self._unreported.append(result)
        if not result.is_judged:
            self._give_up(cell, terminal.account(result), result.verdict == "unavailable")
        return result

    def clone(self, cell: Cell, *, upgraded: bool) -> Iterator[StoreHandle]:
        run = self._run_of(cell)
        try:
            if upgraded:
                self.result(cell)
            source = run.upgraded if upgraded else run.templates.old().databases
            if source is None:
                raise HarnessError(f"The cell has no upgraded store.\n{terminal.account(run.result)}")
            store = StoreHandle(run, source)
        except HarnessError as error:
            self._give_up(cell, str(error), isinstance(error, UnavailableError))
        yield store
        store.close()

    def subject(self, cell: Cell) -> SubjectHandle:
        return SubjectHandle(self._run_of(cell))

    def unreported(self) -> list[CellResult]:
        results, self._unreported = self._unreported, []
        return results

    def discard(self, cell: Cell) -> None:
        if cell in self._runs:
            self._runs[cell].discard()

    def _run_of(self, cell: Cell) -> CellRun:
        if cell not in self._runs:
            self._runs[cell] = self.run.cell(cell)
        return self._runs[cell]

    def _give_up(self, cell: Cell, why: str, is_unavailable: bool) -> NoReturn:
        if is_unavailable and cell.engine not in self.run.matrix.named_engines:
            raise pytest.skip.Exception(why)
        raise pytest.fail.Exception(printable(why), pytrace=False) from None


class SuiteFile(pytest.File):
    def __init__(self, *, cells: CellRuns, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cells = cells

    def collect(self) -> Iterator[pytest.Item]:
        for cell in self.cells.run.cells:
            yield CellTest.from_parent(self, name=f"test_upgrade[{cell.id}]", cell=cell, cells=self.cells)


class CellTest(pytest.Item):
    def __init__(self, *, cell: Cell, cells: CellRuns, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cell, self.cells = cell, cells
        self.add_marker(pytest.mark.xdist_group(cell.id))

    def runtest(self) -> None:
        result = self.cells.result(self.cell)
        if result.verdict != "pass":
            pytest.fail(printable(terminal.account(result)), pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name

"""Each cell runs once, whichever test asks first."""

from collections.abc import Iterator
from typing import Any, NoReturn

import pytest

from harness.errors import HarnessError, UnavailableError
from harness.plugin import handles
from harness.report import terminal
from harness.report.text import printable
from harness.results import Cell, CellResult
from harness.run.bench import Bench
from harness.run.cell import CellRun


class Cells:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self._runs: dict[Cell, CellRun] = {}
        self._unreported: list[CellResult] = []

    def result(self, cell: Cell) -> CellResult:
        """Skips or fails the test when the cell could not run."""
        if cell not in self._runs:
            run = CellRun(self.bench, cell)
            self._unreported.append(run.run())
            self._runs[cell] = run
        result = self._runs[cell].result
        if result.verdict in ("unavailable", "error"):
            self._give_up(cell, terminal.account(result), result.verdict == "unavailable")
        return result

    def clone(self, cell: Cell, *, upgraded: bool) -> Iterator[handles.Store]:
        try:
            host = self.bench.host_for(cell)
            result = self.result(cell) if upgraded else None
            source = self._runs[cell].database if result else self.bench.original(cell).template
            if source is None:
                raise HarnessError(f"The cell has no upgraded store.\n{terminal.account(self._runs[cell].result)}")
            clone = host.clone(source)
        except HarnessError as error:
            self._give_up(cell, str(error), isinstance(error, UnavailableError))
        yield handles.Store(self.bench, cell, clone)
        host.drop(clone)

    def unreported(self) -> list[CellResult]:
        results, self._unreported = self._unreported, []
        return results

    def discard(self, cell: Cell) -> None:
        if cell in self._runs:
            self._runs[cell].discard()

    def _give_up(self, cell: Cell, why: str, is_unavailable: bool) -> NoReturn:
        if is_unavailable and cell.engine not in self.bench.matrix.named_engines:
            raise pytest.skip.Exception(why)
        raise pytest.fail.Exception(printable(why), pytrace=False) from None


class SuiteFile(pytest.File):
    def __init__(self, *, cells: Cells, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cells = cells

    def collect(self) -> Iterator[pytest.Item]:
        for cell in self.cells.bench.matrix.cells:
            yield CellTest.from_parent(self, name=f"test_upgrade[{cell.id}]", cell=cell, cells=self.cells)


class CellTest(pytest.Item):
    def __init__(self, *, cell: Cell, cells: Cells, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.cell, self.cells = cell, cells
        self.add_marker(pytest.mark.xdist_group(cell.id))

    def runtest(self) -> None:
        result = self.cells.result(self.cell)
        if result.verdict != "pass":
            pytest.fail(printable(terminal.account(result)), pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name

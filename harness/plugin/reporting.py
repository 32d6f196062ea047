"""Carry results from where the cells run to where the reports are written.

They travel in pytest's own test reports, which xdist brings from a worker on any machine.
"""

import json
import shlex
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pytest
from pydantic import TypeAdapter

from harness.api import Run
from harness.errors import HarnessError
from harness.plugin import PREFIX
from harness.plugin.cells import CellRuns, CellTest
from harness.report import terminal
from harness.results import Cell, CellResult, Measurement


@dataclass(frozen=True)
class _Update:
    subject_version: str | None
    selected: list[Cell]  # those whose tests are to run; each worker says so once
    skipped: list[Cell]
    results: list[CellResult]


class Sender:
    def __init__(self, cells: CellRuns) -> None:
        self._cells = cells
        self._selected: list[Cell] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if not session.config.getoption("setuponly", False):
            self._selected = [item.cell for item in session.items if isinstance(item, CellTest)]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        selected, self._selected = self._selected, []
        skipped = [item.cell] if isinstance(item, CellTest) and report.skipped else []
        if (results := self._cells.unreported()) or selected or skipped:
            update = _Update(self._cells.run.subject_version(), selected, skipped, results)
            report.harness_update = json.dumps(update, default=vars)  # as ASCII: xdist cannot send every string
        return report


class Reporter:
    def __init__(self, run: Run) -> None:
        self._run, self._journal = run, run.journal
        self._has_started = False
        self._measurement: Measurement | None = None

    @cached_property
    def _reader(self) -> TypeAdapter[_Update]:
        return TypeAdapter(_Update)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, "harness_update"):
            return
        update = self._reader.validate_python(json.loads(vars(report).pop("harness_update")))
        self._journal.subject_version = update.subject_version
        try:
            if not self._has_started:
                self._journal.start(update.selected)
                self._has_started = True
            self._journal.asked -= set(update.skipped)
            for result in update.results:
                self._journal.add(result)
        except HarnessError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._has_started:
            return
        try:
            self._measurement = self._journal.finish(interrupted=session.exitstatus == pytest.ExitCode.INTERRUPTED)
        except HarnessError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        was_tried = self._measurement.cells or self._measurement.missing
        if was_tried and self._measurement.exit_status and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, Any, Any]:
        result = yield
        if self._measurement:
            terminalreporter.section("upgrade-harness")
            folder, colour = self._journal.folder, terminalreporter.hasmarkup
            terminalreporter.line(terminal.render(self._measurement, self._command_for, folder, colour=colour))
        return result

    def _command_for(self, cell: Cell) -> str:
        flags = self._run.flags_for(cell, PREFIX, narrowed=False)
        return " ".join(filter(None, ["pytest", flags, "-k", shlex.quote(f"[{cell.id}]")]))

"""One test a cell, and scenarios over the cells."""

import hashlib
import os
import socket
import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness import logs
from harness.api import Run
from harness.engines import ENGINES
from harness.errors import HarnessError, unknown
from harness.extensions import all_options
from harness.plugin import destination, handles
from harness.plugin.cells import CellRuns, CellTest, SuiteFile
from harness.plugin.reporting import Reporter, Sender
from harness.results import AXES, Cell, CellResult
from harness.servers.folder import RunFolder
from harness.suite.declarations import selects
from harness.suite.loading import load
from harness.suite.names import matches
from harness.suite.reading import SUITE_FILE, shipped_scenarios

_PARAMETER = "harness_cell"


class SuitePlugin:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        option, worker = config.option, getattr(config, "workerinput", {})
        self.is_worker = bool(worker)
        run_id = worker.get("harness_run", "")
        self.is_elsewhere = bool(run_id) and not RunFolder(run_id).path.exists()
        # Output is not captured yet, so this stays the terminal, for an install's progress and for the log.
        terminal = os.dup(2)
        if option.harness_verbose:
            logs.show(verbose=True, stream=os.fdopen(terminal, "w", closefd=False))
        try:
            self.run = Run(
                _options(config) | worker.get("harness_settled", {}),
                folder=config.rootpath,
                progress=terminal,
                run_id=_local(run_id) if self.is_elsewhere else run_id or None,
                default_out=Path("reports/latest"),
            )
        except HarnessError as error:
            raise pytest.UsageError(str(error)) from None
        self.matrix, self.cells = self.run.matrix, CellRuns(self.run)
        config.pluginmanager.register(Sender(self.cells))
        if not self.is_worker:
            config.pluginmanager.register(Reporter(self.run))
        self.tests_left: Counter[Cell] = Counter()
        for axis in AXES:
            config.addinivalue_line("markers", f"{axis}(*names): run this scenario only on the cells of these")
        config.addinivalue_line("markers", "xdist_group(name): run these tests on one worker")
        if getattr(option, "dist", "no") == "load":
            option.dist = "loadgroup"
        if worker.get("harness_groups"):
            option.loadgroup = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.run.__enter__()
        if self.is_elsewhere:
            self.run.pool.folder.sweep()

    def pytest_sessionfinish(self) -> None:
        if self.is_worker:
            self.run.__exit__()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["harness_run"] = self.run.pool.folder.run_id
        node.workerinput["harness_settled"] = self.run.settled
        node.workerinput["harness_groups"] = self.config.option.dist == "loadgroup"

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path == self.matrix.file and parent.session.isinitpath(file_path):
            return self._suite_file(parent)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """The cells join any run that does not pick its own files, wherever `testpaths` points."""
        report = yield
        if isinstance(collector, pytest.Session) and not any(
            isinstance(node, SuiteFile | CellTest) for node in report.result
        ):
            is_whole = self.config.args_source != pytest.Config.ArgsSource.ARGS
            if is_whole or collector.isinitpath(self.config.rootpath) or collector.isinitpath(self.matrix.folder):
                report.result.insert(0, self._suite_file(collector))
                report.result += self._shipped_scenarios(collector)
        return report

    def _shipped_scenarios(self, parent: pytest.Collector) -> list[pytest.Module]:
        """For the stores that a user brings to an installed suite. The suite's own project collects its own."""
        if not (self.matrix.installed and self.matrix.brought):
            return []
        path = shipped_scenarios(self.matrix.installed)
        is_at_home = path.is_relative_to(self.config.rootpath) and "site-packages" not in path.parts
        if is_at_home or not path.is_file():
            return []
        return [pytest.Module.from_parent(parent, path=path, nodeid=f"{self.matrix.installed}/{path.name}")]

    @cached_property
    def _known_cells(self) -> list[Cell]:
        """A scenario may name a store of the suite that this one extends. It then has no cell."""
        cells = [*self.matrix.all_cells, *self.matrix.cells]
        if self.matrix.inherited:
            cells += load({"suite": self.matrix.installed}, self.config.rootpath).all_cells
        return cells

    def _suite_file(self, parent: pytest.Collector) -> SuiteFile:
        path = self.matrix.file or self.config.rootpath / SUITE_FILE
        is_ours = path.is_relative_to(self.config.rootpath)
        nodeid = path.relative_to(self.config.rootpath).as_posix() if is_ours else path.name
        return SuiteFile.from_parent(parent, path=path, nodeid=nodeid, cells=self.cells)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if _PARAMETER not in metafunc.fixturenames:
            return
        cells = self.matrix.cells
        for axis in AXES:
            valid = list(dict.fromkeys(getattr(cell, axis) for cell in self._known_cells))
            valid += ENGINES if axis == "engine" else ()
            for mark in metafunc.definition.iter_markers(axis):
                for name in mark.args:
                    bare = name.partition("@")[0] if axis == "engine" else name
                    if not any(matches(bare, known) for known in valid):
                        pytest.fail(f"{metafunc.definition.name}: {unknown(axis, name, valid)}", pytrace=False)
                cells = [cell for cell in cells if any(selects(name, axis, cell) for name in mark.args)]
        parameters = [pytest.param(cell, id=cell.id, marks=pytest.mark.xdist_group(cell.id)) for cell in cells]
        metafunc.parametrize(_PARAMETER, parameters, indirect=True)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """One cell's tests run together, so that its database can go when they are done."""
        # pytest would show a scenario that has no cell in this run as skipped, and nothing was.
        items[:] = [item for item in items if _cell_of(item) or _PARAMETER not in _parameters(item)]
        order = {cell: position for position, cell in enumerate(self.matrix.cells)}
        items.sort(key=lambda item: order.get(_cell_of(item), len(order)))  # type: ignore[arg-type]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.tests_left.update(filter(None, map(_cell_of, session.items)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "teardown" and (cell := _cell_of(item)):
            self.tests_left[cell] -= 1
            if self.tests_left[cell] == 0:
                self.cells.discard(cell)
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.run.__exit__()

    @pytest.fixture(name=_PARAMETER)
    def _cell_parameter(self, request: pytest.FixtureRequest) -> Cell:
        cell: Cell = request.param
        return cell

    @pytest.fixture
    def cell(self, harness_cell: Cell) -> CellResult:
        """The cell's frozen result."""
        return self.cells.result(harness_cell)

    @pytest.fixture
    def store(self, harness_cell: Cell) -> Iterator[handles.StoreHandle]:
        """A private clone of the cell's store, as it was before the upgrade."""
        yield from self.cells.clone(harness_cell, upgraded=False)

    @pytest.fixture
    def upgraded(self, harness_cell: Cell) -> Iterator[handles.StoreHandle]:
        """A private clone of the store as the cell's upgrade left it."""
        yield from self.cells.clone(harness_cell, upgraded=True)

    @pytest.fixture
    def subject(self, harness_cell: Cell) -> handles.SubjectHandle:
        """The suite's subject, under the cell's posture."""
        return self.cells.subject(harness_cell)


def _options(config: pytest.Config) -> dict[str, Any]:
    """The keywords of the run. Paths start from where pytest was called, not from its root folder."""
    options: dict[str, Any] = {each.keyword: getattr(config.option, destination(each), None) for each in all_options()}
    for keyword in ("config", "out"):
        if options[keyword]:
            options[keyword] = config.invocation_params.dir / options[keyword]
    if not (options["suite"] or options["config"] or options["upgrade"]):
        options["suite"] = config.getini("harness_suite") or None
    options["engines"] = options["engines"] or config.getini("harness_engines")
    return options


def _local(run_id: str) -> str:
    """An id for the run's workers on this machine. Each machine cleans up by its id, perhaps on a shared server."""
    temp = Path(tempfile.gettempdir())
    place = (run_id, socket.gethostname(), temp, temp.stat().st_dev, temp.stat().st_ino)
    return hashlib.sha256(repr(place).encode()).hexdigest()[: len(run_id)]


def _cell_of(item: pytest.Item) -> Cell | None:
    if isinstance(item, CellTest):
        return item.cell
    cell = _parameters(item).get(_PARAMETER)
    return cell if isinstance(cell, Cell) else None


def _parameters(item: pytest.Item) -> dict[str, object]:
    return getattr(getattr(item, "callspec", None), "params", {})

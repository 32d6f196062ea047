"""What the cells of one run share: servers, restored stores and fresh installs, each made once."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

from harness.checks.codes import finding
from harness.checks.snapshot import Snapshot, snapshot
from harness.engines import Database
from harness.engines.host import Charset, Host
from harness.engines.tap.watcher import Watcher
from harness.errors import HarnessError, InputError
from harness.report.progress import is_terminal, with_bar, with_heartbeat
from harness.results import Cell, Census, Finding, StepResult
from harness.run.attempt import Attempt
from harness.run.config import Matrix
from harness.run.needs import needs_of
from harness.run.scratch import Scratch
from harness.run.steps import Launcher
from harness.schema import Catalog
from harness.servers.choice import Choice
from harness.servers.needs import Needs

Item = TypeVar("Item")


@dataclass(frozen=True)
class Original:
    """A database that no subject touches again."""

    template: Database
    readable: Database  # the template, or a copy where an open template cannot be cloned
    catalog: Catalog
    census: Census

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self.readable.connect(read_only=True) as session:
            yield Snapshot(session, self.catalog, self.census)


@dataclass(frozen=True)
class Stillbirth:
    finding: Finding
    steps: tuple[StepResult, ...]


class Bench(Scratch):
    def __init__(self, matrix: Matrix, choice: Choice, run_id: str | None = None, progress: int = 2) -> None:
        super().__init__(choice, run_id, progress)
        self.matrix, self.suite = matrix, matrix.suite
        self._launchers: dict[int, Launcher] = {}
        self._needs: dict[tuple[str, str], Needs] = {}

    def __exit__(self, *_: object) -> None:
        try:
            self.launcher.close()
        finally:
            super().__exit__()

    @property
    def launcher(self) -> Launcher:
        """This process's own, for a forked worker cannot share its parent's."""
        return self._launchers.setdefault(os.getpid(), self.new_launcher())

    def needs(self, cell: Cell) -> Needs:
        key = cell.engine, cell.posture
        if key not in self._needs:
            self._needs[key] = needs_of(self.suite, self.matrix.stores.values(), cell)
        return self._needs[key]

    def host_for(self, cell: Cell) -> Host:
        return self.host(cell.engine, self.suite.settings(cell.posture, cell.engine), self.needs(cell))

    def new_launcher(self) -> Launcher:
        return Launcher(self.suite, self.matrix.folder, self.folder.path)

    def turn(self) -> AbstractContextManager[int]:
        """Every cell tries its kill points in parallel, and together they keep to the run's jobs."""
        return self.folder.one_of(self.matrix.trials.jobs, "job")

    def counted(self, finished: Iterable[Item], total: int, title: str) -> Iterator[Item]:
        """With a bar on a line of its own, or else a line now and then."""
        if not is_terminal(self.progress):
            yield from with_heartbeat(finished, total, "point", self.progress, title)
            return
        with self.folder.one_of(self.matrix.trials.jobs + 1, "line") as line:
            yield from with_bar(finished, total, "point", self.progress, title, line + 1)

    def attempt(
        self,
        phase: str,
        cell: Cell,
        database: Database,
        environment: dict[str, str] | None = None,
        watcher: Watcher | None = None,
    ) -> Attempt:
        host = self.host_for(cell)
        return self.launcher.attempt(phase, database, host, cell.posture, environment, watcher)

    def original(self, cell: Cell) -> Original:
        """The cell's store, before the subject has touched it."""
        store, charset = self.matrix.stores[cell.store], self._charset(cell)
        if not store.born:
            return self.folder.once(
                ("store", store.name, cell.engine, self.needs(cell), charset),
                lambda: self._measured(
                    cell,
                    self.restore(store, cell.engine, self.suite.superuser, charset, self.needs(cell)),
                    read_later=True,
                ),
            )
        if not self.suite.subject.fresh:
            raise InputError(f"The store {store.name} is born by `fresh`, and the subject has none.")
        if isinstance(fresh := self.fresh(cell), Stillbirth):
            raise HarnessError(fresh.finding.message)
        return fresh

    def fresh(self, cell: Cell) -> Original | Stillbirth:
        return self.folder.once(("fresh", cell.posture, cell.engine), lambda: self._install(cell))

    def stop(self, reason: str) -> None:
        (self.folder.path / "stopped").write_text(reason)

    @property
    def stopped(self) -> str | None:
        note = self.folder.path / "stopped"
        return (note.read_text() or "the run was stopped") if note.exists() else None

    def _charset(self, cell: Cell) -> str | None:
        return self.suite.postures[cell.posture].character_set.get(cell.engine_name)

    def _install(self, cell: Cell) -> Original | Stillbirth:
        database = self.host_for(cell).create(Charset(self._charset(cell)))
        steps: tuple[StepResult, ...] = ()
        # It boots too, as the upgraded store will have, in case booting adds something.
        for phase in filter(self.suite.subject.steps, ("fresh", "boot")):
            attempt = self.attempt(phase, cell, database)
            steps += attempt.steps
            if not attempt.succeeded:
                return Stillbirth(
                    finding("upgrade.fresh-failed", None, f"on an empty database, {attempt.problem}"), steps
                )
            with database.connect(read_only=True) as session:
                if phase == "fresh" and not session.catalog().tables:
                    self.stop("`fresh` left its database empty")
                    message = "`fresh` succeeded and left its database empty: it may have used another one"
                    return Stillbirth(finding("upgrade.fresh-empty", None, message), steps)
        return self._measured(cell, database, read_later=any(store.born for store in self.matrix.stores.values()))

    def _measured(self, cell: Cell, template: Database, *, read_later: bool) -> Original:
        with snapshot(template, self.suite.tenant_column) as taken:
            catalog, census = taken.catalog, taken.census
        needs_copy = read_later and not template.engine.clones_while_open
        return Original(template, self.host_for(cell).clone(template) if needs_copy else template, catalog, census)

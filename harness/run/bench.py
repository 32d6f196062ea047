"""What the cells of one run share: servers, restored stores and fresh installs, each made once."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Self, TypeVar

from harness.checks.codes import finding
from harness.checks.snapshot import Snapshot, snapshot
from harness.engines import Database, get_engine
from harness.engines.host import Charset, Host, Settings
from harness.engines.recipe import LocalRecipe
from harness.engines.tap.watcher import Watcher
from harness.errors import HarnessError, InputError
from harness.report.progress import is_terminal, with_bar, with_heartbeat
from harness.results import Cell, Census, Finding, StepResult
from harness.run.attempt import Attempt
from harness.run.config import Matrix
from harness.run.steps import Launcher
from harness.schema import Catalog
from harness.servers.choice import Choice
from harness.servers.folder import RunFolder, new_run_id
from harness.servers.keeper import Server, server_for
from harness.stores.restore import restore
from harness.stores.store import Store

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


class Scratch:
    """One process's share of a run's servers. Whoever made the run's id also clears away dead runs."""

    def __init__(self, choice: Choice, run_id: str | None = None, progress: int = 2) -> None:
        self.choice, self.progress = choice, progress
        self.folder = RunFolder(run_id or new_run_id())
        self._is_first = run_id is None
        self._servers: dict[str, Server] = {}

    def __enter__(self) -> Self:
        self.folder.join()
        if self._is_first:
            self.folder.sweep()
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.leave()

    def server(self, engine: str) -> Server:
        if engine not in self._servers:
            self._servers[engine] = server_for(engine, self.folder, self.choice, self.progress)
        return self._servers[engine]

    def host(self, engine: str, settings: Settings | None = None) -> Host:
        """With a login ready for `settings`."""
        host = self.server(engine).host

        def prepare(settings: Settings) -> None:
            probe = host.create(Charset())
            host.prepare(settings, probe)
            host.drop(probe)

        if settings and settings != Settings():
            self.folder.once(("login", engine, settings), lambda: prepare(settings))
        return host

    def restore(self, store: Store, engine: str, superuser: bool, charset: str | None = None) -> Database:
        settings = Settings(superuser=superuser)
        return restore(store, get_engine(engine), self.host(engine, settings), settings, charset)

    def way_to_open(self, database: Database, engine: str) -> str:
        recipe, folder = database.engine.recipe, self.server(engine).folder
        if not isinstance(recipe, LocalRecipe):
            return shlex.join(["sqlite3", database.name])
        return shlex.join(
            ["upgrade-harness", "open", str(folder), database.name] if folder else recipe.client(database.url)[1]
        )


class Bench(Scratch):
    def __init__(self, matrix: Matrix, choice: Choice, run_id: str | None = None, progress: int = 2) -> None:
        super().__init__(choice, run_id, progress)
        self.matrix, self.suite = matrix, matrix.suite
        self._launchers: dict[int, Launcher] = {}

    def __exit__(self, *_: object) -> None:
        try:
            self.launcher.close()
        finally:
            super().__exit__()

    @property
    def launcher(self) -> Launcher:
        """This process's own, for a forked worker cannot share its parent's."""
        return self._launchers.setdefault(os.getpid(), self.new_launcher())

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
        host = self.host(cell.engine, self.suite.settings(cell.posture))
        return self.launcher.attempt(phase, database, host, cell.posture, environment, watcher)

    def original(self, cell: Cell) -> Original:
        """The cell's store, before the subject has touched it."""
        store, charset = self.matrix.stores[cell.store], self._charset(cell)
        if not store.born:
            return self.folder.once(
                ("store", store.name, cell.engine, charset),
                lambda: self._measured(
                    cell, self.restore(store, cell.engine, self.suite.superuser, charset), read_later=True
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
        database = self.host(cell.engine).create(Charset(self._charset(cell)))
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
        return Original(template, self.host(cell.engine).clone(template) if needs_copy else template, catalog, census)

"""One process's share of a run's servers."""

import shlex
from typing import Self

from harness.engines import Database, get_engine
from harness.engines.host import Charset, Host
from harness.engines.recipe import LocalRecipe
from harness.engines.settings import Settings
from harness.servers.choice import Choice
from harness.servers.folder import RunFolder, new_run_id
from harness.servers.keeper import Server, server_for
from harness.servers.needs import USUAL, Needs
from harness.stores.restore import restore
from harness.stores.store import Store


class Scratch:
    """One process's share of a run's servers. Whoever made the run's id also clears away dead runs."""

    def __init__(self, choice: Choice, run_id: str | None = None, progress: int = 2) -> None:
        self.choice, self.progress = choice, progress
        self.folder = RunFolder(run_id or new_run_id())
        self._is_first = run_id is None
        self._servers: dict[tuple[str, Needs], Server] = {}

    def __enter__(self) -> Self:
        self.folder.join()
        if self._is_first:
            self.folder.sweep()
        return self

    def __exit__(self, *_: object) -> None:
        self.folder.leave()

    def server(self, engine: str, needs: Needs = USUAL) -> Server:
        if (engine, needs) not in self._servers:
            self._servers[engine, needs] = server_for(engine, self.folder, self.choice, self.progress)
        return self._servers[engine, needs]

    def host(self, engine: str, settings: Settings | None = None, needs: Needs = USUAL) -> Host:
        """With a login ready for `settings`."""
        host = self.server(engine, needs).host

        def prepare(settings: Settings) -> None:
            probe = host.create(Charset())
            host.prepare(settings, probe)
            host.drop(probe)

        if settings and settings != Settings():
            self.folder.once(("login", engine, needs, settings), lambda: prepare(settings))
        return host

    def restore(
        self, store: Store, engine: str, superuser: bool, charset: str | None = None, needs: Needs | None = None
    ) -> Database:
        """With no `needs`, on a server that has what the store itself needs."""
        settings = Settings(superuser=superuser)
        return restore(store, get_engine(engine), self.host(engine, settings, needs or USUAL), settings, charset)

    def way_to_open(self, database: Database, engine: str, needs: Needs) -> str:
        recipe, folder = database.engine.recipe, self.server(engine, needs).folder
        if not isinstance(recipe, LocalRecipe):
            return shlex.join(["sqlite3", database.name])
        return shlex.join(
            ["upgrade-harness", "open", str(folder), database.name] if folder else recipe.client(database.url)[1]
        )

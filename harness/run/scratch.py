"""One process's share of a run's servers."""

import logging
import os
import shlex
from functools import partial
from typing import Self

from harness.engines import Database, get_engine
from harness.engines.host import Charset, Host
from harness.engines.recipe import LocalRecipe
from harness.engines.settings import Settings
from harness.report.text import printable
from harness.servers.allocation import server_with
from harness.servers.choice import Choice
from harness.servers.folder import RunFolder, new_run_id
from harness.servers.keeper import Server, server_for
from harness.servers.needs import USUAL, Needs
from harness.stores.extensions import extensions_of
from harness.stores.restore import restore
from harness.stores.store import Store

logger = logging.getLogger(__name__)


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
            start = partial(server_for, engine, self.folder, self.choice, self.progress)
            if needs == USUAL:
                self._servers[engine, needs] = start(needs)
            else:
                self._servers[engine, needs] = self.folder.once(
                    ("needs", engine, needs), lambda: server_with(needs, start)
                )
        return self._servers[engine, needs]

    def host(self, engine: str, settings: Settings | None = None, needs: Needs = USUAL) -> Host:
        """With a login ready for `settings`."""
        server = self.server(engine, needs)
        if settings and settings != Settings():
            # Different needs may lead to one server, and its login is made once.
            self.folder.once(("login", engine, server.admin, settings), lambda: _prepare(server, settings))
        return server.host

    def restore(
        self, store: Store, engine: str, superuser: bool, charset: str | None = None, needs: Needs | None = None
    ) -> Database:
        """With no `needs`, on a server that has what the store itself needs."""
        if needs is None:
            needs = Needs(likely_extensions=extensions_of([store], engine))
        settings = Settings(superuser=superuser)
        host = self.host(engine, settings, needs)
        # A named server may lack what a dump names, such as its roles, and then the user must hear what was skipped.
        is_named = get_engine(engine).recipe and not host.is_ours
        notify = self._say if is_named else logger.info
        return restore(store, get_engine(engine), host, settings, charset, notify)

    def _say(self, sentence: str) -> None:
        os.write(self.progress, f"{printable(sentence)}\n".encode())

    def way_to_open(self, database: Database, engine: str, needs: Needs) -> str:
        recipe, folder = database.engine.recipe, self.server(engine, needs).folder
        if not isinstance(recipe, LocalRecipe):
            return shlex.join(["sqlite3", database.name])
        if folder:
            return shlex.join(["upgrade-harness", "open", str(folder), database.name])
        return shlex.join(recipe.client(database.url)[1])


def _prepare(server: Server, settings: Settings) -> None:
    host, admin = server.host, server.admin
    probe = host.create(Charset())
    host.prepare(settings, probe)
    rules = probe.engine.recipe and probe.engine.recipe.setting_rules
    if admin and rules and settings.others:
        server_wide = rules.server_wide(admin, dict(settings.others))
        if of_sessions := {name: value for name, value in settings.others if name not in server_wide}:
            rules.pass_on(admin, host.login(probe, settings), of_sessions)
    host.drop(probe)

"""One process's share of a run's servers."""

import logging
import os
import pickle
import shlex
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self

from harness.engines import Database, get_engine
from harness.engines.databases import Databases
from harness.engines.host import Charset, Host
from harness.engines.server_spec import LocalServerSpec
from harness.engines.settings import Settings
from harness.errors import HarnessError, InputError
from harness.servers.allocation import server_with
from harness.servers.folder import RunFolder, new_run_id
from harness.servers.keeper import Server, server_for
from harness.servers.needs import USUAL, Needs
from harness.servers.options import ServerOptions
from harness.stores.extensions import extensions_of
from harness.stores.restore import restore
from harness.stores.store import Store

logger = logging.getLogger(__name__)


class ServerPool:
    """Servers that start when they are first needed, and stop when the pool is left."""

    def __init__(
        self,
        servers: str | None = None,
        server_versions: Iterable[str] = (),
        *,
        keep: bool = False,
        progress: int | None = None,
        run_id: str | None = None,
    ) -> None:
        """`progress` is a file descriptor for an install to write to.

        Processes that give one `run_id` share the servers. Whoever made that id also clears away dead runs.
        """
        self.options = ServerOptions.parse(
            servers or os.environ.get("HARNESS_SERVERS") or "auto", server_versions, keep
        )
        self.progress = progress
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

    def share(self) -> "ServerPool":
        """For one user of these servers. Leaving it drops the databases that were made through it."""
        return _SharedPool(self)

    def server(self, engine: str, needs: Needs = USUAL) -> Server:
        if (engine, needs) not in self._servers:
            start = partial(server_for, engine, self.folder, self.options, self.progress)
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

    def restore(self, store: Store, engine: str, superuser: bool) -> Database:
        """Its main database alone."""
        databases, _ = self.restore_all(replace(store, others={}), engine, superuser)
        return databases.main

    def restore_all(self, store: Store, engine: str, superuser: bool) -> tuple[Databases, Needs]:
        """On a server that has what the store itself needs. Those needs lead to that server again."""
        needs = Needs(likely_extensions=extensions_of([store], engine))
        try:
            return self.restore_on(needs, store, engine, superuser), needs
        except InputError as error:
            if (more := self.needs_shown_by(str(error), engine, needs)) is None:
                raise
        return self.restore_on(more, store, engine, superuser), more

    def restore_on(
        self,
        needs: Needs,
        store: Store,
        engine: str,
        superuser: bool,
        charset: str | None = None,
        notify: Callable[[str], object] = logger.warning,
    ) -> Databases:
        settings = Settings(superuser=superuser)
        host = self.host(engine, settings, needs)
        # A named server may lack what a dump names, such as its roles, and then the user must hear what was skipped.
        if host.is_ours or not get_engine(engine).server_spec:
            notify = logger.info
        restored = {}
        for name, part in store.on(engine).items():
            restored[name] = restore(part, get_engine(engine), host, settings, charset, notify)
        return Databases(restored)

    def needs_shown_by(self, error: str, engine: str, needs: Needs) -> Needs | None:
        """Those of a server on which the error would not come, if it comes of a shortcut that our servers take."""
        spec = get_engine(engine).server_spec
        lacked = spec.settings_lacked(error) if spec else ()
        if dict(lacked).keys() <= dict(needs.settings).keys() or not self.server(engine, needs).host.is_ours:
            return None
        logger.info("Trying again on a server with %s.", dict(lacked))
        return replace(needs, settings=(*needs.settings, *lacked))

    def way_to_open(self, database: Database, engine: str, needs: Needs) -> str:
        spec, folder = database.engine.server_spec, self.server(engine, needs).folder
        if not isinstance(spec, LocalServerSpec):
            return shlex.join(["sqlite3", database.name])
        if folder:
            return shlex.join(["upgrade-harness", "open", str(folder), database.name])
        return shlex.join(spec.client(database.url)[1])


class _SharedPool(ServerPool):
    """It has a folder of its own, for its files and for what is made once."""

    def __init__(self, pool: ServerPool) -> None:
        super().__init__(progress=pool.progress, run_id=new_run_id())
        self.options, self._pool = pool.options, pool

    def __exit__(self, *_: object) -> None:
        for listing in self.folder.path.glob("*.databases"):  # forked workers may have used servers that we have not
            engine, needs = pickle.loads(listing.with_suffix(".server").read_bytes())
            server = self._pool.server(engine, needs)
            for name in listing.read_text().split():
                try:
                    if server.admin and not name.endswith("_kept"):
                        server.host.drop(server.admin.named(name))
                except HarnessError as error:
                    logger.info("Could not drop %s: %s", name, error)
        super().__exit__()

    def server(self, engine: str, needs: Needs = USUAL) -> Server:
        if get_engine(engine).server_spec is None:
            return super().server(engine, needs)
        if (engine, needs) not in self._servers:
            shared = self._pool.server(engine, needs)
            host = copy(shared.host)
            host.listing = self.folder.path / f"{new_run_id()}.databases"
            host.listing.with_suffix(".server").write_bytes(pickle.dumps((engine, needs)))
            self._servers[engine, needs] = replace(shared, host=host)
        return self._servers[engine, needs]

    def host(self, engine: str, settings: Settings | None = None, needs: Needs = USUAL) -> Host:
        self._pool.host(engine, settings, needs)  # a login serves every user of the server
        return self.server(engine, needs).host


def _prepare(server: Server, settings: Settings) -> None:
    host, admin = server.host, server.admin
    probe = host.create(Charset())
    host.prepare(settings, probe)
    rules = probe.engine.server_spec and probe.engine.server_spec.setting_rules
    if admin and rules and settings.others:
        server_wide = rules.server_wide(admin, dict(settings.others))
        if of_sessions := {name: value for name, value in settings.others if name not in server_wide}:
            rules.pass_on(admin, host.login(probe, settings), of_sessions)
    host.drop(probe)

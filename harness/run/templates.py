"""The databases that cells start from or compare with: restored stores and fresh installs, each made once."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harness.checks.snapshot import Snapshot, snapshot
from harness.codes import UPGRADE
from harness.engines.databases import Databases
from harness.errors import HarnessError, InputError
from harness.results import Cell, Census, Finding, StepResult
from harness.run.copies import clone, completed, drop, is_empty
from harness.run.resources import Resources
from harness.run.steps import Steps
from harness.schema import Catalog
from harness.servers.needs import Needs
from harness.stores.store import dump_name

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Template:
    """No subject touches it again."""

    databases: Databases
    readable: Databases  # the same, or a copy where an open database cannot be cloned
    catalogs: Mapping[str, Catalog]  # by database
    censuses: Mapping[str, Census]
    notices: tuple[str, ...] = ()  # what its restore skipped

    @property
    def catalog(self) -> Catalog:
        return self.catalogs[self.databases.focus]

    @property
    def census(self) -> Census:
        return self.censuses[self.databases.focus]

    def focused_on(self, name: str) -> "Template":
        return replace(self, databases=self.databases.focused_on(name), readable=self.readable.focused_on(name))

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self.readable.main.connect(read_only=True) as session:
            yield Snapshot(session, self.catalog, self.census)


@dataclass(frozen=True)
class FreshFailed:
    finding: Finding
    steps: tuple[StepResult, ...]


class Templates:
    """One cell's. Whichever cell asks first makes them for all."""

    def __init__(self, resources: Resources, cell: Cell, needs: Needs, steps: Steps) -> None:
        self._resources, self._cell, self._needs, self._steps = resources, cell, needs, steps
        self._suite, self._store = resources.suite.for_engine(cell.engine), resources.stores[cell.store]
        self._charset = self._suite.postures[cell.posture].character_set.get(cell.engine_name)

    def old(self) -> Template:
        """The cell's store, before the subject has touched it."""
        cell = self._cell
        if not self._store.born:
            key = "store", cell.store, cell.engine, self._needs, self._charset
            return self._resources.folder.once(key, self._restore)
        if not self._suite.subject.fresh:
            raise InputError(f"The store {cell.store} is born by `fresh`, and the subject has none.")
        fresh = self.fresh()
        if isinstance(fresh, FreshFailed):
            raise HarnessError(fresh.finding.message)
        return fresh

    def fresh(self) -> Template | FreshFailed:
        return self._resources.folder.once(("fresh", self._cell.posture, self._cell.engine, self._needs), self._install)

    def _restore(self) -> Template:
        resources, cell = self._resources, self._cell
        logger.info("Restoring %s on %s.", cell.store, cell.engine)
        notices: list[str] = []
        restored = resources.pool.restore_on(
            self._needs, self._store, cell.engine, self._suite.superuser, self._charset, notices.append
        )
        for name in self._suite.databases:
            if name not in restored:
                notices.append(
                    f"{cell.store} has no {dump_name(cell.engine, name)}, so its database {name} began empty."
                )
        databases = completed(self._steps.host, restored, self._suite.databases, self._charset)
        return self.measured(databases, is_read_later=True, notices=tuple(notices))

    def _install(self) -> Template | FreshFailed:
        host = self._steps.host
        logger.info("Making a fresh install on %s, under the posture %s.", self._cell.engine, self._cell.posture)
        stored = [name for store in self._resources.stores.values() for name in store.others]
        names = [*self._suite.databases, *stored]
        databases, attempt = self._steps.run_on_new("fresh", lambda: completed(host, {}, names, self._charset))
        steps = attempt.redacted().steps
        if attempt.succeeded and is_empty(databases.main):
            self._resources.stop("`fresh` left its database empty")
            message = "`fresh` succeeded and left its database empty: it may have used another one"
            return FreshFailed(UPGRADE.finding("fresh-empty", None, message), steps)
        # It boots too, as the upgraded store will have, in case booting adds something.
        if attempt.succeeded and self._suite.subject.boot:
            attempt = self._steps.run("boot", databases)
            steps += attempt.redacted().steps
        if not attempt.succeeded:
            drop(host, databases)
            message = attempt.secrets.hide(f"on an empty database, {attempt.problem}{attempt.explanation}")
            return FreshFailed(UPGRADE.finding("fresh-failed", None, message, cause=attempt.problem), steps)
        is_a_store = any(store.born for store in self._resources.matrix.stores.values())
        return self.measured(databases, is_read_later=is_a_store)

    def measured(self, databases: Databases, *, is_read_later: bool, notices: tuple[str, ...] = ()) -> Template:
        catalogs, censuses = {}, {}
        for name, database in databases.items():
            with snapshot(database, self._suite.tenant_column) as taken:
                catalogs[name], censuses[name] = taken.catalog, taken.census
        readable = databases
        if is_read_later and not databases.main.engine.clones_while_open:
            readable = clone(self._steps.host, databases)
        return Template(databases, readable, catalogs, censuses, notices)

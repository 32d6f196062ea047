"""The databases that cells start from or compare with: restored stores and fresh installs, each made once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.checks.snapshot import Snapshot, snapshot
from harness.codes import UPGRADE
from harness.engines.databases import Databases
from harness.engines.host import Charset
from harness.errors import HarnessError, InputError
from harness.results import Cell, Census, Finding, StepResult
from harness.run.copies import clone, drop
from harness.run.resources import Resources
from harness.run.steps import Steps
from harness.schema import Catalog
from harness.servers.needs import Needs

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Template:
    """No subject touches it again."""

    databases: Databases
    readable: Databases  # the same, or a copy where an open database cannot be cloned
    catalog: Catalog
    census: Census
    notices: tuple[str, ...] = ()  # what its restore skipped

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
        self._suite, self._store = resources.suite.for_engine(cell.engine), resources.matrix.stores[cell.store]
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
        database = resources.pool.restore(
            self._store, cell.engine, self._suite.superuser, self._charset, self._needs, notices.append
        )
        return self._measured(Databases.of(database), is_read_later=True, notices=tuple(notices))

    def _install(self) -> Template | FreshFailed:
        host = self._steps.host
        logger.info("Making a fresh install on %s, under the posture %s.", self._cell.engine, self._cell.posture)
        databases, attempt = self._steps.run_on_new("fresh", lambda: Databases.of(host.create(Charset(self._charset))))
        steps = attempt.redacted().steps
        if attempt.succeeded and _is_empty(databases):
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
        return self._measured(databases, is_read_later=is_a_store)

    def _measured(self, databases: Databases, *, is_read_later: bool, notices: tuple[str, ...] = ()) -> Template:
        with snapshot(databases.main, self._suite.tenant_column) as taken:
            catalog, census = taken.catalog, taken.census
        readable = databases
        if is_read_later and not databases.main.engine.clones_while_open:
            readable = clone(self._steps.host, databases)
        return Template(databases, readable, catalog, census, notices)


def _is_empty(databases: Databases) -> bool:
    with databases.main.connect(read_only=True) as session:
        return not session.catalog().tables

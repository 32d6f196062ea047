"""Build the base's store: run its migrations on an empty database, fill that, and record it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness.checking.base import Base
from harness.checking.old_release import OldRelease
from harness.checking.setup import Setup
from harness.checking.side import Side, catalog_of
from harness.engines import Database, DatabaseError, get_engine
from harness.engines.databases import MAIN, Databases, qualified
from harness.errors import HarnessError
from harness.generate import Guidance
from harness.generate.applying import runnable
from harness.generate.filling import fill
from harness.results import Cell, Finding
from harness.run.attempt import Attempt
from harness.run.filling import USUAL_TENANT_COLUMN, FillConfig
from harness.run.needs import needs_of
from harness.run.recording.origins import Origin
from harness.run.recording.recorder import Recorder
from harness.run.server_pool import ServerPool
from harness.servers.needs import Needs
from harness.stores.folder import Target
from harness.suite.loading import BASE_STORE

_OLDEST_RELEASE = "0"  # so that a declaration of any `release` can be for it


@dataclass
class Learnt:
    """What building the store showed, on one kind of engine."""

    unfilled: dict[str, str] = field(default_factory=dict)  # each table that stayed empty, with the reason
    drift: list[Finding] = field(default_factory=list)  # that the base has already
    no_models: str = ""  # why they cannot be compared
    answers: dict[str, list[str]] = field(default_factory=dict)
    seconds: float = 0.0  # in which the base's steps ran


@dataclass(frozen=True)
class BaseStore:
    setup: Setup
    base: Base
    old: OldRelease
    say: Callable[[str], object]
    learnt: dict[str, Learnt] = field(default_factory=dict)  # by the kind of dump

    def build(self, pool: ServerPool, folder: Path) -> None:
        made = (
            f"`upgrade-harness check` ran the migrations of {self.base.commit[:10]} on an empty database, and added "
            "generated rows. No application wrote those."
        )
        origins: dict[str, Origin] = {}
        for engine in self.setup.engines[0]:
            origin = Origin(engine, "reconstructed", made, partial(self._filled, engine))
            origins.setdefault(origin.dump_kind, origin)
        recorder = Recorder(pool.share(), self._warn, (), self.setup.suite.superuser)
        recorder.record(list(origins.values()), Target(folder, _OLDEST_RELEASE))

    def _warn(self, warning: str) -> None:
        if "--mask" not in warning:  # the values are made up
            self.say(f"Warning: {warning}")

    def _filled(self, engine: str, scratch: ServerPool) -> Databases:
        learnt = self.learnt[get_engine(engine).dump_kind] = Learnt()
        cell = Cell(BASE_STORE, next(iter(self.setup.suite.postures)), engine)
        side, databases = self._migrated(scratch, cell, needs_of(self.setup.suite, (), cell), learnt)
        if self.old.models:
            unmigrated, attempt = side.unmigrated(self.old.models, databases)
            learnt.drift += unmigrated
            learnt.seconds += attempt.seconds
            if not attempt.succeeded:
                learnt.no_models = f"in the base, the step for them failed: {attempt.complaint or attempt.problem}"
        try:
            for name, database in databases.items():
                self._fill(side, name, database, learnt)
        except DatabaseError as error:
            raise HarnessError(f"Cannot fill the base's store on {engine}. {error}") from None
        return databases

    def _migrated(self, scratch: ServerPool, cell: Cell, needs: Needs, learnt: Learnt) -> tuple[Side, Databases]:
        suite = self.setup.suite
        host = scratch.host(cell.engine, suite.settings(cell.posture, cell.engine), needs)
        side = Side(suite, self.old.folder, scratch.folder.path, host, cell)
        databases, attempt = side.install(self.old.migrations)
        learnt.seconds += attempt.seconds
        if not attempt.succeeded and (other := scratch.needs_shown_by(attempt.explanation, cell.engine, needs)):
            return self._migrated(scratch, cell, other, learnt)
        problem = _problem_of(databases, attempt)
        if self.old.fresh:
            installed, fresh = side.install(self.old.fresh)
            learnt.seconds += fresh.seconds
            if not _problem_of(installed, fresh):
                if problem:
                    self.say(
                        "The base's `upgrade` cannot start from an empty database, so its `fresh` built the store."
                    )
                    return side, installed
                learnt.drift += side.differences(databases, installed)
        if problem:
            raise HarnessError(attempt.secrets.hide(self._cannot_migrate(cell, problem)))
        return side, databases

    def _cannot_migrate(self, cell: Cell, problem: str) -> str:
        cause = f"The base {self.base} cannot migrate an empty database on {cell.engine}: {problem}"
        return (
            cause.replace(f"{self.old.folder}/", "").replace("\n", "\n  ")
            + "\nIf it was broken, give another --base, and if this is the wrong engine, --engine. If it needs "
            "variables, export them or set `env` in a suite's [subject]. For other dependencies than those installed, "
            "or other commands, set `prepare` or `install` in [check]."
        )

    def _fill(self, side: Side, name: str, database: Database, learnt: Learnt) -> None:
        suite = self.setup.suite
        config = FillConfig.model_construct(ledger=suite.in_database(name).ledger)
        parents = suite.tenant.parents if suite.tenant else {}
        login = side.host.login(database, suite.settings(side.cell.posture, side.cell.engine))
        with login.connect() as writer, database.connect(read_only=True) as reader:
            catalog = reader.catalog()
            if name == MAIN and self.old.project and self.setup.wants_tools_downgrade:
                for value_name, sql in self.old.project.base_queries(side.cell.engine).items():
                    learnt.answers[value_name] = [str(value) for row in reader.rows(sql) for value in row]
            ledgers = [table.name for table in catalog.tables.values() if config.is_ledger(table)]
            rules, _ = runnable(reader, catalog, getattr(suite, "generate", []))  # the rest may be for the branch
            guidance = Guidance(rules, suite.tenant_column or USUAL_TENANT_COLUMN, parents)
            filled = fill(writer, reader, catalog, guidance, ledgers, seed=0)
        learnt.unfilled |= {qualified(table, name): filled.unfilled[table] for table in filled.empty}


def _problem_of(databases: Databases, attempt: Attempt) -> str | None:
    if not attempt.succeeded:
        return f"{attempt.problem}{attempt.explanation}"
    return None if catalog_of(databases.main).tables else "its commands succeeded, and created no table."

"""Run one subject's steps outside a cell, on the base's side or on the branch's."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from harness.checks.drift import drift
from harness.engines import Database
from harness.engines.databases import Databases
from harness.engines.host import Host
from harness.results import Cell, Finding
from harness.run import copies
from harness.run.attempt import Attempt
from harness.run.steps import Steps
from harness.run.subject import SubjectRunner
from harness.schema import Catalog
from harness.suite.binding import bound
from harness.suite.model import Subject, Suite

_SIDES = "what the migrations make", "the models"


@dataclass(frozen=True)
class Side:
    suite: Suite
    folder: Path
    scratch: Path
    host: Host
    cell: Cell

    def install(self, subject: Subject) -> tuple[Databases, Attempt]:
        charset = self.suite.postures[self.cell.posture].character_set.get(self.cell.engine_name)
        with self._steps(subject) as steps:
            return steps.run_on_new("upgrade", lambda: copies.completed(self.host, {}, self.suite.databases, charset))

    def unmigrated(self, models: Subject, installed: Databases) -> tuple[list[Finding], Attempt]:
        """What the models have and the migrations lack, or the other way round."""
        with self._steps(models) as steps:
            changed, attempt = steps.run_on_new("upgrade", lambda: copies.clone(self.host, installed))
        findings = self.differences(installed, changed) if attempt.succeeded else []
        copies.drop(self.host, changed)
        return findings, attempt

    def differences(self, migrated: Databases, other: Databases) -> list[Finding]:
        findings = []
        for name in migrated:
            first, second = catalog_of(migrated[name]), catalog_of(other[name])
            intent = bound(self.suite.of(self.cell).in_database(name), first, second)
            database = name if len(migrated) > 1 else None
            findings += [replace(found, database=database) for found in drift(first, second, intent, _SIDES)]
        return findings

    @contextmanager
    def _steps(self, subject: Subject) -> Iterator[Steps]:
        suite = self.suite.model_copy(update={"subject": subject})
        with closing(SubjectRunner(suite, self.folder, self.scratch)) as runner:
            yield Steps(runner, self.host, self.cell.posture, self.cell.engine)


def catalog_of(database: Database) -> Catalog:
    with database.connect(read_only=True) as session:
        return session.catalog()

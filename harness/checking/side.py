"""Run one subject's steps outside a cell, on the base's side or on the branch's."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.checks.drift import drift
from harness.engines.databases import Databases
from harness.engines.host import Charset, Host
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
        charset = Charset(self.suite.postures[self.cell.posture].character_set.get(self.cell.engine_name))
        with self._steps(subject) as steps:
            return steps.run_on_new("upgrade", lambda: Databases.of(self.host.create(charset)))

    def unmigrated(self, models: Subject, installed: Databases) -> tuple[list[Finding], Attempt]:
        """What the models have and the migrations lack, or the other way round."""
        with self._steps(models) as steps:
            changed, attempt = steps.run_on_new("upgrade", lambda: copies.clone(self.host, installed))
        findings = self.differences(installed, changed) if attempt.succeeded else []
        copies.drop(self.host, changed)
        return findings, attempt

    def differences(self, migrated: Databases, other: Databases) -> list[Finding]:
        first, second = catalog_of(migrated), catalog_of(other)
        return list(drift(first, second, bound(self.suite.of(self.cell), first, second), _SIDES))

    @contextmanager
    def _steps(self, subject: Subject) -> Iterator[Steps]:
        suite = self.suite.model_copy(update={"subject": subject})
        with closing(SubjectRunner(suite, self.folder, self.scratch)) as runner:
            yield Steps(runner, self.host, self.cell.posture, self.cell.engine)


def catalog_of(databases: Databases) -> Catalog:
    with databases.main.connect(read_only=True) as session:
        return session.catalog()

"""The interface of a trial, and all that a trial may touch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from harness.checks.evidence import Evidence
from harness.checks.judge import judge
from harness.checks.snapshot import Snapshot, snapshot
from harness.engines import Database, Engine
from harness.engines.databases import Databases
from harness.engines.settings import Settings
from harness.engines.tap.observer import Observer
from harness.extensions import Extension
from harness.results import Cell, Finding, Seconds, Section, StepResult
from harness.run import copies
from harness.run.attempt import Attempt
from harness.run.clock import Clock
from harness.run.steps import RunningAttempt, Steps
from harness.run.templates import Template
from harness.run.workers import Workers
from harness.schema import Catalog
from harness.suite.intent import Intent
from harness.suite.model import Suite

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class TrialReport:
    findings: Sequence[Finding] = ()
    steps: Sequence[StepResult] = ()  # whose output the reports keep
    section: Section | None = None  # its part of the reports
    data: Any = None  # for the JSON report: dataclasses, dictionaries, lists and plain values


class Trial(Extension, ABC):
    """It runs the subject again, or writes to a clone, after the cell's checks."""

    # For a trial that must be asked for: what a run without it has not checked, such as "crashes".
    covers: ClassVar[str | None] = None

    # Of several databases, each gets a turn, unless the trial sees to them all in one.
    runs_once: ClassVar[bool] = False
    # With `via`, a trial's old store is as the release before the last left it, unless it asks for the cell's own.
    spans_all_releases: ClassVar[bool] = False

    def is_asked_for(self, options: Any) -> bool:
        return True

    @abstractmethod
    def run(self, context: "CellContext", options: Any) -> TrialReport: ...


@dataclass(frozen=True)
class FirstRun:
    """What the cell's own upgrade came to."""

    refused: bool  # as the suite expects
    served: bool | None  # by `boot` afterwards, if that ran
    changed: frozenset[str]  # the tables and other objects whose definition or rows changed
    findings: tuple[Finding, ...]


@dataclass
class CellContext:
    """`old` and `upgraded` are shared, so a trial writes only to clones of them."""

    cell: Cell
    intent: Intent
    first_run: FirstRun
    _suite: Suite
    _steps: Steps
    _workers: Workers
    _old: Template
    _upgraded: Template
    by_database: Mapping[str, "CellContext"]  # this one, and its like for the cell's other databases
    _clean_up: ExitStack = field(default_factory=ExitStack)

    def close(self) -> None:
        self._clean_up.close()

    @property
    def old(self) -> Databases:
        return self._old.databases

    @property
    def upgraded(self) -> Databases:
        return self._upgraded.databases

    @property
    def old_catalog(self) -> Catalog:
        return self._old.catalog

    @property
    def upgraded_catalog(self) -> Catalog:
        return self._upgraded.catalog

    @property
    def settings(self) -> Settings:
        """What the cell's posture asks of the subject's connections."""
        return self._suite.settings(self.cell.posture, self.cell.engine)

    def login(self, to: Databases) -> Database:
        """The address with the subject's rights. Use it for whatever may run a store's triggers or routines."""
        return self._steps.host.login(to.main, self.settings)

    @property
    def engine(self) -> Engine:
        return self.upgraded.main.engine

    @property
    def hide_values(self) -> bool:
        return self._suite.hide_values

    def step_names(self, phase: str) -> list[str]:
        """Of a phase, such as `upgrade` or `boot`. There are none if the subject lacks it."""
        return list(self._suite.subject.steps(phase))

    @contextmanager
    def clone(self, of: Databases) -> Iterator[Databases]:
        """On PostgreSQL, no snapshot of `upgraded` may be open while it is cloned."""
        copy = copies.clone(self._steps.host, of)
        try:
            yield copy
        finally:
            copies.drop(self._steps.host, copy)

    @cached_property
    def spare(self) -> Databases:
        """A clone of `upgraded` that the trials use in turn, as a clone is slow. Earlier ones may have changed it."""
        return self._clean_up.enter_context(self.clone(self.upgraded))

    def discard_spare(self) -> None:
        """For a trial that has left it unlike `upgraded`. The next to ask for it gets a new one."""
        del self.spare

    def are_identical(self, one: Databases, other: Databases) -> bool:
        """True only where that is certain, and quicker to see than by reading them."""
        return all(self._steps.host.are_identical(one[name], other[name]) for name in one)

    def tables_written(self, clone: Databases) -> set[str] | None:
        """Since it was made. None unless the server shows that only rows of these tables have changed."""
        return self._steps.host.tables_written(self.login(clone.focused_on(self.upgraded.focus)))

    def snapshot(self, of: Databases) -> AbstractContextManager[Snapshot]:
        """Of the database whose turn it is."""
        for known in (self._old, self._upgraded):
            if of is known.databases:
                return known.snapshot()
        return snapshot(of[self.upgraded.focus], self.intent.tenant_column)

    def judge(self, before: Databases, after: Databases) -> list[Finding]:
        """What the checks find, were `after` the upgrade of `before`."""
        with self.snapshot(before) as old, self.snapshot(after) as new:
            return judge(Evidence(old, new, None, self.intent, hide_values=self.hide_values), self._suite)

    def run(self, phase: str, on: Databases, observers: Sequence[Observer] = ()) -> Attempt:
        return self._steps.run(phase, on, observers)

    def start(
        self, phase: str, on: Databases, observers: Sequence[Observer] = ()
    ) -> AbstractContextManager[RunningAttempt]:
        """Like `run`, but the trial goes on meanwhile. What still runs at the end of the block is killed."""
        return self._steps.start(phase, on, observers)

    def progress(self, items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
        """The same items, while a bar or a line now and then shows how many have been taken."""
        return self._workers.counted(items, total, self.cell.id, unit)

    def in_parallel(self, work: Callable[[Item], Result], items: Sequence[Item], unit: str = "item") -> list[Result]:
        """In forked processes, so results must pickle. They come in the order of the items."""
        steps, clock = self._steps, self._steps.clock

        def timed(item: Item) -> tuple[Result, Seconds]:
            steps.clock = Clock()
            return work(item), steps.clock.read()

        try:
            with clock.waiting():
                finished = self._workers.map(timed, items, self.cell.id, unit)
        finally:
            steps.clock = clock
        for _, seconds in finished:
            clock.add(seconds)
        return [result for result, _ in finished]

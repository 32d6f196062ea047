"""What the crash and race trials share: clean runs to compare with, and the verdict on a disturbed one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from harness.checks.baseline import Baseline, Departure
from harness.checks.intent import Intent
from harness.checks.snapshot import Snapshot, snapshot
from harness.engines import Database, DatabaseError
from harness.engines.host import Host
from harness.engines.tap.statements import shape
from harness.engines.tap.watcher import Watcher
from harness.errors import HarnessError
from harness.results import Cell, StepResult
from harness.run.attempt import Attempt
from harness.run.bench import Bench, Original

Place = TypeVar("Place")

_COMPLAINT = re.compile(r"error|exception|fatal|fail|refus|panic|abort|cannot|can't|denied", re.I)
_HINT = re.compile(r"\s*(\(Background on|\[SQL:|\[parameters:|at |File \")")
_PARTICULAR = re.compile(r"""\w+(?:\.\w+)*|(?<!\w)(['"`])[^'"` ]*\1""")


class UnsteadyError(HarnessError):
    """A clean run did not end as the first one did."""


@dataclass(frozen=True)
class Outcome(Generic[Place]):
    place: Place
    departures: list[Departure]
    steps: tuple[StepResult, ...]


@dataclass
class Trial:
    bench: Bench
    cell: Cell
    intent: Intent
    original: Original
    database: Database  # as the cell's own run left it
    clean: Snapshot  # of that, with its session closed
    served: bool | None  # by the boot after it, if there was one
    baseline: Baseline
    has_changed: bool  # the store, in the cell's own run
    scouted: Watcher = field(init=False)  # another clean run
    seconds: float = field(init=False)  # that it took
    _confirmed: set[tuple[str | None, str]] = field(default_factory=set)

    @property
    def host(self) -> Host:
        return self.bench.host_for(self.cell)

    @property
    def routines(self) -> set[str]:
        found = (*self.original.catalog.of_kind("routine"), *self.clean.catalog.of_kind("routine"))
        return {routine.name.partition("(")[0].rpartition(".")[2].strip('"') for routine in found}

    @property
    def is_timed(self) -> bool:
        """Whether the upgrade's commits could not be seen."""
        return self.scouted.method == "timed"

    @property
    def has_steps(self) -> bool:
        return len(self.bench.suite.subject.upgrade) > 1

    def shape(self, statement: str) -> str:
        return shape(statement, self.database.engine.dialect)

    def ends_well(self, attempt: Attempt) -> bool:
        return any(map(attempt.meets, self.intent.refusal)) if self.intent.refusal else attempt.succeeded

    @contextmanager
    def copy(self) -> Iterator[Database]:
        """Of the old store."""
        copy = self.host.clone(self.original.template)
        try:
            yield copy
        finally:
            self.host.drop(copy)

    def scout(self) -> None:
        """A clean run that shows where the upgrade commits, and how long it takes."""
        try:
            self.scouted = Watcher(self.routines)
            self.seconds = self._learn(self.scouted)
        except UnsteadyError:  # the tap itself may be in its way
            self.scouted, self.seconds = Watcher(), self._learn(None)

    def aftermath(self, copy: Database) -> tuple[list[Departure], tuple[StepResult, ...]]:
        """How a store on which the upgrade has ended differs from the clean run's."""
        boot = self._boot(copy)
        found = self._departures(copy)
        # Two clean runs can agree by chance, as within one second. A later one settles it.
        if causes := {(each.table, each.cause) for each in found} - self._confirmed:
            self._learn(None)
            found = self._departures(copy)
            self._confirmed |= causes & {(each.table, each.cause) for each in found}
        if boot and boot.served != self.served:
            message = f"afterwards, {boot.problem or 'the store boots, as it should not'}{boot.last_words}"
            found.append(Departure("boot-differs", None, self.cause(boot), message))
        return found, boot.steps if boot else ()

    def cause(self, attempt: Attempt) -> str:
        """Its complaint, without the names and numbers that differ from table to table."""
        catalogs = (self.original.catalog, self.clean.catalog)
        tables = [table for catalog in catalogs for table in catalog.tables.values()]
        names = {name for table in tables for name in (table.name, *(column.name for column in table.columns))}

        def general(found: re.Match[str]) -> str:
            return found[0] if found[0].isalpha() and found[0] not in names else "?"

        return f"{attempt.problem} {_PARTICULAR.sub(general, complaint(attempt))}"

    def _boot(self, copy: Database) -> Attempt | None:
        return None if self.served is None else self.bench.attempt("boot", self.cell, copy)

    def _learn(self, watcher: Watcher | None) -> float:
        with self.copy() as copy:
            attempt = self.bench.attempt("upgrade", self.cell, copy, watcher=watcher)
            if not self.ends_well(attempt):
                raise UnsteadyError(f"on another copy, {attempt.problem or 'it succeeded'}{attempt.last_words}")
            self._boot(copy)
            with self._snapshots(copy) as snapshots:
                self.baseline.learn(*snapshots)
        return attempt.seconds

    def _departures(self, copy: Database) -> list[Departure]:
        try:
            with self._snapshots(copy) as snapshots:
                return self.baseline.departures(*snapshots)
        except DatabaseError as error:
            with self.database.connect(read_only=True):  # or else the server has gone, and the subject is blameless
                return [Departure("damaged", None, "unreadable", f"the store cannot be read: {error}")]

    @contextmanager
    def _snapshots(self, copy: Database) -> Iterator[tuple[Snapshot, Snapshot, Snapshot]]:
        with (
            self.original.snapshot() as old,
            self.database.connect(read_only=True) as session,
            snapshot(copy, None) as other,
        ):
            yield old, replace(self.clean, session=session), other


def complaint(attempt: Attempt) -> str:
    """The line of its output that most likely says what went wrong."""
    lines = [line for line in attempt.output.splitlines()[-200:] if line.strip() and not _HINT.match(line)]
    return next((line for line in reversed(lines) if _COMPLAINT.search(line)), "".join(lines[-1:])).strip()[:300]


def by_cause(outcomes: Iterable[Outcome[Place]]) -> Iterator[tuple[Departure, Sequence[Outcome[Place]]]]:
    """Each cause once, as it first showed, with all that it showed in."""
    groups: dict[object, tuple[Departure, list[Outcome[Place]]]] = {}
    for outcome in outcomes:
        for each in outcome.departures:
            groups.setdefault((each.what, each.table, each.cause), (each, []))[1].append(outcome)
    return iter(groups.values())


def labelled(steps: Iterable[StepResult], label: str) -> tuple[StepResult, ...]:
    return tuple(replace(step, name=f"{label} {step.name}") for step in steps)

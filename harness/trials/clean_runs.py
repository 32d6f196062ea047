"""What the crash and race trials share: clean runs to compare with, and the verdict on a disturbed one."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.engines.databases import Databases
from harness.engines.tap.observer import Observer
from harness.engines.tap.statements import shape
from harness.engines.tap.watcher import Method
from harness.errors import HarnessError
from harness.results import Finding, StepResult
from harness.run.attempt import Attempt
from harness.run.context import CellContext
from harness.trials.departures import Departure, Reference

logger = logging.getLogger(__name__)

Place = TypeVar("Place")

ENDED_ELSEWHERE = ("schema-differs", "rows-differ", "damaged", "boot-differs")  # the codes that both trials have

_PARTICULAR = re.compile(r"""\w+(?:\.\w+)*|(?<!\w)(['"`])[^'"` ]*\1""")


class UnsteadyError(HarnessError):
    """A clean run did not end as the first one did."""

    def finding(self, codes: Codes) -> Finding:
        return codes.finding("unsteady", None, f"with nothing in its way, {self}")


@dataclass(frozen=True)
class Disturbed(Generic[Place]):
    """One run that was killed or raced."""

    place: Place
    departures: list[Departure]
    steps: tuple[StepResult, ...]


class CleanRuns:
    def __init__(self, context: CellContext, observer: Observer) -> None:
        """Makes the first, which shows `observer` where the upgrade writes and commits."""
        self._context = context
        # A run that is disturbed in one database may leave another wrong, so all are compared.
        self._references = {}
        for database, own in context.by_database.items():
            known = frozenset((found.code, found.table) for found in own.first_run.findings)
            self._references[database] = Reference(own.intent, own.hide_values, known)
        self._confirmed: set[tuple[str | None, str]] = set()
        self._names: set[str] = set()
        try:
            attempt = self._learn([observer])
        except UnsteadyError as error:
            logger.info("The tap itself may be in the upgrade's way, so it runs again without it: %s", error)
            attempt = self._learn([])
        self.seconds = attempt.seconds
        self.method: Method = attempt.watched_by

    def shape(self, statement: str) -> str:
        return shape(statement, self._context.engine.dialect)

    def ends_well(self, attempt: Attempt) -> bool:
        refusals = self._context.intent.refusal
        return any(map(attempt.meets, refusals)) if refusals else attempt.succeeded

    def aftermath(self, copy: Databases) -> tuple[list[Departure], tuple[StepResult, ...]]:
        """How a store on which the upgrade has ended differs from the clean run's."""
        boot = self._boot(copy)
        found = self._departures(copy)
        # Two clean runs can agree by chance, as within one second. A later one settles it.
        if causes := {(each.table, each.cause) for each in found} - self._confirmed:
            self._learn([])
            found = self._departures(copy)
            self._confirmed |= causes & {(each.table, each.cause) for each in found}
        if boot and boot.served != self._context.first_run.served:
            message = f"afterwards, {boot.problem or 'the store boots, as it should not'}{boot.explanation}"
            found.append(Departure("boot-differs", None, self.cause(boot), message))
        return found, boot.steps if boot else ()

    def cause(self, attempt: Attempt) -> str:
        """Its complaint, without the names and numbers that differ from table to table."""

        def general(found: re.Match[str]) -> str:
            return found[0] if found[0].isalpha() and found[0] not in self._names else "?"

        return f"{attempt.problem} {_PARTICULAR.sub(general, attempt.complaint)}"

    def _boot(self, copy: Databases) -> Attempt | None:
        return None if self._context.first_run.served is None else self._context.run("boot", copy)

    def _learn(self, observers: Sequence[Observer]) -> Attempt:
        context = self._context
        with context.clone(context.old) as copy:
            with context.start("upgrade", copy, observers) as running:
                attempt = running.attempt.result()
            if not self.ends_well(attempt):
                raise UnsteadyError(f"on another copy, {attempt.problem or 'it succeeded'}{attempt.explanation}")
            self._boot(copy)
            for database, reference in self._references.items():
                with self._snapshots(copy, database) as (old, clean, again):
                    reference.learn(old, clean, again)
                    for table in (*old.catalog.tables.values(), *clean.catalog.tables.values()):
                        self._names |= {table.name, *(column.name for column in table.columns)}
        return attempt

    def _departures(self, copy: Databases) -> list[Departure]:
        found = []
        for database in self._references:
            place = database if len(copy) > 1 else None
            found += [replace(each, database=place) for each in self._departures_in(copy, database)]
        return found

    def _departures_in(self, copy: Databases, database: str) -> list[Departure]:
        try:
            with self._snapshots(copy, database) as snapshots:
                return self._references[database].departures(*snapshots)
        except DatabaseError as error:
            # If this fails too, the server has gone, and the subject is blameless.
            with self._context.snapshot(self._context.upgraded):
                return [Departure("damaged", None, "unreadable", f"the store cannot be read: {error}")]

    @contextmanager
    def _snapshots(self, copy: Databases, database: str) -> Iterator[tuple[Snapshot, Snapshot, Snapshot]]:
        context = self._context.by_database[database]
        with (
            context.snapshot(context.old) as old,
            context.snapshot(context.upgraded) as clean,
            context.snapshot(copy) as other,
        ):
            yield old, clean, other


def by_cause(runs: Iterable[Disturbed[Place]]) -> list[tuple[Departure, list[Disturbed[Place]]]]:
    """Each cause once, as it first showed, with all the runs that it showed in."""
    groups: dict[object, tuple[Departure, list[Disturbed[Place]]]] = {}
    for run in runs:
        for departure in run.departures:
            key = departure.what, departure.database, departure.table, departure.cause
            _, alike = groups.setdefault(key, (departure, []))
            alike.append(run)
    return list(groups.values())

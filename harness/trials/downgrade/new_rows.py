"""Go down with rows that the new release could have written. If that fails, find the rows that are to blame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.checks import integrity
from harness.engines.databases import Databases
from harness.generate.links import parents_first
from harness.results import Finding, StepResult
from harness.run.attempt import Attempt
from harness.run.context import CellContext
from harness.schema import ForeignKey
from harness.suite.intent import Intent
from harness.trials.downgrade.cuts import Cuts
from harness.trials.downgrade.findings import CODES, blame
from harness.trials.downgrade.probes import Probe, probes_for
from harness.trials.downgrade.round_trip import KEPT_BY_FRAMEWORK
from harness.trials.downgrade.schemas import Schemas
from harness.trials.downgrade.suspects import split
from harness.trials.downgrade.writing import Writer, Written

MOST_RUNS = 60  # of the downgrade; past that, rows that fail together are reported together

_SHOWN_PROBES = 3
_BROKEN_KEY = "integrity.foreign-key"


@dataclass(frozen=True)
class _Failure:
    written: Sequence[Written]
    attempt: Attempt


class NewRows:
    """All go down at once, so a downgrade that takes them runs once. Otherwise they are split, again and again."""

    def __init__(self, context: CellContext, schemas: Schemas) -> None:
        self._context, self._schemas = context, schemas
        self.findings: list[Finding] = []
        self.steps: list[StepResult] = []
        self.tried: list[Probe] = []
        self.outcomes: dict[Probe, Finding | None] = {}  # None if it went down whole
        self.runs = 0
        self._progress = context.progress(range(MOST_RUNS), MOST_RUNS, "run")
        self._blamed: set[tuple[str, str | None]] = set()

    def run(self) -> None:
        failure = self._go_down(None)
        if failure is None:
            return
        if failure.attempt.timed_out:  # each step of a search would wait as long
            self._report(failure)
            return
        # Ordinary rows go first: where one fails, the table's unusual rows need no search.
        ordinary = [probe for probe in self.tried if probe.about is None]
        unusual = [probe for probe in self.tried if probe.about]
        self._search_among([ordinary, unusual], failure)

    def _search_among(self, groups: Sequence[Sequence[Probe]], together: _Failure) -> None:
        has_failed = [self._search(group) for group in groups]  # a list, so that every group is searched
        if not any(has_failed):
            self._report(together)

    def _search(self, probes: Sequence[Probe]) -> bool:
        """Returns whether any of them is to blame."""
        left = [each for each in probes if not self._blamed & {(each.table, None), (each.table, each.about)}]
        failure = self._go_down(left) if left else None
        if failure is None:
            return len(left) < len(probes)
        if len(failure.written) < 2 or self.runs >= MOST_RUNS:
            self._report(failure)
        else:
            failing = [each.probe for each in failure.written]
            self._search_among(split(failing, failure.attempt, self._schemas.differences), failure)
        return True

    def _go_down(self, probes: Sequence[Probe] | None) -> _Failure | None:
        """With no list, it chooses the probes."""
        context = self._context
        with context.clone(context.upgraded) as copy:
            with context.login(copy).connect() as session:
                writer = Writer(self._schemas, session)
                written = list(writer.write(self._choose(writer) if probes is None else probes))
            if probes is None:
                self.tried = [each.probe for each in written]
                self.findings += _untried(writer, self.tried)
            if not written:
                return None
            with copy.main.connect(read_only=True) as session:
                cuts = Cuts(context, self._schemas, session, written)
            self.runs += 1
            if probes is not None:
                next(self._progress, None)
            attempt = context.run("downgrade", copy)
            if not attempt.succeeded:
                return _Failure(written, attempt)
            self.outcomes |= dict.fromkeys(each.probe for each in written)
            for probe, found in [*self._orphans(copy, written), *cuts.findings(copy)]:
                self.findings.append(found)
                self.outcomes[probe] = found
        return None

    def _orphans(self, down: Databases, written: Sequence[Written]) -> Iterator[tuple[Probe, Finding]]:
        """SQLite lets a foreign key come back over rows that break it, as does MySQL with its checks off."""
        context = self._context
        orphans = [each for each in written if isinstance(each.probe.breaks, ForeignKey)]
        if not orphans:
            return
        with context.snapshot(context.old) as old, context.snapshot(down) as downgraded:
            damage = [found for found in integrity.check(old, downgraded, Intent()) if found.code == _BROKEN_KEY]
        for each in orphans:
            probe = each.probe
            if any(context.intent.new_table(found.table or "") == probe.table for found in damage):
                message = f"with {probe.what}, the downgrade puts the foreign key back, and the row breaks it."
                message += f"\n{each.spelt(context.hide_values)}"
                yield probe, CODES.finding("damaged", probe.table, message, object=probe.about)

    def _choose(self, writer: Writer) -> list[Probe]:
        probes = []
        tables = {table.name: table for table in self._schemas.open_tables if table.name not in KEPT_BY_FRAMEWORK}
        for name in parents_first({name: [key.target for key in each.foreign_keys] for name, each in tables.items()}):
            found = list(probes_for(tables[name], self._schemas, writer.generator))
            if len(found) > 1 or name in self._context.first_run.changed:  # a column changes with its enum
                probes += found
        return probes

    def _report(self, failure: _Failure) -> None:
        written, attempt = failure.written, failure.attempt
        if any((parent.table.name, None) in self._blamed for each in written for parent in each.parents):
            return
        table, object = blame(attempt, self._schemas.differences)
        what = f"{len(written)} kinds of new rows together"
        if len(written) == 1:
            probe = written[0].probe
            self._blamed.add((probe.table, probe.about))
            if probe.about or table != probe.table:
                object = probe.about
            what, table = probe.what, probe.table
        likeliest = sorted(written, key=lambda each: each.probe.table != table)[:_SHOWN_PROBES]
        rows = "\n".join(each.spelt(self._context.hide_values) for each in likeliest)
        message = f"with {what}, {attempt.problem}{attempt.explanation}\n{rows}"
        found = CODES.finding("row-refused", table, message, object=object)
        self.findings.append(found)
        self.outcomes |= {each.probe: found for each in written}
        self.steps += attempt.labelled(f"with {what} of {table}" if table else f"with {what}")


def _untried(writer: Writer, tried: Sequence[Probe]) -> Iterator[Finding]:
    for probe, reason in writer.refused.items():
        if probe.about is None and not any(each.table == probe.table for each in tried):
            message = f"no row could be written here, so the downgrade met none that is new: {reason}"
            yield CODES.finding("untried", probe.table, message)

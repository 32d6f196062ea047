"""Run the upgrade on generated rows, set aside those that stop it, and find a witness for each fault."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from harness.generate.batches import RowGroup, without
from harness.generate.shrinking import shrinking
from harness.results import Finding
from harness.schema.references import mentions
from harness.suite.intent import Intent
from harness.trials.fill.runs import Outcome, OutOfRunsError, Runs, Stop

_STOPS_A_TABLE = 4  # with one cause, after which all the table's rows are set aside


@dataclass(frozen=True)
class Witness:
    groups: Sequence[RowGroup]  # without their parents
    outcome: Outcome  # of a run with these alone
    is_least: bool = True  # False if the runs ran out first

    @property
    def culprit(self) -> RowGroup:
        return max(self.groups, key=lambda group: (not group.is_ordinary, group.number))


@dataclass
class FaultSearch:
    runs: Runs
    intent: Intent
    stops: list[tuple[Stop, Witness]] = field(default_factory=list)
    faults: dict[Hashable, tuple[Finding, Witness | None]] = field(default_factory=dict)  # an excused one has none
    judged: Outcome | None = None  # the latest run that had all rows but those set aside
    doubt: str | None = None  # why no such run came about

    def through(self, groups: Sequence[RowGroup]) -> None:
        self.judged = outcome = None
        try:
            while (outcome := self.runs.of(groups)).stop:
                run = partial(self.runs.of, upgrade_only=outcome.stop.is_in_upgrade)
                if control := run([]).stop:
                    self.doubt = f"on a copy of the store with no generated row, {control.sign}"
                    return
                witness = _shrunk(groups, run, _is_stopped, self._guesses_at_stop(groups, outcome.stop))
                assert witness.outcome.stop
                self.stops.append((witness.outcome.stop, witness))
                groups = list(without(groups, self._alike(witness, groups)))
        except OutOfRunsError:
            self.doubt = "the runs were used up before the upgrade got through the generated rows"
            if outcome and outcome.stop and not any(stop.finding for stop, _ in self.stops):
                self.stops.append((outcome.stop, Witness(groups, outcome, is_least=False)))
            return
        self.judged = outcome
        for identity, found in sorted(outcome.findings.items(), key=lambda pair: not pair[1].fails):
            if identity not in self.faults:
                self._pursue(identity, found, groups)

    def _pursue(self, identity: Hashable, found: Finding, groups: Sequence[RowGroup]) -> None:
        if self.runs.is_excused(found):
            self.faults[identity] = found, None
            return
        with suppress(OutOfRunsError):
            if identity in self.runs.of([]).findings:  # the store's own rows show it, once no fresh install is at hand
                return

        def shows(outcome: Outcome) -> bool:
            return identity in outcome.findings

        witness = _shrunk(groups, self.runs.of, shows, self._guesses_at(groups, found))
        self.faults[identity] = witness.outcome.findings[identity], witness

    def _guesses_at(self, groups: Sequence[RowGroup], found: Finding) -> Iterator[Sequence[RowGroup]]:
        """Any row shows most faults, such as a change that lacks its declaration."""
        own = [each for each in groups if self.intent.new_table(each.row.table.name) == found.table]
        yield own[:1]
        yield [each for each in own if self._is_aimed_at(each, found.object or "")]
        yield own

    def _guesses_at_stop(self, groups: Sequence[RowGroup], stop: Stop) -> Iterator[Sequence[RowGroup]]:
        tables = {each.aim.table for each in groups}
        # Not as a whole word, for a rebuild's error names a table such as new__users.
        named = {name for name in tables if name in stop.said or self.intent.new_table(name) in stop.said}
        own = [each for each in groups if each.aim.table in named or not named]
        yield [each for each in own if each.is_ordinary or self._is_aimed_at(each, stop.said)]
        yield own

    def _is_aimed_at(self, group: RowGroup, text: str) -> bool:
        aim = group.aim
        return any(
            mentions(text, name) or mentions(text, self.intent.new_column(aim.table, name)) for name in aim.columns
        )

    def _alike(self, witness: Witness, groups: Sequence[RowGroup]) -> list[RowGroup]:
        """The rows that would stop the upgrade in the same way. Each time that the cause comes back, more are taken."""
        culprit, stop = witness.culprit, self.stops[-1][0]
        aim = culprit.aim
        earlier = []
        for other_stop, other_witness in self.stops[:-1]:
            if other_stop.sign == stop.sign and other_witness.culprit.aim.table == aim.table:
                earlier.append(other_witness.culprit.aim)
        own = [each for each in groups if each.row.table.name == aim.table]
        if culprit.is_ordinary or len(earlier) + 1 >= _STOPS_A_TABLE:
            return [culprit, *own]
        if any(each.columns == aim.columns for each in earlier):
            return [culprit, *(each for each in own if not set(each.aim.columns).isdisjoint(aim.columns))]
        if aim.beside:
            return [culprit, *(each for each in own if each.beside and set(aim.columns) <= each.aim.pinned.keys())]
        name = aim.columns[0]
        same = [each for each in own if not each.is_ordinary and each.row.values.get(name) == aim.pinned[name]]
        return [culprit, *same, *(each for each in own if aim.rule and each.aim.rule == aim.rule)]


def _is_stopped(outcome: Outcome) -> bool:
    return outcome.stop is not None


def _shrunk(
    groups: Sequence[RowGroup],
    run: Callable[[Sequence[RowGroup]], Outcome],
    shows: Callable[[Outcome], bool],
    guesses: Iterator[Sequence[RowGroup]],
) -> Witness:
    least, is_least = groups, True
    try:
        for fewer in shrinking(groups, lambda some: shows(run(some)), guesses):
            least = fewer
    except OutOfRunsError:
        is_least = False
    return Witness(least, run(least), is_least)

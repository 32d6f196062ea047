"""Upgrade the store again, with generated rows that are aimed at what the upgrade changes."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, cast

from pydantic import PositiveInt

from harness.codes import Codes
from harness.extensions import Flag
from harness.generate import Rule
from harness.generate.applying import misspelling
from harness.results import Finding, GeneratedRows, Section, SectionRow
from harness.run.context import CellContext, Trial, TrialReport
from harness.suite.model import Suite
from harness.trials.fill.runs import Runs
from harness.trials.fill.search import FaultSearch
from harness.trials.fill.targets import AimedBatch, Targets
from harness.trials.fill.witnesses import WitnessWriter, first_of_each
from harness.validation import Model
from harness.wording import counted, rows

CODES = Codes("fill", warnings=["unfinished"], cosmetic=["unfilled", "set-aside", "misspelt", "not-served"])


class FillOptions(Model):
    fill: Annotated[bool, Flag("Upgrade again, with generated rows aimed at what changes.")] = False
    fill_runs: Annotated[PositiveInt, Flag("The most runs a cell, to find witnesses. Default: 100.", "N")] = 100
    generate: list[Rule] = []


class FillTrial(Trial):
    name, codes, order, covers = "fill", CODES, 80, "generated rows"
    Options = FillOptions

    def is_asked_for(self, options: FillOptions) -> bool:
        return options.fill

    def run(self, context: CellContext, options: FillOptions) -> TrialReport:
        if context.first_run.refused:
            return TrialReport()
        return _CellFilling(context, options).report()


class _CellFilling:
    def __init__(self, context: CellContext, options: FillOptions) -> None:
        self._context, self._targets = context, Targets(context, options.generate)
        self._runs = Runs(context, cast(Suite, options), options.fill_runs)  # the suite has the keys of every trial
        self._rules = options.generate
        self._search = FaultSearch(self._runs, context.intent)
        self._aimed = self._aim()
        # An upgrade shows what it does to a table's rows only once the table has some.
        if judged := self._search.judged:
            known = set(self._targets.touched)
            self._targets.learn(judged.changed | judged.read)
            if (self._targets.touched - known) & self._aimed.cut_short:
                self._aimed = self._aim()
        self._writer = WitnessWriter(context, self._targets, self._aimed.batch.generator.profiles)

    def _aim(self) -> AimedBatch:
        context = self._context
        with context.clone(context.old) as scratch, context.login(scratch).connect() as session:
            aimed = self._targets.make(session)
        self._search.through(aimed.batch.groups)
        return aimed

    def report(self) -> TrialReport:
        search, with_witness = self._search, self._writer.with_witness
        faults = first_of_each([with_witness(stop.finding, witness) for stop, witness in search.stops if stop.finding])
        faults += [with_witness(found, witness) for found, witness in search.faults.values()]
        tried = self._tried()
        summary = f"{counted(tried.rows, 'generated row')} in {counted(tried.runs, 'more run')} of the upgrade"
        if tried.set_aside:
            summary += f"; {tried.set_aside:,} set aside, because they stop the upgrade"
        is_sample = bool(self._aimed.cut_short & self._targets.touched)
        if is_sample:
            summary += "; there were more to try than the limit allows"
        headings = ("Table", "Outcome", "Generated rows", "Set aside")
        section = Section("Generated rows", summary, headings, tuple(self._by_table(faults)))
        steps = [step.labelled("fill") for _, witness in search.stops for step in witness.outcome.steps[-1:]]
        return TrialReport([*faults, *self._gaps()], steps, section, tried)

    def _tried(self) -> GeneratedRows:
        made, judged = self._aimed.batch.groups, self._search.judged
        count = sum(len(group.rows) for group in made)
        if judged is None:
            return GeneratedRows(count, 0, self._runs.count, (), ())
        kept = [row for group in judged.inserted for row in group.rows]
        holding = {self._context.intent.new_table(row.table.name) for row in kept}
        tested, met = sorted(judged.changed & holding), sorted(judged.claims_met)
        return GeneratedRows(count, count - len(kept), self._runs.count, tuple(tested), tuple(met))

    def _gaps(self) -> Iterator[Finding]:
        """What a reader might take to have been tried."""
        if self._search.doubt:
            yield CODES.finding("unfinished", None, f"generated rows were not judged: {self._search.doubt}")
        if self._search.judged and (refusal := self._search.judged.boot_refusal):
            message = f"`boot` fails once generated rows are there, perhaps on one that no release writes: {refusal}"
            yield CODES.finding("not-served", None, message)
        for rule in self._rules:  # no error, since another store of the suite may have what it names
            problem = misspelling(rule, self._context.old_catalog)
            if problem and misspelling(rule, self._context.upgraded_catalog):
                yield CODES.finding("misspelt", None, problem, cause=rule.line())
        for table, reason in self._aimed.unfilled.items():
            if table in self._targets.touched:
                yield CODES.finding("unfilled", table, f"no row could be generated: {reason}")
        said = set()
        for stop, witness in self._search.stops:
            table = witness.culprit.aim.table
            if stop.finding is None and (table, stop.sign) not in said:
                said.add((table, stop.sign))
                about = self._writer.about(witness)
                message = f"generated rows were set aside ({about}), because with them {stop.sign}"
                yield CODES.finding("set-aside", table, message, cause=stop.sign)

    def _by_table(self, faults: list[Finding]) -> Iterator[SectionRow]:
        made = Counter(row.table.name for group in self._aimed.batch.groups for row in group.rows)
        judged = self._search.judged.inserted if self._search.judged else ()
        kept = Counter(row.table.name for group in judged for row in group.rows)
        faulty = {found.table for found in faults if not self._runs.is_excused(found)}
        for table in sorted(self._targets.touched):
            counts = (rows(made[table]), rows(made[table] - kept[table]))
            if self._context.intent.new_table(table) in faulty:
                yield SectionRow(table, "shows a fault", "fail", counts)
            elif kept[table]:
                yield SectionRow(table, "carried", "pass", counts)
            else:
                yield SectionRow(table, "not tried", "unknown", counts)

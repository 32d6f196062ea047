"""The way back: down to the old store, up again, and down with rows that only the new schema admits."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.generate import Rule
from harness.results import Finding, Section, SectionRow
from harness.run.context import CellContext, Trial, TrialReport
from harness.trials.downgrade.findings import CODES, blame
from harness.trials.downgrade.new_rows import MOST_RUNS, NewRows
from harness.trials.downgrade.redo import redo
from harness.trials.downgrade.round_trip import RoundTrip
from harness.trials.downgrade.schemas import Schemas
from harness.validation import Model

_TITLE, _HEADINGS = "Downgrade", ("Tried", "Outcome")
_OUTCOMES = {
    "downgrade.row-refused": "fails",
    "downgrade.damaged": "damaged",
    "downgrade.value-cut": "cut",
    "downgrade.null-filled": "filled",
}


class DowngradeOptions(Model):
    generate: list[Rule] = []


class DowngradeTrial(Trial):
    name, codes, order = "downgrade", CODES, 36
    Options = DowngradeOptions

    def is_asked_for(self, options: Any) -> bool:
        return bool(options.subject.downgrade)

    def run(self, context: CellContext, options: DowngradeOptions) -> TrialReport:
        if context.first_run.refused or not context.first_run.changed:
            return TrialReport(section=Section(_TITLE, "not run, as there is no upgrade to take back"))
        schemas = Schemas(context, options.generate)
        with context.clone(context.upgraded) as copy:
            down = context.run("downgrade", copy)
            steps = down.labelled("downgrade")
            if not down.succeeded:
                table, object = blame(down, schemas.differences)
                message = f"{down.problem}{down.explanation}"
                failed = CODES.finding("failed", table, message, object=object, cause=down.problem)
                return TrialReport([failed], steps, Section(_TITLE, "it failed"))
            with context.snapshot(context.old) as old, context.snapshot(copy) as downgraded:
                back = RoundTrip(context, old, downgraded).findings()
            again = redo(context, copy, schemas.differences)
        new_rows = NewRows(context, schemas)
        new_rows.run()
        findings = [*back, *_not_said_yet(context, back, [*again.findings, *new_rows.findings])]
        return TrialReport(findings, [*steps, *again.steps, *new_rows.steps], _section(back, again.findings, new_rows))


def _not_said_yet(context: CellContext, back: Sequence[Finding], later: Sequence[Finding]) -> Iterator[Finding]:
    """What the round trip harms is harmed in each later run too, and one finding of a kind will do for an object."""
    intent, said = context.intent, set()
    for found in back:
        if found.code == "downgrade.rows-differ" and found.table and not intent.reason_for(found):
            table = intent.new_table(found.table)
            object = found.object and intent.new_column(found.table, found.object)
            said |= {("downgrade.redo-differs", table, None), ("downgrade.value-cut", table, object)}
    for found in later:
        about = found.code, found.table or "", found.object
        if about not in said:
            yield found
        if found.code != "downgrade.redo-differs":
            said.add(about)


def _section(back: Sequence[Finding], again: Sequence[Finding], new_rows: NewRows) -> Section:
    def is_fault(found: Finding) -> bool:
        return found.fails or found.fails_if_strict

    rows = []
    for name, findings in (("up and down", back), ("up again", again)):
        differs = any(map(is_fault, findings))
        rows.append(SectionRow(name, "differs" if differs else "equal", "fail" if differs else "pass"))
    summary = ", ".join(f"{row.name} {row.outcome}" for row in rows)
    harmed = set()
    for probe in new_rows.tried:
        about = [each for each in new_rows.findings if each.table == probe.table and probe.what in each.message]
        outcome = _OUTCOMES[about[0].code] if about else "written"
        if any(map(is_fault, about)):
            harmed.add(probe)
        rows.append(SectionRow(f"{probe.table}: {probe.what}", outcome, "fail" if probe in harmed else "pass"))
    summary += f"; kinds of new rows: {len(new_rows.tried)} written, {len(harmed)} harmed or refused"
    return Section(_TITLE, summary, _HEADINGS, tuple(rows), is_sample=new_rows.runs >= MOST_RUNS)

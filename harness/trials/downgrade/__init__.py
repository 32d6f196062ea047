"""The way back: down to the old store, up again, and down with rows that only the new schema admits."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.generate import Rule
from harness.results import Finding, Section, SectionRow
from harness.run.context import CellContext, Trial, TrialReport
from harness.trials.downgrade.findings import CODES, blame
from harness.trials.downgrade.new_rows import MOST_RUNS, NewRows
from harness.trials.downgrade.probes import Probe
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
    """Leaves out what repeats a finding of the round trip, or another of its own kind for the same object."""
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
    parts = [_part("up and down", back), _part("up again", again)]
    rows = [_row(probe, new_rows) for probe in new_rows.tried]
    harmed = sum(row.tone == "fail" for row in rows)
    summary = ", ".join(f"{part.name} {part.outcome}" for part in parts)
    summary += f"; kinds of new rows: {len(rows)} written, {harmed} harmed or refused"
    if new_rows.runs > 1:
        summary += f", in {new_rows.runs} runs"
    return Section(_TITLE, summary, _HEADINGS, (*parts, *rows), is_sample=new_rows.runs >= MOST_RUNS)


def _part(name: str, findings: Sequence[Finding]) -> SectionRow:
    return SectionRow(name, "differs", "fail") if any(map(_is_fault, findings)) else SectionRow(name, "equal", "pass")


def _row(probe: Probe, new_rows: NewRows) -> SectionRow:
    name = f"{probe.table}: {probe.what}"
    if probe not in new_rows.outcomes:
        return SectionRow(name, "hidden by another failure", "fail")
    if found := new_rows.outcomes[probe]:
        return SectionRow(name, _OUTCOMES[found.code], "fail" if _is_fault(found) else "pass")
    return SectionRow(name, "goes down", "pass")


def _is_fault(found: Finding) -> bool:
    return found.fails or found.fails_if_strict

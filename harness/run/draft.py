"""Collect what a cell shows, and make its result from that, once."""

from dataclasses import dataclass, field, replace
from typing import Any

from harness.results import (
    SEVERITIES,
    Cell,
    CellResult,
    Finding,
    GeneratedRows,
    Outcome,
    Seconds,
    Section,
    Source,
    StepResult,
    Verdict,
    verdict_of,
)
from harness.run.context import TrialReport
from harness.run.redaction import Secrets
from harness.suite.declarations import Intent
from harness.suite.severity import Severities

# Format 1 of the report gave the data of these trials keys of their own.
_OWN_KEYS = {"crash": "crash", "race": "race", "plan": "drift"}


@dataclass
class Draft:
    cell: Cell
    source: Source
    outcome: Outcome = "not-run"
    verdict: Verdict | None = None  # unless the cell could not be judged, its findings decide
    findings: list[Finding] = field(default_factory=list)
    steps: list[StepResult] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # the result's other fields
    with_rows: set[str] = field(default_factory=set)  # the changed tables that held rows

    def add(self, trial: str, report: TrialReport) -> None:
        self.findings += report.findings
        self.steps += report.steps
        if trial in _OWN_KEYS:
            self.facts[_OWN_KEYS[trial]] = report.data
        if report.section:
            self.sections[trial] = replace(report.section, data=None if trial in _OWN_KEYS else report.data)
        if isinstance(report.data, GeneratedRows):
            self._credit(report.data)

    def _credit(self, tried: GeneratedRows) -> None:
        """Generated rows test what the store's own could not."""
        tested = set(tried.tested) - self.with_rows
        empty = {found.table for found in self.findings if found.code == "coverage.untested"}
        coverage = self.facts["coverage"]
        self.facts["coverage"] = replace(
            coverage, changed=coverage.changed + len(tested - empty), generated=len(tested)
        )
        self.facts["idle"] = {name: why for name, why in self.facts["idle"].items() if name not in tried.claims_met}
        for position, found in enumerate(self.findings):
            if found.code == "coverage.untested" and found.table in tested:
                message = "it changed, and was tested with generated rows alone"
                self.findings[position] = replace(found, message=message, generated=True)
            elif found.code == "coverage.none" and tested:
                message = "no changed table held a row of the store's own, so only generated rows tested it"
                self.findings[position] = replace(found, severity="note", cosmetic=False, message=message)

    def result(self, intent: Intent, severities: Severities, secrets: Secrets, seconds: Seconds) -> CellResult:
        findings = list(map(severities.weigh, self.findings))
        if self.outcome in ("upgraded", "refused"):  # otherwise there is nothing to waive
            findings = [replace(found, accepted=_reason_for(found, intent, secrets)) for found in findings]
        findings = [replace(found, witness=found.witness and secrets.hide(found.witness)) for found in findings]
        result = CellResult(
            *(self.cell.store, self.cell.posture, self.cell.engine),
            source=self.source,
            outcome=self.outcome,
            verdict=self.verdict or verdict_of(findings),
            findings=tuple(sorted(findings, key=lambda found: SEVERITIES.index(found.severity))),
            steps=tuple(self.steps),
            trials=self.sections,
            seconds=Seconds(round(seconds.subject, 3), round(seconds.harness, 3)),
            **self.facts,
        )
        return secrets.hide_in_result(result)


def _reason_for(found: Finding, intent: Intent, secrets: Secrets) -> str | None:
    """An acceptance may quote the message as it is, or as a report showed it."""
    if not (intent.accept or intent.excuses):
        return None
    return intent.reason_for(found) or intent.reason_for(replace(found, message=secrets.hide(found.message)))

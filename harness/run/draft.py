"""Collect what a cell shows, and make its result from that, once."""

from dataclasses import dataclass, field, replace
from typing import Any

from harness.engines.databases import MAIN
from harness.results import (
    SEVERITIES,
    Cell,
    CellResult,
    Finding,
    Outcome,
    Seconds,
    Source,
    StepResult,
    Verdict,
    verdict_of,
)
from harness.run.context import TrialReport
from harness.run.folding import folded
from harness.run.part import DatabasePart, summed
from harness.run.redaction import Secrets
from harness.run.several import told_where
from harness.suite.intent import Intent
from harness.suite.model import Suite
from harness.toml_text import assignment


@dataclass
class Draft:
    cell: Cell
    source: Source
    outcome: Outcome = "not-run"
    verdict: Verdict | None = None  # unless the cell could not be judged, its findings decide
    findings: list[Finding] = field(default_factory=list)  # those that are about no one database
    parts: dict[str, DatabasePart] = field(default_factory=dict)  # by database
    steps: list[StepResult] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # the result's other fields

    def add(self, trial: str, report: TrialReport, database: str) -> None:
        """A trial runs for each database in turn, and may meet again what it met in an earlier turn."""
        earlier = set()
        if database != MAIN:
            earlier = {_identity(found, part.database) for part in self.parts.values() for found in part.findings}
        for found in report.findings:
            part = self.parts[found.database or database]
            if _identity(found, part.database) not in earlier:
                part.findings.append(found)
        self.steps += report.steps if database == MAIN else [step.labelled(database) for step in report.steps]
        self.parts[database].add(trial, report)

    def result(self, suite: Suite, secrets: Secrets, seconds: Seconds) -> CellResult:
        main = self.parts[MAIN].intent if self.parts else suite.of(self.cell)
        findings = self._settled(self.findings, main, suite, secrets)
        for part in self.parts.values():
            own = [_placed(found, part.database) for found in part.findings] if len(self.parts) > 1 else part.findings
            own = self._settled(own, part.intent, suite, secrets)
            if part.intent.tenant_schemas:
                own = folded(own, part.intent.tenant_schemas, part.tenant_schemas)
            findings += map(told_where, own)
        result = CellResult(
            self.cell.store,
            self.cell.posture,
            self.cell.engine,
            source=self.source,
            outcome=self.outcome,
            verdict=self.verdict or verdict_of(findings),
            findings=tuple(sorted(findings, key=lambda found: SEVERITIES.index(found.severity))),
            steps=tuple(self.steps),
            seconds=Seconds(round(seconds.subject, 3), round(seconds.harness, 3)),
            **summed(list(self.parts.values()), suite),
            **self.facts,
        )
        return secrets.hide_in_result(result)

    def _settled(self, findings: list[Finding], intent: Intent, suite: Suite, secrets: Secrets) -> list[Finding]:
        findings = list(map(suite.weigh, findings))
        if self.outcome in ("upgraded", "refused"):  # otherwise there is nothing to waive
            findings = [replace(found, accepted=_reason_for(found, intent, secrets)) for found in findings]
        return [replace(found, witness=found.witness and secrets.hide(found.witness)) for found in findings]


def _identity(found: Finding, database: str) -> object:
    if found.table is None and not found.generated:  # a step that fails is the same in every database's turn
        return found.code, found.fingerprint or found.message
    return found.code, database, found.table, found.object, found.fingerprint


def _placed(found: Finding, database: str) -> Finding:
    if database == MAIN:
        return replace(found, database=MAIN)
    suggestion = found.suggestion and f"{found.suggestion}\n{assignment('database', database)}"
    return replace(found, database=database, suggestion=suggestion)


def _reason_for(found: Finding, intent: Intent, secrets: Secrets) -> str | None:
    """An acceptance may quote the message as it is, or as a report showed it."""
    if not (intent.accept or intent.excuses):
        return None
    shown = told_where(found)
    return intent.reason_for(shown) or intent.reason_for(replace(shown, message=secrets.hide(shown.message)))

"""What a cell shows of one of its databases, and the sum of those."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.checks.claims import claims_of
from harness.checks.evidence import Evidence
from harness.engines.databases import MAIN, qualified
from harness.results import Census, Coverage, Finding, GeneratedRows, Section
from harness.run.context import TrialReport
from harness.run.several import census_of
from harness.suite.intent import Intent

# Format 1 of the report gave the data of these trials keys of their own.
_OWN_KEYS = {"crash": "crash", "race": "race", "plan": "drift"}


@dataclass
class DatabasePart:
    database: str
    intent: Intent
    before: Census
    after: Census | None = None
    findings: list[Finding] = field(default_factory=list)
    sections: dict[str, Section] = field(default_factory=dict)
    trial_data: dict[str, Any] = field(default_factory=dict)  # by the result's field
    # The rest is known once it has been judged.
    coverage: Coverage | None = None
    ledgers: tuple[str, ...] = ()
    retyped: tuple[str, ...] = ()
    idle: dict[str, str] = field(default_factory=dict)
    reshaped: frozenset[str] = frozenset()
    rewritten: frozenset[str] = frozenset()
    with_rows: frozenset[str] = frozenset()  # the changed tables that held rows
    tenant_schemas: Sequence[str] = ()
    differences_before: int | None = None  # from a fresh install

    @property
    def changed(self) -> frozenset[str]:
        return self.reshaped | self.rewritten

    def note(self, evidence: Evidence) -> None:
        self.intent = evidence.intent  # its patterns are now names
        self.coverage, self.ledgers, self.retyped = evidence.coverage, evidence.ledgers, evidence.retyped
        self.reshaped, self.rewritten = evidence.reshaped, evidence.rewritten
        self.with_rows = frozenset(changes.table for changes in evidence.changed_tables if changes.rows)
        self.tenant_schemas = evidence.tenancy.schemas if evidence.tenancy else ()

    def add(self, trial: str, report: TrialReport) -> None:
        own_key = _OWN_KEYS.get(trial) if self.database == MAIN else None
        if own_key:
            self.trial_data[own_key] = report.data
        if section := report.section:
            section = replace(section, data=None if own_key else report.data)
            if self.database != MAIN:
                counts = {f"{name} in {self.database}": count for name, count in section.counts.items()}
                section = replace(section, title=f"{section.title} in the database {self.database}", counts=counts)
            self.sections[qualified(trial, self.database)] = section
        if isinstance(report.data, GeneratedRows):
            self._credit(report.data)

    def _credit(self, tried: GeneratedRows) -> None:
        """Generated rows test what the store's own could not."""
        assert self.coverage
        tested = set(tried.tested) - self.with_rows
        empty = {found.table for found in self.findings if found.code == "coverage.untested"}
        changed = self.coverage.changed + len(tested - empty)
        self.coverage = replace(self.coverage, changed=changed, generated=len(tested))
        self.idle = {name: why for name, why in self.idle.items() if name not in tried.claims_met}
        for position, found in enumerate(self.findings):
            if found.code == "coverage.untested" and found.table in tested:
                message = "it changed, and was tested with generated rows alone"
                self.findings[position] = replace(found, message=message, generated=True)
            elif found.code == "coverage.none" and tested:
                message = "no changed table held a row of the store's own, so only generated rows tested it"
                self.findings[position] = replace(found, severity="note", cosmetic=False, message=message)


def summed(parts: Sequence[DatabasePart], suite: Intent) -> dict[str, Any]:
    """The fields of a cell's result that its databases give."""
    facts: dict[str, Any] = {"trials": {}}
    for part in parts:
        facts["trials"].update(part.sections)
        facts.update(part.trial_data)
    if parts:
        facts["before"] = census_of({part.database: part.before for part in parts})
    if afters := {part.database: part.after for part in parts if part.after}:
        facts["after"] = census_of(afters)
    if covered := [part.coverage for part in parts if part.coverage]:
        facts["coverage"] = Coverage(
            changed=sum(each.changed for each in covered),
            with_rows=sum(each.with_rows for each in covered),
            generated=sum(each.generated for each in covered),
        )
        facts["ledgers"] = tuple(qualified(name, part.database) for part in parts for name in part.ledgers)
        facts["retyped"] = tuple(qualified(name, part.database) for part in parts for name in part.retyped)
        facts["idle"] = _idle_in_all(parts, suite)
    if compared := [part.differences_before for part in parts if part.differences_before is not None]:
        facts.update(compared_with_fresh=True, differences_before=sum(compared))
    return facts


def _idle_in_all(parts: Sequence[DatabasePart], suite: Intent) -> dict[str, str]:
    """A claim for several databases need come true in only one."""
    idle = {}
    for name, declaration, _, _ in claims_of(suite):
        whys = [part.idle.get(name) for part in parts if declaration.is_for(part.database)]
        if not whys:
            idle[name] = "names no database of the store."
        elif all(whys):
            idle[name] = str(whys[0])
    return idle

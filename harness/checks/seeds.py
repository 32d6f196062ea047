"""The seeds check."""

from harness.checks.evidence import Check, Evidence
from harness.results import Finding


class SeedsCheck(Check):
    name = "seeds"

    def run(self, evidence: Evidence, options: object) -> list[Finding]:
        return []

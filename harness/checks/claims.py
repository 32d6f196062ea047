"""The claims check."""

from harness.checks.evidence import Check, Evidence
from harness.results import Finding


class ClaimsCheck(Check):
    name = "claims"

    def run(self, evidence: Evidence, options: object) -> list[Finding]:
        return []

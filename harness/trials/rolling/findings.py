"""The codes of the trial, and what each of its two parts comes to."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.codes import Codes
from harness.results import Finding, StepResult

CODES = Codes(
    "rolling",
    errors=["read", "insert", "update", "delete", "upsert", "old-failed"],
    warnings=["prepared", "moved", "unique-renamed", "old-refused", "old-unusable", "untried"],
    advice=["view-upsert"],
)


@dataclass(frozen=True)
class PartialReport:
    summary: str
    findings: Sequence[Finding] = ()
    steps: Sequence[StepResult] = ()

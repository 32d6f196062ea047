"""The old release must go on working against the upgraded store."""

from typing import Annotated, Protocol

from harness.extensions import Flag
from harness.generate import Rule
from harness.results import Section
from harness.run.context import CellContext, Trial, TrialReport
from harness.suite.model import Subject
from harness.trials.rolling import derived, old_command
from harness.trials.rolling.findings import CODES
from harness.validation import Model


class RollingOptions(Model):
    rolling: Annotated[bool, Flag("Try the old schema's reads and writes on the upgraded store.")] = False
    generate: list[Rule] = []


class _Suite(Protocol):
    rolling: bool
    generate: list[Rule]
    subject: Subject


class RollingTrial(Trial):
    name, codes, order, covers = "rolling", CODES, 35, "the old release"
    Options = RollingOptions

    def is_asked_for(self, options: _Suite) -> bool:
        return options.rolling or bool(options.subject.old)

    def run(self, context: CellContext, options: _Suite) -> TrialReport:
        parts = []
        if options.rolling:
            parts.append(derived.try_statements(context, options.generate))
        if options.subject.old:
            parts.append(old_command.try_command(context))
        return TrialReport(
            [found for part in parts for found in part.findings],
            [step for part in parts for step in part.steps],
            Section("Old release", "; ".join(part.summary for part in parts)),
        )

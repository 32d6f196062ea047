"""The locks trial."""

from harness.run.context import CellContext, Trial, TrialReport


class LocksTrial(Trial):
    name = "locks"

    def run(self, context: CellContext, options: object) -> TrialReport:
        return TrialReport()

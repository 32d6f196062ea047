"""The use trial."""

from harness.run.context import CellContext, Trial, TrialReport


class UseTrial(Trial):
    name = "use"

    def run(self, context: CellContext, options: object) -> TrialReport:
        return TrialReport()

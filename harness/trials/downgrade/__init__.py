"""The downgrade trial."""

from harness.run.context import CellContext, Trial, TrialReport


class DowngradeTrial(Trial):
    name, order = "downgrade", 36

    def is_asked_for(self, options: object) -> bool:
        return False

    def run(self, context: CellContext, options: object) -> TrialReport:
        raise NotImplementedError

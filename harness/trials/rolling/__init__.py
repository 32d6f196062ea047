"""The rolling trial."""

from harness.run.context import CellContext, Trial, TrialReport


class RollingTrial(Trial):
    name, order = "rolling", 35

    def is_asked_for(self, options: object) -> bool:
        return False

    def run(self, context: CellContext, options: object) -> TrialReport:
        raise NotImplementedError

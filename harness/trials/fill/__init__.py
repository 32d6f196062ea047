"""The fill trial."""

from harness.run.context import CellContext, Trial, TrialReport


class FillTrial(Trial):
    name, order = "fill", 80

    def is_asked_for(self, options: object) -> bool:
        return False

    def run(self, context: CellContext, options: object) -> TrialReport:
        raise NotImplementedError

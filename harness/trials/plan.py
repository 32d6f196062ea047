"""Ask the subject what it still has to do. The count is shown, and decides nothing."""

from collections import Counter
from dataclasses import fields

from harness.codes import Codes
from harness.results import Drift
from harness.run.attempt import Attempt
from harness.run.context import CellContext, Trial, TrialReport

CODES = Codes("upgrade", errors=["plan-failed"])


class PlanTrial(Trial):
    name, codes, order = "plan", CODES, 90  # last, for it runs on the upgraded store itself
    runs_once = True

    def run(self, context: CellContext, options: object) -> TrialReport:
        if not context.step_names("plan"):
            return TrialReport()
        plan = context.run("plan", context.upgraded)
        try:
            return TrialReport(steps=plan.steps, data=_counted(plan))
        except ValueError as error:
            found = CODES.finding("plan-failed", None, f"the subject's plan cannot be read: {error}")
            return TrialReport([found], plan.steps)


def _counted(plan: Attempt) -> Drift:
    if not plan.succeeded:
        raise ValueError(f"{plan.problem}{plan.explanation}")
    categories = [field.name for field in fields(Drift)]
    counted = Counter(str(change.get("category")) for change in plan.changes)
    for category in counted:
        if category not in categories:
            raise ValueError(f"the category {category!r} is not one of {', '.join(categories)}")
    return Drift(**counted)

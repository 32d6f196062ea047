"""Run the old release's own tests on a clone of each side, and report what fails only on the upgraded one."""

import re

from harness.engines.databases import Databases
from harness.engines.tap.observer import Observer
from harness.engines.tap.statements import beginning, shape
from harness.run.attempt import Attempt
from harness.run.context import CellContext
from harness.trials.rolling.findings import CODES, PartialReport

_LISTED = 10  # statements
_KEPT = 1000
_VALUE = re.compile(r"""(?<=entry )'.*'(?= for)|(?<=value: )'.*'|(?<=: )".*"$""", re.S)


class _Refusals(Observer):
    """Statements are told apart by their shapes, since tests seldom send the same values twice."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self.errors: dict[str, str] = {}

    def refused(self, text: str, error: str) -> None:
        is_aftermath = error.startswith("current transaction is aborted")
        if len(self.errors) < _KEPT and not is_aftermath:
            self.errors.setdefault(shape(beginning(text), self._dialect), _VALUE.sub("?", error))


def try_command(context: CellContext) -> PartialReport:
    before, refused_before = _run(context, context.old)
    after, refused_after = _run(context, context.upgraded)
    refused = _listed({text: error for text, error in refused_after.items() if text not in refused_before})
    steps = [*before.labelled("before"), *after.labelled("after")]
    if not after.succeeded and (before.succeeded or len(after.steps) < len(before.steps)):
        message = f"the old release works on the old store, but on the upgraded one {after.problem}{after.explanation}"
        found = CODES.finding("old-failed", None, message + refused, cause=after.steps[-1].name)
        return PartialReport("its command fails only on the upgraded store", [found], steps)
    findings = []
    if refused:
        ending = "ends well all the same" if after.succeeded else "fails on both stores"
        message = f"the upgraded store refuses more of the old release's statements. Its command {ending}{refused}"
        findings.append(CODES.finding("old-refused", None, message, severity=None if after.succeeded else "error"))
    if after.succeeded:
        return PartialReport("its command works on the upgraded store", findings, steps)
    message = (
        "the old release's command fails on the old store too, so it cannot show that the upgraded one works. "
        f"There, {before.problem}{before.explanation}"
    )
    findings.append(CODES.finding("old-unusable", None, message))
    return PartialReport("its command fails on both stores", findings, steps)


def _run(context: CellContext, side: Databases) -> tuple[Attempt, dict[str, str]]:
    refusals = _Refusals(context.engine.dialect)
    with context.clone(side) as copy:
        return context.run("old", copy, [refusals]), refusals.errors


def _listed(errors: dict[str, str]) -> str:
    lines = [f"Refused only after the upgrade: {statement} ({error})" for statement, error in errors.items()]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"So were {len(lines) - _LISTED} more."]
    return "".join(f"\n{line}" for line in lines)

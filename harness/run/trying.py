"""Run the trials of a cell, for each of its databases."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from harness import extensions
from harness.engines.databases import MAIN
from harness.run.context import CellContext, FirstRun, Trial
from harness.run.draft import Draft
from harness.run.steps import Steps
from harness.run.templates import Template
from harness.run.workers import Workers
from harness.schema import Catalog
from harness.schema.references import bare_name
from harness.suite.model import Suite
from harness.suite.releases import after_release

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Journey:
    """The states of a cell's store."""

    old: Template
    before_last: Template  # as the release before the last left it. With no `via`, that is `old`
    upgraded: Template
    reached: str | None  # the release of `before_last`, where `via` names it


@dataclass
class TrialRunner:
    draft: Draft
    suite: Suite
    steps: Steps
    workers: Workers
    journey: Journey
    served: bool | None

    def run(self) -> None:
        journey = self.journey
        catalogs = [*journey.old.catalogs.values(), *journey.upgraded.catalogs.values()]
        self.steps.routines = {name for catalog in catalogs for name in _routine_names(catalog)}
        trials: list[Trial] = extensions.installed(extensions.TRIALS)
        with ExitStack() as stack:
            of_whole = self._contexts(journey.old, None, stack)
            of_last = of_whole
            if journey.before_last is not journey.old:
                of_last = self._contexts(journey.before_last, journey.reached, stack)
            for trial in trials:
                if trial.is_asked_for(self.suite):
                    self._try(trial, of_whole if trial.spans_all_releases else of_last)

    def _try(self, trial: Trial, contexts: dict[str, CellContext]) -> None:
        for database, context in contexts.items():
            is_in_play = database in self.suite.databases or context.first_run.changed
            if database == MAIN or (is_in_play and not trial.runs_once):
                logger.info("Starting the trial %s in %s.", trial.name, self.draft.cell.id)
                self.draft.add(trial.name, trial.run(context, self.suite), database)

    def _contexts(self, old: Template, reached: str | None, stack: ExitStack) -> dict[str, CellContext]:
        draft, contexts = self.draft, dict[str, CellContext]()
        for name, part in draft.parts.items():
            first_run = FirstRun(
                draft.outcome == "refused", self.served, part.changed, (*draft.findings, *part.findings)
            )
            intent = after_release(part.intent, reached) if reached else part.intent
            templates = old.focused_on(name), self.journey.upgraded.focused_on(name)
            context = CellContext(
                draft.cell, intent, first_run, self.suite, self.steps, self.workers, *templates, contexts
            )
            contexts[name] = stack.enter_context(closing(context))
        return contexts


def _routine_names(catalog: Catalog) -> Iterator[str]:
    for routine in catalog.of_kind("routine"):
        yield bare_name(routine.name).strip('"')

"""A run that judges a branch. It holds against the branch only what the branch did."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import extensions
from harness.checking.base_store import BaseStore, Learnt
from harness.checking.copy import MIGRATIONS
from harness.checking.options import CHECK_OPTIONS
from harness.checking.side import Side
from harness.codes import UPGRADE
from harness.engines import get_engine
from harness.engines.databases import MAIN
from harness.options import as_flags
from harness.report.comment import MODELS_COMPARED
from harness.report.text import without_passwords
from harness.results import SEVERITIES, Cell, CellResult, Finding, Section, verdict_of
from harness.run.cell import CellRun
from harness.run.runner import Run
from harness.run.several import told_where
from harness.run.templates import Template
from harness.suite.intent import Intent
from harness.suite.loading import BASE_STORE
from harness.suite.model import Subject

NO_CHANGE = "the branch changes nothing in the database"

_MADE_UP = (
    "The store's rows are generated, and are among the reports, in base-store. If the application never writes such "
    "rows, say so with [[generate]] in the suite"
)
_NUMBERED = re.compile(r"[VR]?\d|[0-9a-f]{8}")
_NOT_SHIPPED = re.compile(r"tests?|spec|__tests__|fixtures|examples?|docs?")


class CheckRun(Run):
    def __init__(
        self, store: BaseStore, models: Subject | None, added: Sequence[Path], *arguments: Any, **keywords: Any
    ) -> None:
        """`added` are the files that the branch adds to the project."""
        super().__init__(*arguments, **keywords)
        self._store, self._models, self._added = store, models, added

    def flags_for(self, cell: Cell, prefix: str = "--", *, narrowed: bool = True) -> str:
        setup = self._store.setup
        options = {**setup.options, **self.settled, "shard": None, "base": self._store.base.commit[:12]}
        options |= {"engines": [cell.engine], "tool": setup.tool}
        if len(self.matrix.suite.postures) > 1:
            options["postures"] = [cell.posture]
        if len(self.matrix.stores) > 1 and "stores" not in options:
            options["stores"] = [cell.store]
        return without_passwords(as_flags([*CHECK_OPTIONS, *extensions.all_options()], options, prefix))

    def _result_of(self, run: CellRun) -> CellResult:
        result = run.result
        if not result.is_judged:
            return result
        result = replace(result, findings=tuple(map(self._as_advice, result.findings)))
        if result.store == BASE_STORE:
            result = self._of_the_base(run, result)
        findings = sorted(result.findings, key=lambda found: SEVERITIES.index(found.severity))
        return replace(result, findings=tuple(findings), verdict=verdict_of(findings))

    def _as_advice(self, found: Finding) -> Finding:
        if found.code.partition(".")[0] in self._store.setup.advisory and found.severity in ("error", "warning"):
            return self.matrix.suite.weigh(replace(found, severity="advice", cosmetic=False))
        return found

    def _of_the_base(self, run: CellRun, result: CellResult) -> CellResult:
        learnt = self._store.learnt[get_engine(result.engine).dump_kind]
        result, models = self._with_models(run, result, learnt)
        findings = list(map(self._explained, result.findings))
        if result.outcome in ("upgraded", "refused"):  # otherwise there is nothing to waive
            findings = list(self._with_standing_reasons(findings, result, learnt))
        section = self._section(findings, learnt, models)
        return replace(result, findings=tuple(findings), trials={"check": section, **result.trials})

    def _with_standing_reasons(self, findings: Iterable[Finding], cell: Cell, learnt: Learnt) -> Iterator[Finding]:
        standing = Intent.model_construct(accept=self._store.setup.keys.accept).of(cell)
        old_drift = _identities(learnt.drift)
        for found in findings:
            reason = "The base has this too." if _identity(found) in old_drift else standing.reason_for(found)
            yield replace(found, accepted=found.accepted or reason)

    def _explained(self, found: Finding) -> Finding:
        if found.code == "upgrade.no-change":
            return self._no_change(found)
        if found.code == "upgrade.failed" and not found.generated:
            return replace(found, message=f"{found.message}\n{_MADE_UP}")
        return found

    def _with_models(self, run: CellRun, result: CellResult, learnt: Learnt) -> tuple[CellResult, str]:
        """Also says whether they were compared."""
        if self._models is None:
            return result, "no models were compared"
        if learnt.no_models:
            return result, f"the models were not compared, as {learnt.no_models}"
        fresh = run.templates.fresh()
        if not isinstance(fresh, Template):
            return result, "the models were not compared, as a fresh install failed"
        side = Side(self.matrix.suite, self.matrix.folder, self.pool.folder.path, run.steps.host, run.cell)
        unmigrated, attempt = side.unmigrated(self._models, fresh.databases)
        found = [
            told_where(replace(each, message=f"{each.message}. No migration makes this change")) for each in unmigrated
        ]
        if not attempt.succeeded:
            message = f"bringing a fresh install to the models, {attempt.problem}{attempt.explanation}"
            found.append(UPGRADE.finding("fresh-failed", None, message, cause=attempt.problem))
        said, intent = _identities(result.findings), self.matrix.suite.of(run.cell)
        weighed = [self.matrix.suite.weigh(each) for each in found if _identity(each) not in said]
        result = replace(
            result,
            findings=(*result.findings, *(replace(each, accepted=intent.reason_for(each)) for each in weighed)),
            steps=(*result.steps, *attempt.labelled("models")),
            seconds=replace(result.seconds, subject=round(result.seconds.subject + attempt.seconds, 3)),
        )
        return attempt.secrets.hide_in_result(result), MODELS_COMPARED

    def _no_change(self, found: Finding) -> Finding:
        """A new migration that left no trace did not run, and a pass would say nothing of it."""
        if unseen := next(_migrations_among(self._added), None):
            message = (
                f"the branch adds {unseen}, yet the upgrade changed nothing. Either the tool does not see that file, "
                "or the base's copy ran the branch's code: then set `prepare` in [check]"
            )
            return replace(found, severity="error", cosmetic=False, message=message)
        return replace(found, severity="note", cosmetic=False, message=NO_CHANGE)

    def _section(self, findings: Sequence[Finding], learnt: Learnt, models: str) -> Section:
        store, project = self._store, self._store.setup.project
        is_idle = any(found.message == NO_CHANGE for found in findings)
        is_quiet = is_idle and not any(found.fails for found in findings)
        parts = [f"{NO_CHANGE} since {store.base}" if is_quiet else f"against {store.base}", models]
        if learnt.unfilled:
            parts.append(f"no rows could be made for {', '.join(learnt.unfilled)}")
        data = {
            "base": store.base.commit,
            "how": store.base.how,
            "tool": project.tool.name if project and not store.setup.has_own_commands else None,
            "changes_nothing": is_quiet,
            "advisory": store.setup.advisory,
            "models": models,
            "unfilled": learnt.unfilled,
            "base_seconds": round(learnt.seconds, 3),
        }
        return Section("Branch", "; ".join(parts), data=data)


def _identity(found: Finding) -> tuple[object, ...]:
    return found.code, found.database or MAIN, found.table, found.object, found.fingerprint


def _identities(findings: Iterable[Finding]) -> set[tuple[object, ...]]:
    return set(map(_identity, findings))


def _migrations_among(files: Iterable[Path]) -> Iterator[Path]:
    for file in files:
        is_shipped = not any(map(_NOT_SHIPPED.fullmatch, file.parts))
        # Some tools give each migration a numbered folder.
        for each in (file, file.parent):
            if is_shipped and MIGRATIONS.search(each.parent.name) and _NUMBERED.match(each.name):
                yield file

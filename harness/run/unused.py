"""Find the acceptances and declarations that did nothing in any of the cells that they are for."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from harness.checks import false_alarms
from harness.checks.claims import claims_of
from harness.codes import SUITE
from harness.results import CellResult, Finding, Unmatched
from harness.suite.declarations import Acceptance, Declaration, Excuse
from harness.suite.intent import Intent
from harness.suite.loading import Matrix

Stale = Callable[[Sequence[CellResult]], list[Finding]]  # from the judged cells that a declaration is for


def unused(matrix: Matrix, results: Sequence[CellResult]) -> Iterator[Unmatched]:
    """Each is final once it awaits no cell. Until then, only a shard reports it, for the merge."""
    judged = [result for result in results if result.is_judged and result.coverage]
    judged_ids = {result.id for result in judged}
    for declaration, find in _tests(matrix.own_declarations):
        scope = [cell.id for cell in matrix.all_cells if declaration.cells.include(cell)]
        awaits = tuple(each for each in scope if each not in judged_ids)
        if declaration.optional or not scope or (awaits and not matrix.shard):
            continue
        if findings := find([result for result in judged if declaration.cells.include(result)]):
            yield Unmatched(tuple(map(matrix.suite.weigh, findings)), awaits)


def _tests(suite: Intent) -> Iterator[tuple[Declaration, Stale]]:
    for number, acceptance in enumerate(suite.accept, 1):
        yield acceptance, partial(_stale_acceptance, suite, acceptance, Intent.label("accept", number))
    for field in ("alter", "backfill", "insert"):
        for number, excuse in enumerate(getattr(suite, field), 1):
            yield excuse, partial(_idle_excuse, excuse, Intent.label(field, number))
    for name, declaration, table, column in claims_of(suite):
        yield declaration, partial(_idle_claim, name, table, column)


def _stale_acceptance(suite: Intent, acceptance: Acceptance, label: str, cells: Sequence[CellResult]) -> list[Finding]:
    seen = {found for cell in cells for found in cell.findings if found.code == acceptance.code}
    # Its `says` may have matched words that were then redacted.
    if any(found.accepted == acceptance.reason and "***" in found.message for found in seen):
        return []
    message = f"{label}, for {acceptance.code}, matches no finding. Remove it."
    findings = []
    for table in acceptance.patterns:
        if any(acceptance.accepts(found, table) for found in seen):
            continue
        is_mended = false_alarms.may_have_been_one(acceptance.code, table, suite, cells)
        name = "idle-declaration" if is_mended else "stale-acceptance"
        findings.append(SUITE.finding(name, table, message, cause=acceptance.code))
    return findings


def _idle_excuse(excuse: Excuse, label: str, cells: Sequence[CellResult]) -> list[Finding]:
    seen = {found for cell in cells for found in cell.findings if found.accepted}
    met = [claim for claim in excuse.claims() if any(excuse.excuses(found, *claim) for found in seen)]
    findings = []
    for table, object in excuse.claims():
        # Of several tables, each need not have every one of several objects.
        if table not in dict(met) or object not in [name for _, name in met]:
            about = f"{table}.{object}" if object else table
            findings.append(_idle(f"{label}, for {about},", "excuses nothing.", table, object))
    return findings


def _idle_claim(name: str, table: str, column: str | None, cells: Sequence[CellResult]) -> list[Finding]:
    if not all(name in cell.idle for cell in cells):
        return []
    # That it names nothing in one store says less than what became of it in another.
    why = min((cell.idle[name] for cell in cells), key=lambda why: (why.startswith("names"), why), default="")
    return [_idle(name, why, table, column)]


def _idle(name: str, why: str, table: str, object: str | None) -> Finding:
    message = f"{name} {why} Mend it, or remove it."
    return SUITE.finding("idle-declaration", table or None, message, object=object, cause=name.partition("[")[0])

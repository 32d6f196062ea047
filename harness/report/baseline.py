"""Compare a run with an earlier one, cell by cell."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from harness.engines.databases import MAIN
from harness.errors import InputError
from harness.report import first_release
from harness.results import CellResult, Change, Comparison, Finding, Measurement, status_of

_VERDICTS = ("pass", "fail", "unavailable", "error")  # from the best: a cell that was not judged shows least
_OUTCOMES = ("upgraded", "refused", "failed", "not-run")


class _Shift(NamedTuple):
    is_worse: bool
    what: str


def compare(run: Measurement, baseline: Measurement) -> Measurement:
    """The run with its comparison. Its status no longer counts the failures that the baseline had too."""
    now = {cell.id: cell for cell in run.cells}
    then = {cell.id: cell for cell in baseline.cells}
    if now and not now.keys() & then.keys():
        raise InputError("The run and the baseline have no cell in common. Give a baseline of the same suite.")
    # A code that the baseline's release lacked says nothing of whether things got worse.
    unknown = set(run.codes) - set(baseline.codes or first_release.CODES)
    comparer = _Comparer(_identity, lambda found: found.rows or 0, _has_other_marks, unknown)
    if not (run.codes and baseline.codes):
        comparer = _Comparer(first_release.identity, first_release.rows_in, first_release.has_other_rows, unknown)
    shifts = {"": list(comparer.findings(run.findings, baseline.findings))}
    for name, cell in now.items():
        shifts[name] = list(comparer.cell(cell, then.get(name)))
    comparison = Comparison(
        cells=len(now.keys() & then.keys()),
        worse=tuple(Change(name, shift.what) for name in shifts for shift in shifts[name] if shift.is_worse),
        better=tuple(Change(name, shift.what) for name in shifts for shift in shifts[name] if not shift.is_worse),
        added=tuple(name for name in now if name not in then),
        gone=tuple(name for name in then if name not in now),
    )
    status = status_of(run, failures_count=False)
    return replace(run, comparison=comparison, exit_status=1 if comparison.worse and status != 2 else status)


def _identity(found: Finding) -> Hashable:
    """A strict run reports a warning as an error, and it is still the same finding."""
    database = None if found.database == MAIN else found.database
    return found.cosmetic, found.code, database, found.table, found.object, found.fingerprint


def _has_other_marks(now: Finding, then: Finding) -> bool:
    if not (now.marks and then.marks):
        return False
    (total, *sample), (earlier_total, *earlier) = now.marks, then.marks
    if now.rows == then.rows:
        return total != earlier_total
    is_whole = len(earlier) == then.rows
    return any(mark not in earlier and (is_whole or mark < earlier[-1]) for mark in sample)


@dataclass(frozen=True)
class _Comparer:
    identity: Callable[[Finding], Hashable]
    rows_in: Callable[[Finding], int]
    has_other_rows: Callable[[Finding, Finding], bool]
    unknown_codes: set[str]

    def cell(self, now: CellResult, then: CellResult | None) -> Iterator[_Shift]:
        if then is None or not then.is_judged:  # with nothing to go by, all that is wrong with the cell is new
            if now.is_judged:
                yield from replace(self, unknown_codes=set()).findings(now.findings, ())
            return
        for shift in self._changes(now, then):
            if shift.is_worse or _tried_as_much(now, then):  # a fault is not gone because nobody looked for it
                yield shift

    def findings(self, now: Iterable[Finding], then: Iterable[Finding]) -> Iterator[_Shift]:
        new, old = self._grouped(now), self._grouped(then)
        for identity in {**new, **old}:
            present, past = new.get(identity, []), old.get(identity, [])
            rows, before = sum(map(self.rows_in, present)), sum(map(self.rows_in, past))
            if len(present) > len(past):
                yield _Shift(True, f"new: {_told(present[-1])}")
            elif len(present) < len(past):
                yield _Shift(False, f"gone: {_told(past[-1])}")
            elif rows <= before and any(map(self.has_other_rows, present, past)):
                yield _Shift(True, f"other rows or values: {_told(present[0])}")
            elif rows != before:
                yield _Shift(rows > before, f"rows were {before:,}, are {rows:,}: {_told(present[0])}")

    def _changes(self, now: CellResult, then: CellResult) -> Iterator[_Shift]:
        found = list(self.findings(now.findings, then.findings)) if now.is_judged else []
        for name, order in {"verdict": _VERDICTS, "outcome": _OUTCOMES}.items():
            new, old = getattr(now, name), getattr(then, name)
            is_only_stricter = new == "fail" and not any(shift.is_worse for shift in found)
            if new != old and not is_only_stricter:
                yield _Shift(order.index(new) > order.index(old), f"{name} was {old}, is {new}")
        if not now.is_judged:
            return
        yield from found
        earlier, known = _counts(then), tuple(each for each in now.findings if each.code not in self.unknown_codes)
        for name, count in _counts(replace(now, findings=known)).items():
            before = earlier.get(name)
            if count is not None and before is not None and count != before:
                yield _Shift(count > before, f"{name} was {before}, is {count}")

    def _grouped(self, findings: Iterable[Finding]) -> dict[Hashable, list[Finding]]:
        grouped = defaultdict(list)
        for found in findings:
            if found.needs_attention and found.severity != "advice" and found.code not in self.unknown_codes:
                grouped[self.identity(found)].append(found)
        return grouped


def _tried_as_much(now: CellResult, then: CellResult) -> bool:
    for name, earlier in then.trials.items():
        section = now.trials.get(name)
        if section is None:
            return False
        if section.is_sample and not {row.name for row in section.rows} >= {row.name for row in earlier.rows}:
            return False
    return True


def _counts(cell: CellResult) -> dict[str, int | None]:
    """Those of which fewer is better."""
    counts = {
        "nullable columns": getattr(cell.after, "nullable_tenant_columns", None),
        "NULL rows": getattr(cell.after, "null_rows", None),
        "COALESCE uniques": getattr(cell.after, "coalesce_uniques", None),
        "judge's drift": cell.differences_after,
        "safe drift": getattr(cell.drift, "safe", None),
        "drift that needs confirming": getattr(cell.drift, "needs_confirm", None),
        "destructive drift": getattr(cell.drift, "destructive", None),
    }
    for section in cell.trials.values():
        counts.update(section.counts)
    return counts


def _told(found: Finding) -> str:
    place = f"{found.code} {found.table}" if found.table else found.code
    return f"{found.severity} {place}: {found.message.splitlines()[0] if found.message else ''}"

"""Compare a run with an earlier one, cell by cell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from harness.errors import InputError
from harness.results import CellResult, Change, Comparison, Finding, Measurement, status_of

_NUMBER = re.compile(r"\b\d+(?:,\d{3})*\b")
_ROWS = re.compile(r"\b(\d{1,18}(?:,\d{3}){0,6}) rows?\b")
_PLURAL = re.compile(r"# (\w+?)s\b")
_VERDICTS = ("pass", "fail", "unavailable", "error")  # from the best: a cell that was not judged shows least
_OUTCOMES = ("upgraded", "refused", "failed", "not-run")

_Step = tuple[bool, str]  # whether it is for the worse, and what changed


def compare(run: Measurement, baseline: Measurement) -> Measurement:
    """The run with its comparison. Its status no longer counts the failures that the baseline had too."""
    now, then = ({cell.id: cell for cell in each.cells} for each in (run, baseline))
    if now and not now.keys() & then.keys():
        raise InputError("The run and the baseline have no cell in common. Give a baseline of the same suite.")
    steps = [("", step) for step in _findings(run.findings, baseline.findings)]
    for name, cell in now.items():
        # With nothing to go by, all that is wrong with a cell is new.
        earlier = then[name] if name in then and then[name].is_judged else None
        if earlier:  # a fault is not gone because this run did not look for it
            steps += [(name, step) for step in _changes(cell, earlier) if step[0] or _tried_as_much(cell, earlier)]
        else:
            steps += [(name, step) for step in _unprecedented(cell)]
    comparison = Comparison(
        cells=len(now.keys() & then.keys()),
        worse=tuple(Change(name, what) for name, (is_worse, what) in steps if is_worse),
        better=tuple(Change(name, what) for name, (is_worse, what) in steps if not is_worse),
        added=tuple(name for name in now if name not in then),
        gone=tuple(name for name in then if name not in now),
    )
    status = status_of(run, failures_count=False)
    return replace(run, comparison=comparison, exit_status=1 if comparison.worse and status != 2 else status)


def _unprecedented(cell: CellResult) -> Iterator[_Step]:
    return _findings(cell.findings if cell.is_judged else (), ())


def _tried_as_much(now: CellResult, then: CellResult) -> bool:
    if (then.race and not now.race) or (then.crash and not now.crash):
        return False
    if not (now.crash and then.crash) or len(now.crash.tried) == now.crash.points:
        return True
    return {point.number for point in now.crash.tried} >= {point.number for point in then.crash.tried}


def _changes(now: CellResult, then: CellResult) -> Iterator[_Step]:
    for name, order in {"verdict": _VERDICTS, "outcome": _OUTCOMES}.items():
        new, old = getattr(now, name), getattr(then, name)
        if new != old:
            yield order.index(new) > order.index(old), f"{name} was {old}, is {new}"
    if not now.is_judged:
        return
    yield from _findings(now.findings, then.findings)
    earlier = _counts(then)
    for name, count in _counts(now).items():
        if count is not None and (before := earlier[name]) is not None and count != before:
            yield count > before, f"{name} was {before}, is {count}"


def _counts(cell: CellResult) -> dict[str, int | None]:
    """Those of which fewer is better."""
    is_swept = cell.crash and cell.crash.method != "timed" and len(cell.crash.tried) == cell.crash.points
    failing = sum(p.outcome in ("retry-failed", "ended-elsewhere") for p in cell.crash.tried) if cell.crash else 0
    return {
        "nullable columns": getattr(cell.after, "nullable_tenant_columns", None),
        "NULL rows": getattr(cell.after, "null_rows", None),
        "COALESCE uniques": getattr(cell.after, "coalesce_uniques", None),
        "judge's drift": cell.differences_after,
        "safe drift": getattr(cell.drift, "safe", None),
        "drift that needs confirming": getattr(cell.drift, "needs_confirm", None),
        "destructive drift": getattr(cell.drift, "destructive", None),
        "failing kill points": failing if is_swept else None,
    }


def _findings(now: Iterable[Finding], then: Iterable[Finding]) -> Iterator[_Step]:
    new, old = _by_cause(now), _by_cause(then)
    for cause in {**new, **old}:
        present, past = new.get(cause, []), old.get(cause, [])
        if len(present) != len(past):
            is_worse = len(present) > len(past)
            yield is_worse, f"new: {_told(present[-1])}" if is_worse else f"gone: {_told(past[-1])}"
        elif (rows := _rows(present)) != (before := _rows(past)):
            yield rows > before, f"rows were {before:,}, are {rows:,}: {_told(present[0])}"


def _by_cause(findings: Iterable[Finding]) -> dict[tuple[object, ...], list[Finding]]:
    """A message's start names the column or index. Its numbers, and the values that follow, vary between runs."""
    grouped: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for found in findings:
        if found.needs_attention:
            start = _PLURAL.sub(r"# \1", _NUMBER.sub("#", _start(found)))
            # A schema's difference quotes no row, and another type or default is another finding.
            about = found.message if found.code.startswith(("drift.", "schema.")) else start
            grouped[found.severity, found.code, found.table, about].append(found)
    return grouped


def _start(found: Finding) -> str:
    return found.message.partition("\n")[0].partition(": ")[0]


def _rows(findings: Iterable[Finding]) -> int:
    return sum(int(count.replace(",", "")) for found in findings for count in _ROWS.findall(_start(found)))


def _told(found: Finding) -> str:
    first_line = found.message.partition("\n")[0]
    return f"{found.severity} {found.code}{f' {found.table}' if found.table else ''}: {first_line}"

"""The sentences that every format shares: what ran, what did not, and what the trials saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from harness.results import AXES, Cell, CellResult, Comparison, Finding, Measurement, TimedStatement
from harness.wording import counted, some_of

_MOST_NAMES = 12


def verdict(measurement: Measurement) -> str:
    """The exit status, in words."""
    return {0: "pass", 1: "fail"}.get(measurement.exit_status, "no verdict")


def grounds(measurement: Measurement) -> str:
    """What follows the verdict. Against a baseline, a run can pass with cells that fail, and fail with none."""
    if measurement.comparison:
        return f"{totals(measurement)}; {len(measurement.comparison.worse) or 'nothing'} worse than the baseline"
    return totals(measurement)


def totals(measurement: Measurement) -> str:
    verdicts = Counter(cell.verdict for cell in measurement.cells)
    parts = [counted(len(measurement.cells), "cell")]
    if verdicts:
        parts[0] += ": " + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    if measurement.missing:
        parts.append(f"{len(measurement.missing)} missing")
    if measurement.doubled:
        parts.append(f"{len(measurement.doubled)} doubled")
    if errors := sum(found.fails for found in measurement.findings):
        parts.append(f"{counted(errors, 'error')} in the suite")
    if measurement.incomplete:
        parts.append("the run is incomplete")
    findings = [*measurement.findings, *(found for cell in measurement.cells for found in cell.findings)]
    if warnings := sum(found.fails_if_strict for found in findings):
        parts.append(f"--strict would fail on {counted(warnings, 'warning')}")
    return "; ".join(parts)


def notes(measurement: Measurement) -> Iterator[str]:
    """What fails no run, and still bears on how far a pass can be trusted."""
    if measurement.cells:
        yield recorded(measurement)
    yield from tolerated(measurement)


def recorded(measurement: Measurement) -> str:
    count = sum(cell.source == "recorded" for cell in measurement.cells)
    return f"{count:,} of {counted(len(measurement.cells), 'cell')} started from a store that a real release wrote."


def tolerated(measurement: Measurement) -> Iterator[str]:
    cells = measurement.cells
    findings = [found for cell in cells for found in cell.findings]
    lists = {
        "Not compared, because they record which migrations have run": [
            name for cell in cells for name in cell.ledgers
        ],
        "Gained rows": [found.table or "" for found in findings if found.code == "rows.added"],
        "Had NULLs filled": [
            f"{found.table}.{found.object}" for found in findings if found.code == "rows.filled" and found.object
        ],
        "Declared or accepted": [found.code for found in findings if found.accepted],
    }
    for title, names in lists.items():
        if names:
            yield f"{title}: {some_of(list(dict.fromkeys(names)), _MOST_NAMES)}."


def untested(findings: Iterable[Finding]) -> list[str]:
    """The tables that changed, and that no rows tested."""
    empty = [found for found in findings if found.code == "coverage.untested"]
    return [found.table or "" for found in empty if not (found.accepted or found.generated)]


def engines(measurement: Measurement) -> str:
    ran = [cell for cell in measurement.cells if cell.engine_version]
    return ", ".join(dict.fromkeys(f"{cell.engine_name} {cell.engine_version}" for cell in ran))


def versions(measurement: Measurement) -> dict[str, str]:
    return {
        "subject": measurement.subject_version or "version not given",
        "engines": engines(measurement) or "none ran",
        "harness": f"upgrade-harness {measurement.harness_version}".strip(),
    }


def provenance(measurement: Measurement) -> str:
    return " ".join(f"{what.capitalize()}: {version}." for what, version in versions(measurement).items())


def sources(measurement: Measurement, store: str) -> str:
    """Such as "recorded on sqlite, postgres; ported on mysql"."""
    engines: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in measurement.cells:
        if cell.store == store:
            engines[cell.source][cell.engine_name] = None
    if len(engines) == 1:
        return next(iter(engines))
    return "; ".join(f"{source} on {', '.join(names)}" for source, names in engines.items())


def stores(measurement: Measurement) -> dict[str, str]:
    """How each was made."""
    return {cell.store: measurement.stores.get(cell.store, "") for cell in measurement.cells}


def not_run(measurement: Measurement, *, all_checks: bool = True) -> Iterator[str]:
    """All that a reader might take to have been tested, and was not.

    Without `all_checks`, a project that names no tenant column is taken to have no tenants.
    """
    cells, shard = measurement.cells, measurement.shard
    if measurement.missing:
        yield f"Incomplete. Missing: {_ids(measurement.missing)}."
    elif measurement.incomplete:
        yield "Incomplete: the run was cut short."
    if shard:
        others = sum(cell.shard != shard.index for cell in shard.plan)
        yield f"This is shard {shard.index} of {shard.count}. The others have {counted(others, 'cell')}."
    for engine, count in Counter(cell.engine for cell in cells if cell.verdict == "unavailable").items():
        yield f"{engine} was unavailable, so {counted(count, 'cell')} did not run."
    if errors := [cell for cell in cells if cell.verdict == "error"]:
        yield f"Could not be judged: {_ids(errors)}."
    yield from (f"{line}." for line in measurement.no_dump)
    yield from dict.fromkeys(notice for cell in cells for notice in cell.notices)
    if measurement.withheld:
        yield (
            f"Withheld from the subject, as they could lead to a real database: {', '.join(measurement.withheld)}. "
            'Give one a value in the subject\'s `env`, such as "{dsn}", or let it through with `inherit`.'
        )
    if measurement.left_out:
        yield f"Not selected: {counted(len(measurement.left_out), 'cell')} of the suite{_absent_axes(measurement)}."
    if checks := _checks_not_run(measurement, all_checks):
        yield f"Not checked: {'; '.join(checks)}."


def doubles(measurement: Measurement) -> str:
    if not measurement.doubled:
        return ""
    return f"Doubled: {_ids(measurement.doubled)}. Each is in more than one report, and its worst result is shown."


def _ids(cells: Iterable[Cell]) -> str:
    return ", ".join(cell.id for cell in cells)


def _absent_axes(measurement: Measurement) -> str:
    asked = [*measurement.cells, *measurement.missing, *(measurement.shard.plan if measurement.shard else ())]
    parts = []
    for axis in AXES:
        present = {getattr(cell, axis) for cell in asked}
        if names := [n for n in dict.fromkeys(getattr(c, axis) for c in measurement.left_out) if n not in present]:
            noun = f"{axis}s" if len(names) > 1 else axis
            parts.append(f"{noun} {', '.join(names)}")
    return f" ({'; '.join(parts)})" if parts else ""


def _checks_not_run(measurement: Measurement, all_checks: bool) -> list[str]:
    judged = [cell for cell in measurement.cells if cell.is_judged]
    lacking = {
        "drift from a fresh install": [cell for cell in judged if not cell.compared_with_fresh],
        "tenant owners": judged if all_checks and not measurement.tenant_column else [],
    }
    for name, covers in measurement.optional_trials.items():
        lacking[covers] = [cell for cell in judged if name not in cell.trials]

    def where(cells: Sequence[CellResult]) -> str:
        if len(cells) == len(judged):
            return ""
        if any(cell.outcome == "upgraded" for cell in cells):
            return f" in {counted(len(cells), 'cell')}"
        return f" in {counted(len(cells), 'cell')} that refused or failed"

    return [check + where(cells) for check, cells in lacking.items() if cells]


def trials(cell: CellResult) -> dict[str, str]:
    return {name: section.summary for name, section in cell.trials.items()}


def slowest(cells: Iterable[CellResult], most: int) -> list[tuple[TimedStatement, CellResult]]:
    """Each statement once, with the cell in which it took longest."""
    timed = [(each, cell) for cell in cells if cell.statements for each in cell.statements.slowest]
    worst = {each.text: (each, cell) for each, cell in sorted(timed, key=lambda pair: pair[0].seconds)}
    return sorted(worst.values(), key=lambda pair: -pair[0].seconds)[:most]


def slowest_of(cell: CellResult) -> list[str]:
    return [f"{each.seconds:.3f} s: {each.text}" for each, _ in slowest([cell], 3)]


def open_findings(cells: Sequence[CellResult], severity: str) -> dict[Finding, list[CellResult]]:
    """Those that nothing accepts, each with the cells that have it."""
    alike = defaultdict(list)
    for cell in cells:
        for found in dict.fromkeys(cell.findings):
            if found.severity == severity and not found.accepted:
                alike[found].append(cell)
    return dict(alike)


def witness_of(found: Finding) -> list[str]:
    """The lines that follow a finding which generated rows caused."""
    lines = ["These rows show it, as an overlay on the store:", *found.witness.splitlines()] if found.witness else []
    if found.rule:
        lines += ["If your application never writes such rows, add this to the suite's `generate` list:", found.rule]
    return lines


def against_baseline(comparison: Comparison) -> list[str]:
    worse = f"{len(comparison.worse)} worse" if comparison.worse else "nothing worse"
    lines = [f"Against the baseline, in {counted(comparison.cells, 'cell')}: {worse}, {len(comparison.better)} better."]
    if comparison.added:
        lines.append(f"Not in the baseline: {', '.join(comparison.added)}.")
    if comparison.gone:
        lines.append(f"Only in the baseline: {', '.join(comparison.gone)}.")
    return lines


def trial_names(measurement: Measurement) -> list[str]:
    """Of those that may have a part in the reports."""
    return list(dict.fromkeys([*measurement.optional_trials, *(name for c in measurement.cells for name in c.trials)]))

"""What a run prints: what went wrong and what to do about it, then what did not run, the table and the verdict."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.report import summary
from harness.report.layout import fitted, wrapped
from harness.report.table import table_that_applies
from harness.report.text import printable
from harness.report.to_paste import to_paste
from harness.results import AXES, GRAVEST_FIRST, Cell, CellResult, Census, Comparison, Finding, Measurement
from harness.wording import some_of

MOST_FINDINGS = 40  # a cell; the files have them all
_SLOW_SECONDS = 1.0  # with no statement as slow, only the files list them
_COLOURS = {"pass": "32", "fail": "1;31", "error": "1;35", "unavailable": "33", "no verdict": "1;35"}


def render(
    measurement: Measurement,
    command_for: Callable[[Cell], str] | None = None,
    folder: Path | None = None,
    *,
    colour: bool = False,
) -> str:
    """`command_for` gives the command that runs just one cell. A command stays on one line, to be copied."""

    def paint(verdict: str) -> str:
        code = _COLOURS.get(verdict.lower())
        return f"\x1b[{code}m{verdict}\x1b[0m" if colour and code else verdict

    cells = tuple(sorted(measurement.cells, key=lambda cell: GRAVEST_FIRST.index(cell.verdict)))
    headings, rows, legend = table_that_applies(replace(measurement, cells=cells))
    verdict = summary.verdict(measurement).upper()
    blocks = [
        *_accounts([cell for cell in cells if cell.verdict != "pass"], command_for, paint),
        "\n".join(map(describe, measurement.findings)),
        wrapped(summary.doubles(measurement)),
        _changes(measurement.comparison) if measurement.comparison else "",
        _lines_to_paste(cells),
        *_accounts([cell for cell in cells if cell.verdict == "pass"], command_for, paint),
        "\n".join(_trials(cells)),
        "\n".join(_statements(cells)),
        "\n".join(printable(f"Kept {cell.id}: {cell.kept}") for cell in cells if cell.kept),
        "\n".join(map(wrapped, _origins(measurement))),
        "\n".join([*map(wrapped, _notes(measurement)), *([printable(f"Reports: {folder}")] if folder else [])]),
        "\n".join([*map(wrapped, legend), fitted(rows, headings, _names(headings), paint)]) if rows else "",
        paint(verdict) + wrapped(f"{verdict}. {summary.grounds(measurement)}").removeprefix(verdict),
    ]
    return "\n\n".join(filter(None, blocks))


def _lines_to_paste(cells: Sequence[CellResult]) -> str:
    entries = list(to_paste(cells))
    if not entries:
        return ""
    lead = "If a change is intended, paste its lines into the suite file, usually upgrade-harness.toml."
    if any(entry.startswith("[[accept]]") for entry in entries):
        lead += "\nReplace each TODO with your reason."
    return printable("\n\n".join([lead, *entries]))


def census(counted: Census, tenant_column: str | None) -> str:
    if not counted.tenant_columns:
        table = fitted([[name, each.rows] for name, each in counted.by_table.items()], ["table", "rows"])
        hint = wrapped(f"No table has the tenant column {tenant_column}. --tenant-column names another.")
        return f"{table}\n\ntables: {counted.tables}, rows: {counted.rows}\n{hint}"
    totals = {name.replace("_", " "): value for name, value in vars(counted).items() if name != "by_table"}
    rows = [
        [name, t.rows, t.tenant_column or "-", t.null_rows, len(t.tenant_uniques), len(t.coalesce_uniques)]
        for name, t in counted.by_table.items()
    ]
    headings = ["table", "rows", tenant_column or "", "NULL rows", "tenant uniques", "COALESCE"]
    sums = [f"{name}: {value}" for name, value in totals.items()]
    return f"{fitted(rows, headings)}\n\n{', '.join(sums[:3])},\n{', '.join(sums[3:])}"


def describe(found: Finding) -> str:
    about = f" {found.table}:" if found.table else ""
    lines = [wrapped(f"{found.severity} {found.code}{about} {found.message}", "  ", "      ")]
    # A statement stays on one line, to be copied.
    return "\n".join([*lines, *(printable(f"      {line}") for line in summary.witness_of(found))])


def account(cell: CellResult) -> str:
    """What in a cell needs a reader's attention."""
    needing_attention = [found for found in cell.findings if found.needs_attention]
    lines = [describe(found) for found in needing_attention[:MOST_FINDINGS]]
    if len(needing_attention) > MOST_FINDINGS:
        lines.append(f"  ... and {len(needing_attention) - MOST_FINDINGS} more, in measurement.md")
    untested = summary.untested(cell.findings)
    if untested and cell.coverage:
        named = some_of(untested)
        text = f"{cell.coverage.with_rows} of {cell.coverage.changed} changed tables held rows. Untested: {named}"
        lines.append(wrapped(text, "  "))
    return "\n".join(lines)


def _accounts(
    cells: Iterable[CellResult], command_for: Callable[[Cell], str] | None, paint: Callable[[str], str]
) -> Iterator[str]:
    """Cells with the same account share one block."""
    by_account = defaultdict(list)
    for cell in cells:
        if text := account(cell):
            by_account[cell.verdict, text].append(cell)
    for (verdict, text), alike in by_account.items():
        others = f" and {len(alike) - 1} more" if len(alike) > 1 else ""
        title = wrapped(f"{verdict.upper()} {alike[0].id}{others}")[len(verdict) :]
        lines = [paint(verdict.upper()) + title, text]
        if command_for and verdict in ("fail", "error"):
            command = command_for(alike[0])
            lines.append(printable(f"  Run just this cell: {command}"))
            if "***" in command:
                lines.append("  Put the password in place of ***.")
        yield "\n".join(lines)


def _names(headings: Sequence[str]) -> int:
    """How many of the table's columns name the cell."""
    return sum(heading in AXES for heading in headings)


def _origins(measurement: Measurement) -> Iterator[str]:
    """A store that was recorded or given needs no word. Any other is weaker evidence."""
    sources = {cell.source for cell in measurement.cells}
    if sources <= {"recorded", "given"}:
        return
    for name, made in summary.stores(measurement).items():
        yield f"{name} ({summary.sources(measurement, name)}). {made}"
    if "recorded" in sources:
        yield summary.recorded(measurement)


def _notes(measurement: Measurement) -> Iterator[str]:
    yield from summary.tolerated(measurement)
    yield from summary.not_run(measurement, all_checks=False)
    if engines := summary.engines(measurement):
        subject = f" {measurement.subject_version}" if measurement.subject_version else ""
        yield f"Ran{subject} on {engines}."


def _changes(comparison: Comparison) -> str:
    lines = list(map(wrapped, summary.against_baseline(comparison)))
    for title, changes in {"worse": comparison.worse, "better": comparison.better}.items():
        lines += [wrapped(f"{title} {change.cell or 'suite'}: {change.what}", "  ", "      ") for change in changes]
    return "\n".join(lines)


def _trials(cells: Iterable[CellResult]) -> Iterator[str]:
    for cell in cells:
        if trials := summary.trials(cell):
            yield wrapped(cell.id)
            yield from (wrapped(f"{name}: {text}", "  ") for name, text in trials.items())


def _statements(cells: Sequence[CellResult]) -> Iterator[str]:
    slowest = summary.slowest(cells, 3)
    if not any(statement.seconds >= _SLOW_SECONDS for statement, _ in slowest):
        return
    counts = [cell.statements.count for cell in cells if cell.statements]
    span = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
    if len(counts) > 1:
        span += " a cell"
    if len(counts) < len(cells):
        span += f", counted in {len(counts)} of {len(cells)} cells"
    yield f"Statements: {span}. The slowest:"
    for statement, cell in slowest:
        where = f" in {cell.id}" if len(cells) > 1 else ""
        yield wrapped(f"{statement.seconds:.3f} s{where}: {' '.join(statement.text.split())[:300]}", "  ")

"""What a run prints: what went wrong and what to do about it, then the table."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from tabulate import tabulate

from harness.report.table import legend, table, totals
from harness.report.text import printable
from harness.results import Cell, CellResult, Census, Finding, Measurement

MOST_FINDINGS = 40  # a cell; the files have them all
_UNWAIVABLE = ("run.", "upgrade.failed", "upgrade.timed-out", "upgrade.fresh-")


def render(measurement: Measurement, command_for: Callable[[Cell], str]) -> str:
    """`command_for` gives the command that runs just one cell."""
    headings, rows = table(measurement)
    blocks = [
        *_cells(measurement.cells, command_for),
        "\n".join(map(describe, measurement.findings)),
        _acceptances(measurement.cells),
        "\n".join(f"Kept {cell.id}: {cell.kept}" for cell in measurement.cells if cell.kept),
        "\n".join(f"{line}." for line in measurement.no_dump),
        "\n".join([*legend(measurement), "", grid(rows, headings), totals(measurement)]),
    ]
    return printable("\n\n".join(filter(None, blocks)))


def grid(rows: Sequence[Sequence[object]], headings: Sequence[str]) -> str:
    return tabulate([[printable(str(value)) for value in row] for row in rows], headings, disable_numparse=True)


def census(counted: Census, tenant_column: str | None) -> str:
    totals = {name.replace("_", " "): value for name, value in vars(counted).items() if name != "by_table"}
    rows = [
        [name, t.rows, t.tenant_column or "-", t.null_rows, len(t.tenant_uniques), len(t.coalesce_uniques)]
        for name, t in counted.by_table.items()
    ]
    headings = ["table", "rows", tenant_column or "", "NULL rows", "tenant uniques", "COALESCE"]
    return f"{grid(rows, headings)}\n\n" + ", ".join(f"{name}: {value}" for name, value in totals.items())


def describe(found: Finding) -> str:
    first, *rest = found.message.splitlines() or [""]
    about = f" {found.table}:" if found.table else ""
    return "\n".join([f"  {found.severity} {found.code}{about} {first}", *(f"      {line}" for line in rest)])


def account(cell: CellResult) -> str:
    """What in a cell needs a reader's attention."""
    open_findings = [found for found in cell.findings if not found.accepted]
    loud = [found for found in open_findings if found.severity != "note"]
    lines = [describe(found) for found in loud[:MOST_FINDINGS]]
    if len(loud) > MOST_FINDINGS:
        lines.append(f"  ... and {len(loud) - MOST_FINDINGS} more, in measurement.md")
    untested = [found.table or "" for found in open_findings if found.code == "coverage.untested"]
    if untested and cell.coverage:
        named = ", ".join(untested[:3]) + (f" and {len(untested) - 3} more" if len(untested) > 3 else "")
        text = f"{cell.coverage.with_rows} of {cell.coverage.changed} changed tables held rows. Untested: {named}"
        lines.append(textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    "))
    return "\n".join(lines)


def _cells(cells: Iterable[CellResult], command_for: Callable[[Cell], str]) -> Iterator[str]:
    """Cells with the same story tell it once, and failures come last, nearest to the table."""
    stories = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.verdict != "pass"):
        if story := account(cell):
            stories[cell.verdict, story].append(cell)
    for (verdict, story), alike in stories.items():
        others = f" and {len(alike) - 1} more" if len(alike) > 1 else ""
        again = f"\n  Run just this cell: {command_for(alike[0])}" if verdict in ("fail", "error") else ""
        yield f"{verdict.upper()} {alike[0].id}{others}\n{story}{again}"


def _acceptances(cells: Sequence[CellResult]) -> str:
    where: dict[tuple[str, str | None], list[CellResult]] = defaultdict(list)
    for cell in cells:
        for found in cell.findings:
            if found.fails and cell.verdict == "fail" and not found.code.startswith(_UNWAIVABLE):
                where[found.code, found.table].append(cell)
    tables: dict[tuple[str, str, bool], list[str | None]] = defaultdict(list)
    for (code, name), failing in where.items():
        tables[code, _scope(failing, cells), name is None].append(name)
    blocks = [
        "\n".join(
            filter(
                None,
                [
                    "[[accept]]",
                    f'code = "{code}"',
                    "" if nameless else f"table = {_toml(names)}",
                    scope,
                    'reason = "TODO"',
                ],
            )
        )
        for (code, scope, nameless), names in tables.items()
    ]
    lead = "If a finding is no fault, declare the change or paste its lines into the suite file, with a reason:"
    return "\n\n".join([lead, *blocks]) if blocks else ""


def _scope(failing: Sequence[Cell], cells: Sequence[Cell]) -> str:
    axes = []
    for axis in ("store", "posture", "engine"):
        some, every = (list(dict.fromkeys(getattr(cell, axis) for cell in group)) for group in (failing, cells))
        if len(some) < len(every):
            axes.append(f"{axis} = {_toml(some)}")
    return f"cells = {{ {', '.join(axes)} }}" if axes else ""


def _toml(names: Sequence[str | None]) -> str:
    return json.dumps(names[0] if len(names) == 1 else names, ensure_ascii=False).replace("\x7f", "\\u007f")

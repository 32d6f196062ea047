"""The measurement table, as rows of text."""

from collections.abc import Iterable
from itertools import compress

from harness.results import AXES, CellResult, Coverage, Measurement

_COUNTS = {
    "nullable\ncolumns": "nullable_tenant_columns",
    "NULL\nrows": "null_rows",
    "COALESCE\nuniques": "coalesce_uniques",
}
_OWN_DRIFT, _JUDGES_DRIFT = "drift\ns/c/d", "judge's\ndrift"
_OWN_DRIFT_MEANS = "Drift: the subject's own plan (safe/needs confirm/destructive)."


def table(measurement: Measurement) -> tuple[list[str], list[list[str]]]:
    """The headings, with line breaks for a narrow screen, and the rows."""
    shown = _COUNTS if measurement.tenant_column else {"tables": "tables", "rows": "rows"}
    headings = [*AXES, *shown, _OWN_DRIFT, _JUDGES_DRIFT, "tested", "outcome", "verdict"]
    return headings, [_row(cell, shown.values()) for cell in measurement.cells]


def table_that_applies(measurement: Measurement) -> tuple[list[str], list[list[str]], list[str]]:
    """Without the columns that say nothing, and with a legend for the rest. A table of tenants is always whole."""
    headings, rows = table(measurement)
    if measurement.tenant_column:
        return headings, rows, legend(measurement)
    cells = measurement.cells
    applies = {
        "posture": any(cell.posture != "default" for cell in cells),
        "tables": any(cell.before for cell in cells),
        "rows": any(cell.before for cell in cells),
        _OWN_DRIFT: any(cell.drift for cell in cells),
        _JUDGES_DRIFT: any(cell.differences_after for cell in cells),
        "tested": any(cell.coverage.with_rows < cell.coverage.changed for cell in cells if cell.coverage),
        "outcome": any(cell.outcome != "upgraded" for cell in cells),
    }
    meanings = {
        _OWN_DRIFT: _OWN_DRIFT_MEANS,
        _JUDGES_DRIFT: "Judge's drift: differences from a fresh install.",
        "tested": _tested_means(measurement),
    }
    kept = [applies.get(heading, True) for heading in headings]
    explained = [meaning for heading, meaning in meanings.items() if applies[heading]]
    return list(compress(headings, kept)), [list(compress(row, kept)) for row in rows], explained


def _row(cell: CellResult, counts: Iterable[str]) -> list[str]:
    row = [cell.store, cell.posture, cell.engine]
    row += [_change(cell, count) for count in counts]
    row.append(f"{cell.drift.safe}/{cell.drift.needs_confirm}/{cell.drift.destructive}" if cell.drift else "-")
    row.append(str(cell.differences_after) if cell.compared_with_fresh else "-")
    row.append(_tested(cell.coverage) if cell.coverage else "-")
    return [*row, cell.outcome, cell.verdict]


def legend(measurement: Measurement) -> list[str]:
    about = f"Counts are of {measurement.tenant_column}, and read" if measurement.tenant_column else "Counts read"
    return [
        f"{about} before > after. {_tested_means(measurement)}",
        f"{_OWN_DRIFT_MEANS} Judge's: differences from fresh.",
    ]


def _tested_means(measurement: Measurement) -> str:
    if any(cell.coverage and cell.coverage.generated for cell in measurement.cells):
        return "Tested: changed tables with the store's rows + with generated ones, of all."
    return "Tested: changed tables with rows, of all."


def _tested(coverage: Coverage) -> str:
    generated = f"+{coverage.generated}" if coverage.generated else ""
    return f"{coverage.with_rows}{generated}/{coverage.changed}"


def _change(cell: CellResult, count: str) -> str:
    if not cell.before:
        return "-"
    return f"{getattr(cell.before, count)} > {getattr(cell.after, count, '-')}"

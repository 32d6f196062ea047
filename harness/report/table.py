"""The measurement table, as rows of text."""

from collections.abc import Iterable

from harness.results import AXES, CellResult, Coverage, Measurement

_COUNTS = {
    "nullable\ncolumns": "nullable_tenant_columns",
    "NULL\nrows": "null_rows",
    "COALESCE\nuniques": "coalesce_uniques",
}


def table(measurement: Measurement) -> tuple[list[str], list[list[str]]]:
    """The headings, with line breaks for a narrow screen, and the rows."""
    shown = _COUNTS if measurement.tenant_column else {"tables": "tables", "rows": "rows"}
    headings = [*AXES, *shown, "drift\ns/c/d", "judge's\ndrift", "tested", "outcome", "verdict"]
    return headings, [_row(cell, shown.values()) for cell in measurement.cells]


def _row(cell: CellResult, counts: Iterable[str]) -> list[str]:
    row = [cell.store, cell.posture, cell.engine]
    row += [_change(cell, count) for count in counts]
    row.append(f"{cell.drift.safe}/{cell.drift.needs_confirm}/{cell.drift.destructive}" if cell.drift else "-")
    row.append(str(cell.differences_after) if cell.compared_with_fresh else "-")
    row.append(_tested(cell.coverage) if cell.coverage else "-")
    return [*row, cell.outcome, cell.verdict]


def legend(measurement: Measurement) -> list[str]:
    about = f"Counts are of {measurement.tenant_column}, and read" if measurement.tenant_column else "Counts read"
    has_generated = any(cell.coverage and cell.coverage.generated for cell in measurement.cells)
    tested = (
        "changed tables with the store's rows + with generated ones" if has_generated else "changed tables with rows"
    )
    return [
        f"{about} before > after. Tested: {tested}, of all.",
        "Drift: the subject's own plan (safe/needs confirm/destructive). Judge's: differences from fresh.",
    ]


def _tested(coverage: Coverage) -> str:
    generated = f"+{coverage.generated}" if coverage.generated else ""
    return f"{coverage.with_rows}{generated}/{coverage.changed}"


def _change(cell: CellResult, count: str) -> str:
    if not cell.before:
        return "-"
    return f"{getattr(cell.before, count)} > {getattr(cell.after, count, '-')}"

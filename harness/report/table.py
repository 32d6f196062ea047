"""The measurement table, as rows of text."""

from harness.results import AXES, CellResult, Measurement

_COUNTS = {
    "nullable\ncolumns": "nullable_tenant_columns",
    "NULL\nrows": "null_rows",
    "COALESCE\nuniques": "coalesce_uniques",
}


def table(measurement: Measurement) -> tuple[list[str], list[list[str]]]:
    """The headings, with line breaks for a narrow screen, and the rows."""
    shown = _COUNTS if measurement.tenant_column else {"tables": "tables", "rows": "rows"}
    headings = [*AXES, *shown, "drift\ns/c/d", "judge's\ndrift", "tested", "outcome", "verdict"]
    rows = [
        [
            *(cell.store, cell.posture, cell.engine),
            *(_change(cell, count) for count in shown.values()),
            f"{cell.drift.safe}/{cell.drift.needs_confirm}/{cell.drift.destructive}" if cell.drift else "-",
            str(cell.differences_after) if cell.compared_with_fresh else "-",
            f"{cell.coverage.with_rows}/{cell.coverage.changed}" if cell.coverage else "-",
            *(cell.outcome, cell.verdict),
        ]
        for cell in measurement.cells
    ]
    return headings, rows


def legend(measurement: Measurement) -> list[str]:
    about = f"Counts are of {measurement.tenant_column}, and read" if measurement.tenant_column else "Counts read"
    return [
        f"{about} before > after. Tested: changed tables with rows, of all.",
        "Drift: the subject's own plan (safe/needs confirm/destructive). Judge's: differences from fresh.",
    ]


def _change(cell: CellResult, count: str) -> str:
    before, after = (getattr(census, count, "-") for census in (cell.before, cell.after))
    return f"{before} > {after}" if cell.before else "-"

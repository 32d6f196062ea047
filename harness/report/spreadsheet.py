"""measurement.csv: one row a cell, which stands alone when the rows are sorted or filtered."""

import csv
import io
from dataclasses import fields
from itertools import product

from harness.report import summary
from harness.report.text import printable
from harness.results import AXES, Cell, CellResult, Census, Drift, Measurement

_COUNTS = [field.name for field in fields(Census) if field.name != "by_table"]
_CATEGORIES = [field.name for field in fields(Drift)]
_FIRST_COLUMNS = [
    *(*AXES, "source", "outcome", "verdict"),
    *(f"{count}_{when}" for count, when in product((*_COUNTS, "differences"), ("before", "after"))),
    *(f"drift_{category}" for category in _CATEGORIES),
    *("changed_tables", "tested_tables", "errors", "warnings", "accepted", "findings", "worse"),
]
_LAST_COLUMNS = [
    *("statements", "slowest_statements", "seconds_subject", "seconds_harness"),
    *("engine_version", "subject_version", "harness_version", "store_made", "run", "not_run"),
    "tested_by_generated_rows",
]
_LONGEST = 32_000  # a spreadsheet's cell holds no more


def render(measurement: Measurement) -> str:
    shared = {
        "subject_version": measurement.subject_version,
        "harness_version": measurement.harness_version,
        "run": f"{summary.totals(measurement)}. {summary.doubles(measurement)}".strip(),
        "not_run": " ".join(summary.not_run(measurement)),
    }
    rows = [_names(cell) | _results(cell, measurement) for cell in measurement.cells]
    rows += [_names(cell) | {"outcome": "not-run", "verdict": "missing"} for cell in measurement.missing]
    text = io.StringIO()
    writer = csv.DictWriter(
        text, [*_FIRST_COLUMNS, *summary.trial_names(measurement), *_LAST_COLUMNS], lineterminator="\n"
    )
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _inert(value) for column, value in (row | shared).items()})
    return text.getvalue()


def _names(cell: Cell) -> dict[str, object]:
    return {axis: getattr(cell, axis) for axis in AXES}


def _results(cell: CellResult, measurement: Measurement) -> dict[str, object]:
    needing_attention = [found for found in cell.findings if found.needs_attention]
    worse = measurement.comparison.worse if measurement.comparison else ()
    return {
        "source": cell.source,
        "outcome": cell.outcome,
        "verdict": cell.verdict,
        **{f"{count}_before": getattr(cell.before, count, None) for count in _COUNTS},
        **{f"{count}_after": getattr(cell.after, count, None) for count in _COUNTS},
        "differences_before": cell.differences_before,
        "differences_after": cell.differences_after,
        **{f"drift_{category}": getattr(cell.drift, category, None) for category in _CATEGORIES},
        "changed_tables": cell.coverage and cell.coverage.changed,
        "tested_tables": cell.coverage and cell.coverage.with_rows,
        "tested_by_generated_rows": cell.coverage and cell.coverage.generated,
        "errors": sum(found.fails for found in needing_attention),
        "warnings": sum(not found.fails for found in needing_attention),
        "accepted": sum(bool(found.accepted) for found in cell.findings),
        "findings": "; ".join(
            dict.fromkeys(f"{found.code} {found.table or ''}".strip() for found in needing_attention)
        ),
        "worse": "; ".join(change.what for change in worse if change.cell == cell.id),
        **summary.trials(cell),
        "statements": cell.statements and cell.statements.count,
        "slowest_statements": "; ".join(summary.slowest_of(cell)),
        "seconds_subject": cell.seconds.subject,
        "seconds_harness": cell.seconds.harness,
        "engine_version": cell.engine_version,
        "store_made": measurement.stores.get(cell.store),
    }


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = " ".join(printable(value).split())[:_LONGEST]
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text

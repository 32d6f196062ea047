"""measurement.md: the table, how each store was made, and every finding."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from tabulate import tabulate

from harness.report import summary
from harness.report.table import legend, table
from harness.report.text import printable
from harness.results import CellResult, Comparison, Finding, Measurement

# An underscore between letters or digits is no mark-up, and table names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<|&~$#!@]|^>|(?<![^\W_])_|_(?![^\W_])|(?<=:)/|(?<=www)\.")


def render(measurement: Measurement) -> str:
    headings, rows = table(measurement)
    cells = measurement.cells
    stores = [[name, summary.sources(measurement, name), made] for name, made in summary.stores(measurement).items()]
    not_run = "\n".join(f"- {_text(line)}" for line in summary.not_run(measurement))
    blocks = [
        "# Measurement",
        _text(f"{summary.totals(measurement)}. {summary.provenance(measurement)}"),
        _text(summary.doubles(measurement)),
        *(_changes(measurement.comparison) if measurement.comparison else ()),
        _section("Errors", _open(measurement, "error"), ["cells", "code", "table", "message"]),
        "## Cells",
        tabulate(_escaped(rows), [h.replace("\n", " ") for h in headings], "github", disable_numparse=True),
        _text(" ".join(legend(measurement))),
        _text(" ".join(summary.notes(measurement))),
        not_run and f"## What did not run\n\n{not_run}",
        _section("Stores", stores, ["store", "source", "how it was made"]),
        *_trials(measurement),
        _section("Warnings", _open(measurement, "warning"), ["cells", "code", "table", "message"]),
        _section("Advice", _open(measurement, "advice"), ["cells", "code", "table", "message"]),
        *_excused(cells),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _changes(comparison: Comparison) -> Iterator[str]:
    yield from map(_text, summary.against_baseline(comparison))
    for title, changes in {"Worse": comparison.worse, "Better": comparison.better}.items():
        yield _section(f"{title} than the baseline", [[c.cell, c.what] for c in changes], ["cell", "change"])


def _open(measurement: Measurement, severity: str) -> list[list[str]]:
    about_suite: dict[Finding, list[CellResult]] = {f: [] for f in measurement.findings if f.severity == severity}
    return [
        [", ".join(cell.id for cell in cells), found.code, found.table or "", _whole(found)]
        for found, cells in (about_suite | summary.open_findings(measurement.cells, severity)).items()
    ]


def _whole(found: Finding) -> str:
    return "\n".join([found.message, *summary.witness_of(found)])


def _trials(measurement: Measurement) -> Iterator[str]:
    cells = measurement.cells
    title = " and ".join(measurement.optional_trials.get(name, name) for name in summary.trial_names(measurement))
    tried = [[cell.id, name, text] for cell in cells for name, text in summary.trials(cell).items()]
    yield _section(title.capitalize(), tried, ["cell", "trial", "result"])
    counted = [[c.id, f"{c.statements.count:,}", "\n".join(summary.slowest_of(c))] for c in cells if c.statements]
    yield _section("Statements", counted, ["cell", "statements", "slowest"])


def _excused(cells: Iterable[CellResult]) -> Iterator[str]:
    accepted: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    untested: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        for found in cell.findings:
            if found.accepted:
                accepted[found.code, found.accepted][found.table or ""] = None
            elif found.code == "coverage.untested" and not found.generated:
                untested[cell.store][found.table or ""] = None
    reasons = [[code, ", ".join(tables), why] for (code, why), tables in accepted.items()]
    yield _section("Accepted", reasons, ["code", "tables", "reason"])
    empty = [[store, ", ".join(tables)] for store, tables in untested.items()]
    yield _section("Untested", empty, ["store", "changed tables with no rows"])


def _section(title: str, rows: Sequence[Sequence[str]], headings: Sequence[str]) -> str:
    lines = (f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *_escaped(rows)))
    return "\n".join([f"## {title}", "", *lines]) if rows else ""


def _escaped(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    return [["<br>".join(map(_text, value.split("\n"))) for value in row] for row in rows]


def _text(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text).replace("\n", " "))

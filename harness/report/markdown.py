"""measurement.md: the table, how each store was made, and every finding."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from harness.report.table import legend, table, totals
from harness.report.text import printable
from harness.results import CellResult, Measurement

# An underscore between letters or digits is no mark-up, and table names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<|&~$#!@]|^>|(?<![^\W_])_|_(?![^\W_])|(?<=:)/|(?<=www)\.")


def render(measurement: Measurement) -> str:
    headings, rows = table(measurement)
    cells = measurement.cells
    versions = dict.fromkeys(f"{cell.engine} {cell.engine_version}" for cell in cells if cell.engine_version)
    sources = {
        name: dict.fromkeys(f"{c.engine}: {c.source}" for c in cells if c.store == name) for name in measurement.stores
    }
    stores = [[name, ", ".join(sources[name]), made] for name, made in measurement.stores.items()]
    blocks = [
        "# Measurement",
        _text(f"{totals(measurement)}. Measured by upgrade-harness {measurement.harness_version}")
        + _text(f" on {', '.join(versions)}." if versions else "."),
        _grid(rows, headings),
        _text(" ".join(legend(measurement))),
        "## Stores",
        _grid(stores, ["store", "source", "how it was made"]),
        *(_text(f"{line}.") for line in measurement.no_dump),
        *_findings(measurement),
    ]
    return "\n\n".join(blocks) + "\n"


def _findings(measurement: Measurement) -> Iterable[str]:
    failing = [["", f.code, f.table or "", f.message] for f in measurement.findings]
    warnings: list[list[str]] = []
    accepted: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    untested: dict[str, dict[str, None]] = defaultdict(dict)
    same: dict[tuple[str, ...], list[CellResult]] = defaultdict(list)
    for cell in measurement.cells:
        for found in cell.findings:
            if found.accepted:
                accepted[found.code, found.accepted][found.table or ""] = None
            elif found.code == "coverage.untested":
                untested[cell.store][found.table or ""] = None
            elif found.severity != "note":
                same[found.severity, found.code, found.table or "", found.message].append(cell)
    for (severity, *said), cells in same.items():
        (failing if severity == "error" else warnings).append([", ".join(cell.id for cell in cells), *said])
    sections = {
        "Errors": (failing, ["cells", "code", "table", "message"]),
        "Warnings": (warnings, ["cells", "code", "table", "message"]),
        "Accepted": ([[code, ", ".join(t), why] for (code, why), t in accepted.items()], ["code", "tables", "reason"]),
        "Untested": (
            [[store, ", ".join(t)] for store, t in untested.items()],
            ["store", "changed tables with no rows"],
        ),
    }
    for title, (rows, headings) in sections.items():
        if rows:
            yield f"## {title}\n\n" + _grid(rows, headings, aligned=False)


def _grid(rows: Sequence[Sequence[str]], headings: Sequence[str], *, aligned: bool = True) -> str:
    escaped = [[_text(value) for value in row] for row in rows]
    titles = [heading.replace("\n", " ") for heading in headings]
    if aligned:
        return tabulate(escaped, titles, "github", disable_numparse=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *escaped))


def _text(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text).replace("\n", " "))

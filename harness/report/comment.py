"""A run as a comment on a pull request: the verdict, each finding with its fix, and what was not checked.

Text from the branch stands only in code. Escaping would not do, as GitHub finds mentions in the rendered text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.report import summary
from harness.report.layout import fitted, wrapped
from harness.report.table import table_that_applies
from harness.report.text import printable
from harness.report.to_paste import to_paste
from harness.results import CellResult, Finding, Measurement
from harness.wording import counted

MODELS_COMPARED = "the models were compared"  # any other `models` of a check says why they were not
MOST_BYTES = 60_000  # GitHub takes 65,536 characters, and a marker and a footer are added
_BLOCK_BYTES, _NAME_BYTES = 4_000, 200
_LAST_LINES = 30
_MOST_BACKTICKS = 20  # in a row. GitHub's parser miscounts very long runs
_LOSSES = ("rows.lost", "rows.changed", "rows.column-dropped", "rows.table-dropped", "rows.move-differs")
_REMEDIES = {  # by the start of the code, for findings whose message has none
    _LOSSES: "Change the migration so that it keeps these rows and values.",
    ("schema.",): "Change the migration so that it leaves this as it was.",
    ("drift.",): "Add a migration that removes this difference, and leave those that have shipped as they were.",
}


def render(measurement: Measurement, title: str = "") -> str:
    opening = [_heading(summary.verdict(measurement), title), _grounds(measurement)]
    closing = [_not_checked(measurement), _what_ran(measurement)]
    room = MOST_BYTES - sum(map(_size, [*opening, *closing]))
    return "\n\n".join(filter(None, [*opening, *_findings(measurement, room), *closing])) + "\n"


def never_started(output: str, title: str = "") -> str:
    """For a run that judged nothing, from what it printed."""
    ending = wrapped("\n".join(output.splitlines()[-_LAST_LINES:]), rest="")
    ending = ending.encode()[-_BLOCK_BYTES:].decode(errors="ignore")
    return f"{_heading('no verdict', title)}\n\nNothing was checked. The output ended with:\n\n{_block(ending)}\n"


def changes_nothing(measurement: Measurement) -> bool:
    """Whether `check` passed a branch that leaves the database alone."""
    branches = _branches(measurement)
    return measurement.exit_status == 0 and bool(branches) and all(data["changes_nothing"] for data in branches)


def _branches(measurement: Measurement) -> list[dict[str, Any]]:
    return [cell.trials["check"].data for cell in measurement.cells if "check" in cell.trials]


def _heading(verdict: str, title: str) -> str:
    return f"## {verdict.upper()}: database upgrade" + (f" of {_name(title)}" if title else "")


def _grounds(measurement: Measurement) -> str:
    sentences = [f"{summary.grounds(measurement)}."]
    if changes_nothing(measurement):
        sentences.append("The branch changes nothing in the database.")
    if branches := _branches(measurement):
        sentences.append(f"The base is {_name(branches[0]['base'][:10])}.")
    return " ".join(sentences)


def _findings(measurement: Measurement, room: int) -> Iterator[str]:
    """The gravest first, for as long as there is room."""
    alike: dict[Finding, list[CellResult]] = {}
    for severity in ("error", "warning", "advice"):
        alike |= {found: [] for found in measurement.findings if found.severity == severity and not found.accepted}
        alike |= summary.open_findings(measurement.cells, severity)
    for place, (found, cells) in enumerate(alike.items()):
        text = "\n\n".join(_finding(found, cells, measurement.cells))
        room -= _size(text)
        if room < 0:
            yield f"**No room for {counted(len(alike) - place, 'more finding')}.** `measurement.md` has them all."
            return
        yield text


def _finding(found: Finding, cells: Sequence[CellResult], all_cells: Sequence[CellResult]) -> Iterator[str]:
    heading = f"### {found.severity.capitalize()}: {_name(found.code)}"
    if found.table:
        heading += f" in {_name(found.table)}"
    if found.database:
        heading += f", database {_name(found.database)}"
    yield heading
    if 0 < len(cells) < len(all_cells):
        yield f"In {len(cells)} of {len(all_cells)} cells: {_name(', '.join(cell.id for cell in cells))}"
    yield _block(wrapped(found.message, rest=""))
    if found.witness:
        yield "These generated rows show it:"
        yield _block(found.witness, "sql")
    if found.severity == "error":
        yield from _fix(found, cells, all_cells)


def _fix(found: Finding, cells: Sequence[CellResult], all_cells: Sequence[CellResult]) -> Iterator[str]:
    if remedy := next((text for codes, text in _REMEDIES.items() if found.code.startswith(codes)), None):
        yield f"**Fix.** {remedy}"
    elif found.witness:
        yield "**Fix.** Change the migration so that it copes with such rows."
    if found.rule:
        yield "If your application never writes such rows, add this to `generate` in `upgrade-harness.toml`:"
        yield _block(found.rule, "toml")
    having = {cell.id for cell in cells}
    with_it_alone = [replace(cell, findings=(found,) if cell.id in having else ()) for cell in all_cells]
    for lines in to_paste(with_it_alone):
        needs = "" if found.suggestion else ", with a reason"
        yield f"If this is meant, add these lines to `upgrade-harness.toml`{needs}:"
        yield _block(lines, "toml")


def _not_checked(measurement: Measurement) -> str:
    lines = list(summary.not_run(measurement, all_checks=False))
    if untested := summary.untested(found for cell in measurement.cells for found in cell.findings):
        lines.append(f"Changed, and held no rows: {', '.join(dict.fromkeys(untested))}.")
    for data in _branches(measurement):
        lines.append("The base's rows are generated. They fit its schema, and know nothing of the application.")
        if data["unfilled"]:
            lines.append(f"No rows could be made for {', '.join(data['unfilled'])}.")
        if data["models"] != MODELS_COMPARED:
            lines.append(f"{data['models'][0].upper()}{data['models'][1:]}.")
    text = "\n".join(map(wrapped, dict.fromkeys(lines)))
    return f"### Not checked\n\n{_block(text)}" if text else ""


def _what_ran(measurement: Measurement) -> str:
    headings, rows, legend = table_that_applies(measurement)
    if not rows:
        return ""
    tried = (f"{name}: {text}" for cell in measurement.cells for name, text in summary.trials(cell).items())
    notes = [*legend, *dict.fromkeys(tried), *summary.tolerated(measurement), summary.provenance(measurement)]
    blocks = [_block(fitted(rows, headings)), _block("\n".join(map(wrapped, notes)))]
    return "\n\n".join(["<details><summary>What ran</summary>", *blocks, "</details>"])


def _name(text: str) -> str:
    text = _clipped(" ".join(text.split()), _NAME_BYTES, "...")
    marks = _backticks(text, 1)
    return f"{marks} {text} {marks}" if "`" in text or not text else f"`{text}`"


def _block(text: str, language: str = "text") -> str:
    text = _clipped(text, _BLOCK_BYTES, "\n... cut short. measurement.md has the rest.")
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _clipped(text: str, most: int, sign: str) -> str:
    raw = printable(text).replace("`" * _MOST_BACKTICKS, "\\x60" * _MOST_BACKTICKS).encode()
    return raw[:most].decode(errors="ignore") + (sign if len(raw) > most else "")


def _backticks(text: str, least: int) -> str:
    """More than the text has in a row, so that nothing in it ends the code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _size(part: str) -> int:
    return len(part.encode()) + len("\n\n")

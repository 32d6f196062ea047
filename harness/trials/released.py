"""Release 0.1.0 saved the data of its two trials, and not their parts of the reports."""

from dataclasses import replace

from harness.results import CellResult, Measurement
from harness.trials import crash, race


def with_sections(measurement: Measurement) -> Measurement:
    return replace(measurement, cells=tuple(map(_with_sections, measurement.cells)))


def _with_sections(cell: CellResult) -> CellResult:
    sections = dict(cell.trials)
    if cell.crash:
        sections.setdefault("crash", crash.section_of(cell.crash))
    if cell.race:
        sections.setdefault("race", race.section_of(cell.race))
    return replace(cell, trials=sections)

"""Read a saved run, and cut one down to what is worth committing."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from harness.errors import InputError
from harness.results import CellResult, Census, Measurement, Seconds, verdict_of
from harness.validation import explain, read_json, refuse_newer

MAX_BYTES = 512 * 2**20  # about 15,000 cells of 100 tables


def read(path: Path) -> Measurement:
    """From a measurement.json, or the folder that holds it. Keys that a later release added are passed over."""
    file = path / "measurement.json" if path.is_dir() else path
    advice = "Give a measurement.json that `run` or pytest wrote, or its folder."
    try:
        data = read_json(file, MAX_BYTES)
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    refuse_newer(data, file)
    if "cells" not in data:
        raise InputError(f"{file} is not a report. {advice}")
    try:
        measurement = TypeAdapter(Measurement).validate_python(data)
    except ValidationError as error:
        raise InputError(f"{file} is damaged: {explain(error.errors()[0])} {advice}") from None
    for cell in measurement.cells:
        if cell.verdict == "pass" and verdict_of(cell.findings) == "fail":
            raise InputError(f"{file} is damaged: {cell.id} passes with an error that nothing accepts. {advice}")
    return measurement


def brief(measurement: Measurement) -> Measurement:
    """Without the per-table counts, the marks that no baseline compares, and what differs from run to run."""

    def totals(census: Census | None) -> Census | None:
        return census and replace(census, by_table={})

    def cut(cell: CellResult) -> CellResult:
        before, after = totals(cell.before), totals(cell.after)
        findings = tuple(found if found.needs_attention else replace(found, marks=()) for found in cell.findings)
        cell = replace(cell, before=before, after=after, findings=findings, idle={}, retyped=())
        return replace(cell, steps=(), seconds=Seconds(), statements=None, kept=None)

    return replace(measurement, cells=tuple(map(cut, measurement.cells)))

"""Write a run's files, each whole or not at all."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from harness.errors import InputError
from harness.report import markdown
from harness.report.text import printable
from harness.results import CellResult, Measurement


def prepare(folder: Path) -> None:
    """Fail before the run, not after it."""
    try:
        (folder / "cells").mkdir(parents=True, exist_ok=True)
        _write(folder / "cells" / ".gitignore", "*\n")
    except OSError as error:
        raise InputError(f"Cannot write reports to {folder}: {error.strerror}. Give another folder.") from None


def write(measurement: Measurement, folder: Path) -> None:
    prepare(folder)
    _write(folder / "measurement.json", as_json(measurement))
    _write(folder / "measurement.md", markdown.render(measurement))
    for cell in measurement.cells:
        _write(folder / "cells" / f"{cell.id[:200]}.log", _log(cell))


def as_json(measurement: Measurement) -> str:
    """One cell a line: small enough to commit, and a diff shows which cells moved."""
    data = asdict(measurement)
    cells = ",\n".join(json.dumps(cell, separators=(",", ":")) for cell in data.pop("cells"))
    return f'{json.dumps(data)[:-1]}, "cells": [\n{cells}\n]}}\n'


def _log(cell: CellResult) -> str:
    return printable("".join(f"--- {step.name}: status {step.status}\n{step.output}\n" for step in cell.steps))


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)

"""Write a run's files, each whole or not at all."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from harness.errors import InputError
from harness.report.text import printable
from harness.results import CellResult, Measurement

_RENDERERS = {"md": "markdown", "csv": "spreadsheet", "xml": "junit", "html": "page"}
_LONGEST_NAME = 200  # bytes


def prepare(folder: Path) -> None:
    """Fail before the run, not after it."""
    with _writing(folder):
        (folder / "cells").mkdir(parents=True, exist_ok=True)
        write_whole(folder / "cells" / ".gitignore", "*\n")


def write(measurement: Measurement, folder: Path) -> None:
    write_unfinished(measurement, folder)
    with _writing(folder):
        for suffix in _RENDERERS:
            write_whole(folder / f"measurement.{suffix}", render(measurement, suffix))
        for cell in measurement.cells:
            write_whole(folder / "cells" / _log_name(cell), _log(cell))


def write_unfinished(measurement: Measurement, folder: Path) -> None:
    """The JSON alone, from which the rest can be made. Older files would tell of another run, so they go."""
    prepare(folder)
    with _writing(folder):
        write_whole(folder / "measurement.json", as_json(measurement))
        for suffix in _RENDERERS:
            (folder / f"measurement.{suffix}").unlink(missing_ok=True)


def render(measurement: Measurement, suffix: str) -> str:
    if suffix == "json":
        return as_json(measurement)
    text: str = import_module(f"harness.report.{_RENDERERS[suffix]}").render(measurement)
    return text


def as_json(measurement: Measurement) -> str:
    """One cell a line, so that a diff shows which cells moved."""
    data = dict(vars(measurement))
    cells = ",\n".join(json.dumps(cell, separators=(",", ":"), default=vars) for cell in data.pop("cells"))
    return f'{json.dumps(data, default=vars)[:-1]}, "cells": [\n{cells}\n]}}\n'


def _log_name(cell: CellResult) -> str:
    name = cell.id.encode()
    if len(name) <= _LONGEST_NAME:
        return f"{cell.id}.log"
    return f"{name[:_LONGEST_NAME].decode(errors='ignore')}-{hashlib.sha256(name).hexdigest()[:8]}.log"


def _log(cell: CellResult) -> str:
    return printable("".join(f"--- {step.name}: status {step.status}\n{step.output}\n" for step in cell.steps))


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write reports to {folder}: {error.strerror}. Give another folder.") from None


def write_whole(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        if partial.exists():  # on a read-only disk, even a missing file cannot be removed
            partial.unlink()

"""Loaded by a Python subject at start-up, for two things that SQLite keeps inside the process.

It sets `PRAGMA foreign_keys` on each connection, and notes the last statement that may write, to name kill points.
"""

from __future__ import annotations

import mmap
import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_NOT_WRITES = ("SELECT", "BEGIN", "COMMIT", "END", "SAVEPOINT", "RELEASE", "--", "PRAGMA FOREIGN_KEY", "PRAGMA TABLE_")


def _noting(path: str) -> Any:
    with Path(path).open("r+b") as file:
        note = mmap.mmap(file.fileno(), 0)

    def trace(statement: str) -> None:
        text = statement[: len(note)].lstrip()
        if not text.upper().startswith(_NOT_WRITES):
            note[:] = text.encode(errors="replace").ljust(len(note), b"\0")[: len(note)]

    return trace


def _hooked(original: Any) -> Any:
    def connect(*arguments: Any, **options: Any) -> Any:
        connection = original(*arguments, **options)
        if "HARNESS_FOREIGN_KEYS" in os.environ:
            connection.execute(f"PRAGMA foreign_keys = {os.environ['HARNESS_FOREIGN_KEYS']}")
            Path(os.environ["HARNESS_WITNESS"]).touch()
        note = os.environ.get("HARNESS_STATEMENT")  # a file named for the database
        if note and Path(note).stem in f"{arguments}{options}" and hasattr(connection, "set_trace_callback"):
            connection.set_trace_callback(_noting(note))
        return connection

    return connect


for _name in {"sqlite3", "sqlite3.dbapi2", os.environ.get("HARNESS_DRIVER", "sqlite3")}:
    with suppress(ImportError):
        _driver: Any = import_module(_name)
        _driver.connect = _hooked(_driver.connect)

if __name__ == "sitecustomize":  # this file hides the interpreter's own, so it runs that one too
    _hidden = PathFinder.find_spec(__name__, [path for path in sys.path if Path(path) != Path(__file__).parent])
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(module_from_spec(_hidden))

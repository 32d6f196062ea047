"""Loaded by a Python subject at start-up: sets `PRAGMA foreign_keys` on each connection that it opens.

SQLite keeps that setting in the connection alone, so nothing outside the process can change it.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any


def _with_foreign_keys(original: Any) -> Any:
    def connect(*arguments: Any, **options: Any) -> Any:
        connection = original(*arguments, **options)
        if "HARNESS_FOREIGN_KEYS" in os.environ:
            connection.execute(f"PRAGMA foreign_keys = {os.environ['HARNESS_FOREIGN_KEYS']}")
            Path(os.environ["HARNESS_WITNESS"]).touch()
        return connection

    return connect


for _name in {"sqlite3", "sqlite3.dbapi2", os.environ.get("HARNESS_DRIVER", "sqlite3")}:
    with suppress(ImportError):
        _driver: Any = import_module(_name)
        _driver.connect = _with_foreign_keys(_driver.connect)

if __name__ == "sitecustomize":  # this file hides the interpreter's own, so it runs that one too
    _hidden = PathFinder.find_spec(__name__, [path for path in sys.path if Path(path) != Path(__file__).parent])
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(module_from_spec(_hidden))

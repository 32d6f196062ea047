"""Loaded by a Python subject at start-up: sets `PRAGMA foreign_keys` on each connection that it opens.

SQLite keeps that setting in the connection alone, so nothing outside the process can change it.
"""

from __future__ import annotations

import os
import sqlite3
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_connect = sqlite3.dbapi2.connect


def connect(*arguments: Any, **options: Any) -> Any:
    connection = _connect(*arguments, **options)
    if "HARNESS_FOREIGN_KEYS" in os.environ:
        connection.execute(f"PRAGMA foreign_keys = {os.environ['HARNESS_FOREIGN_KEYS']}")
        Path(os.environ["HARNESS_WITNESS"]).touch()
    return connection


sqlite3.connect = sqlite3.dbapi2.connect = connect

if __name__ == "sitecustomize":  # this file hides the interpreter's own, so it runs that one too
    _hidden = PathFinder.find_spec(__name__, [path for path in sys.path if Path(path) != Path(__file__).parent])
    if _hidden and _hidden.loader:
        _hidden.loader.exec_module(module_from_spec(_hidden))

"""Loaded by Python in the base's copy. An installed project would bring the branch's code, so imports go to the copy.

It runs in the project's Python, which need not have upgrade-harness.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_WORK_TREE, _COPY = Path(os.environ["HARNESS_WORK_TREE"]), Path(os.environ["HARNESS_BASE_COPY"])
_SOURCES = [Path(folder) for folder in os.environ["HARNESS_BASE_SOURCES"].split(os.pathsep) if folder]
_NOT_THE_PROJECTS = [_COPY, Path(__file__).resolve().parent, Path(os.__file__).resolve().parent]


def _is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


def _twin_of(place: str) -> Path | None:
    """In the copy, for a place in the work tree."""
    path = Path(place).resolve()
    if not path.is_relative_to(_WORK_TREE) or _is_installed(path) or any(map(path.is_relative_to, _NOT_THE_PROJECTS)):
        return None
    return _COPY / path.relative_to(_WORK_TREE)


class _FromTheCopy:
    """An import hook for top-level names. A package's modules follow it."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if path is not None:
            return None
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, None, target) for finder in others)), None)
        if spec is None or not (spec.origin and spec.has_location):
            return spec
        place = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        if twin := _twin_of(str(place)):
            found = PathFinder.find_spec(name, [str(twin.parent)])
            if found is None:
                raise ModuleNotFoundError(f"No module named {name!r} in the base", name=name)
            return found
        for folder in _SOURCES if _is_installed(place) else ():
            # A folder of migrations is often named alembic, and is no copy of that package.
            if (folder / name / "__init__.py").exists() and name != "alembic":
                return PathFinder.find_spec(name, [str(folder)])
        return spec


_later = sys.path[sys.path.index(str(Path(__file__).parent)) + 1 :]
sys.path[:] = [str(_twin_of(entry) or entry) if Path(entry).is_dir() else entry for entry in sys.path]
sys.meta_path.insert(0, _FromTheCopy())

_hidden = PathFinder.find_spec("sitecustomize", _later)  # this file hides the interpreter's own
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(module_from_spec(_hidden))

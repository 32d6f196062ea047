"""Look through a project's files. None of its code is run."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.tools.model import FileCondition, FileSearch
from harness.tools.values import Values, names_in
from harness.validation import read_text

DEPTH = 3  # folders below the one in which the command runs

_NOT_SOURCE = ("node_modules", "site-packages", "vendor", "build", "dist")


def folders_in(root: Path) -> Iterator[Path]:
    """From `root`, the nearest first."""
    level = [Path()]
    for _ in range(DEPTH + 1):
        yield from level
        level = [folder / name for folder in level for name in _source_folders(root / folder)]


def _source_folders(folder: Path) -> list[str]:
    _, names, _ = next(os.walk(folder), ("", [], []))  # nothing, for one that cannot be read
    return sorted(name for name in names if not name.startswith(".") and _is_source(folder / name))


def _is_source(folder: Path) -> bool:
    return folder.name not in _NOT_SOURCE and not os.path.lexists(folder / "pyvenv.cfg") and not folder.is_symlink()


def files_like(patterns: Iterable[str], folder: Path, values: Values) -> Iterator[Path]:
    for pattern in patterns:
        for name in sorted(glob.glob(values.in_glob(pattern), root_dir=folder, recursive=True)):  # noqa: PTH207
            is_installed = "*" in pattern and not all(_is_source(folder / above) for above in Path(name).parents[:-1])
            if os.path.isfile(folder / name) and not is_installed:  # noqa: PTH113
                yield Path(name)


def matches_of(search: FileSearch, folder: Path, values: Values) -> Iterator[tuple[Path, dict[str, str]]]:
    """Each file with the named groups of a match in it."""
    for file in files_like(search.file, folder, values):
        text = read_text(folder / file)
        if search.lacks and re.search(search.lacks, text, re.M):
            continue
        for found in re.finditer(search.has or r"\A", text, re.M):
            yield file, {name: value for name, value in found.groupdict().items() if value is not None}


def is_met(condition: FileCondition, folder: Path, values: Values) -> bool:
    def holds(search: FileSearch) -> bool:
        return any(matches_of(search, folder, values))

    return all(map(holds, condition.also)) and not any(map(holds, condition.unless))


def is_ruled_out(condition: FileCondition, folder: Path) -> bool:
    """By what needs no values. That spares a search through the source of a project that lacks the tool."""
    plain = [search for search in condition.also if not names_in(search.file)]
    return not all(any(matches_of(search, folder, Values({}))) for search in plain)

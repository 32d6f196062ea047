"""Tell a project's engine from its files."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.tools.model import Tool
from harness.tools.searching import files_like
from harness.tools.values import Values
from harness.validation import read_text, read_toml

_COMMENT = re.compile(r"\s*(#|//|;|--|/?\*)")


def engine_of(tool: Tool, root: Path, folder: Path, values: Values) -> tuple[str, str]:
    """With how it was told. `folder` is the project's, from `root`."""
    shared = read_toml(Path(__file__).with_suffix(".toml"))
    words = {engine: pattern for engine, pattern in shared["words"].items() if engine in tool.engines}
    places = [
        (folder, tool.engine_files, tool.engine_line),
        (folder, shared["files"], ""),
        (Path(), shared["files"], ""),
    ]
    for start, patterns, line_pattern in places:
        for file in files_like(patterns, root / start, values):
            lines = list(_lines(root / start / file, line_pattern))
            for engine, pattern in words.items():
                for number, line in lines:
                    if re.search(pattern, line, re.I):
                        return engine, f"by line {number} of {start / file}"
    if len(tool.engines) == 1:
        return tool.engines[0], f"the only one that {tool.name} supports"
    return tool.engines[0], "a guess, as no file shows one"


def _lines(file: Path, pattern: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_text(file).splitlines(), 1):
        if re.search(pattern, line) and not _COMMENT.match(line):
            yield number, line

"""The tools that installed packages describe. Ours are found as any other's are."""

from importlib.metadata import entry_points
from pathlib import Path

from harness.errors import InputError
from harness.tools.model import Tool

GROUP = "upgrade_harness.tools"


def installed_tools() -> dict[str, Tool]:
    """By key. An entry point names the path of a tool file, or of a folder of them. Another package's replaces ours."""
    tools = {}
    for point in sorted(entry_points(group=GROUP), key=lambda point: (point.module != __package__, point.name)):
        try:
            path = Path(point.load())
        except (ImportError, AttributeError, TypeError) as error:
            raise InputError(f"The entry point {point.name} of {GROUP} must name a path: {error}.") from None
        for file in sorted(path.glob("*.toml")) if path.is_dir() else [path]:
            tools[file.stem] = Tool.read(file)
    return tools

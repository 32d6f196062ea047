"""Notice the migration tools of the projects in a folder."""

from pathlib import Path

from harness.errors import unknown
from harness.tools.installed import installed_tools
from harness.tools.model import Tool
from harness.tools.projects import Project
from harness.tools.searching import DEPTH, folders_in, is_ruled_out, matches_of
from harness.tools.values import Values
from harness.validation import read_toml


def find_projects(root: Path, tool: str | None = None) -> list[Project]:
    """The nearest first. `tool` is the key of the only one to look for."""
    tools = installed_tools()
    if tool is not None and tool not in tools:
        raise unknown("tool", tool, tools)
    projects: dict[tuple[str, Path], Project] = {}
    for folder in folders_in(root):
        for candidate in [tools[tool]] if tool else tools.values():
            if project := _noticed(candidate, root, folder):
                projects.setdefault((candidate.key, project.sign_file), project)
    found = projects.values()
    return [project for project in found if not any(_replaces(other, project) for other in found)]


def none_found(tool: str | None) -> str:
    names = [each.name for key, each in installed_tools().items() if tool in (None, key)]
    return f"Found no migration tool here or up to {DEPTH} folders down, looking for {', '.join(names)}."


def _noticed(tool: Tool, root: Path, folder: Path) -> Project | None:
    for sign in tool.sign:
        if (sign.below and folder == Path()) or is_ruled_out(sign, root / folder):
            continue
        for file, groups in matches_of(sign, root / folder, Values({})):
            project = Project(tool, root, folder, file, sign, groups)
            if project.is_met():
                if file.suffix == ".toml":
                    read_toml(root / folder / file)  # it refuses a broken one
                return project.with_all_found()
    return None


def _replaces(one: Project, other: Project) -> bool:
    return other.tool.key in one.tool.replaces and other.folder.is_relative_to(one.folder)

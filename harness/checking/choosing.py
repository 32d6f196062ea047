"""Choose the one project that is checked, in the work tree and in the base."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError
from harness.tools.noticing import find_projects, none_found
from harness.tools.projects import Project

_HAS_MODULE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"


def projects_in(folder: Path, tool: str | None) -> list[Project]:
    """`tool` is a tool's key, or the file that shows it."""
    if tool and (folder / tool).is_file():
        return [project for project in find_projects(folder) if (folder / tool).samefile(folder / project.sign_file)]
    return find_projects(folder, tool)


def nearest(projects: list[Project]) -> list[Project]:
    depth = min((len(project.folder.parts) for project in projects), default=0)
    return [project for project in projects if len(project.folder.parts) == depth]


def only_one(projects: list[Project], folder: Path, tool: str | None) -> Project:
    if not projects:
        cause = f"{tool} shows no migration tool." if tool and (folder / tool).is_file() else none_found(tool)
        raise InputError(
            f"{cause} Run `check` in the project's folder, or give its command with --upgrade 'CMD {{url}}'."
        )
    if len(projects) > 1:
        keys = [project.tool.key for project in projects]
        lines = ["Found more than one migration project. Choose one:"]
        for project in projects:
            choice = project.tool.key if keys.count(project.tool.key) == 1 else project.sign_file
            lines.append(f"  --tool {choice}   for {project.tool.name}, by {project.sign_file}")
        raise InputError("\n".join(lines))
    return projects[0]


def with_python(project: Project) -> Project:
    """The first that has the tool: that on PATH, or ours, in an environment that nobody activated."""
    if project.tool.module is None:
        return project
    for python in ("python", "python3", sys.executable):
        probe = [python, "-B", "-c", _HAS_MODULE, project.tool.module]
        if shutil.which(python) and subprocess.run(probe, cwd="/", capture_output=True).returncode == 0:
            return replace(project, python=python)
    return project


def twin_in(folder: Path, project: Project) -> Project | None:
    """The same project in the base's copy, where it may have had another place."""
    found = find_projects(folder, project.tool.key)
    same = [each for each in found if each.sign_file == project.sign_file]
    moved = [each for each in found if not (project.root / each.sign_file).exists()]
    return replace((same or moved)[0], python=project.python) if len(same or moved) == 1 else None

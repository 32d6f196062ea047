"""Notice the migration tool of a project, from its files alone. None of its code is run."""

import configparser
import logging
import os
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.validation import has_tool_table, read_text

logger = logging.getLogger(__name__)

SCRIPT = "on_database.py"

_DEPTH = 3  # folders below the one that `init` runs in
_NOT_SOURCE = ("node_modules", "site-packages", "build", "dist")


@dataclass(frozen=True)
class Project:
    tool: str
    sign: Path  # the file that shows it
    upgrade: str
    populate: str  # makes an old store, once its words in capitals are filled in
    from_models: str | None = None  # installs without replaying the migrations
    boot: str | None = None


def find_projects(root: Path) -> list[Project]:
    """The nearest first."""
    run = f"{shlex.quote(_python(root))} {SCRIPT} {{url}}"
    projects = []
    for folder in _folders(root):
        for notice in (_django, _alembic):
            if project := notice(root, folder, run):
                projects.append(project)
    return projects


def _django(root: Path, folder: Path, run: str) -> Project | None:
    if "django" not in read_text(root / folder / "manage.py").lower():
        return None
    manage = _word(folder / "manage.py")
    return Project(
        "Django",
        folder / "manage.py",
        f"{run} {manage} migrate --noinput",
        f"{run} {manage} migrate then {manage} loaddata FIXTURE",
        boot=f"{run} {manage} migrate --check",
    )


def _alembic(root: Path, folder: Path, run: str) -> Project | None:
    ini, pyproject = folder / "alembic.ini", folder / "pyproject.toml"
    sign = ini if read_text(root / ini) else pyproject
    if sign == pyproject and not has_tool_table(root / pyproject, "alembic"):
        return None
    scripts = _script_location(root / ini)
    if not scripts and "current_app" in read_text(root / folder / "env.py"):
        above = "" if folder.parent == Path() else f" cd {_word(folder.parent)} then"
        upgrade = f"{run}{above} flask db upgrade --directory {_word(Path(folder.name))}"
        return Project("Flask-Migrate", ini, f"{upgrade} heads", f"{upgrade} REVISION then SEED.py")
    # Its paths start from the folder that alembic is run in, which is not always its own.
    if folder != Path() and scripts and not read_text(root / folder / scripts / "env.py") and "%" not in scripts:
        alembic, create_all = f"{run} alembic -c {_word(ini)}", f"{run} create-all {_word(ini)}"
    else:
        there = run if folder == Path() else f"{run} cd {_word(folder)} then"
        alembic, create_all = f"{there} alembic", f"{there} create-all"
    return Project("Alembic", sign, f"{alembic} upgrade heads", f"{alembic} upgrade REVISION then SEED.py", create_all)


def _script_location(ini: Path) -> str:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(ini))
    except configparser.Error as error:  # Alembic will say what is wrong. The message may quote a password
        logger.debug("Cannot read %s: %s", ini, type(error).__name__)
        return ""
    return parser.get("alembic", "script_location", fallback="")


def _python(root: Path) -> str:
    """That of the project's own environment, which needs its path only if it is not the active one."""
    on_path = "python" if shutil.which("python") else "python3"
    active = Path(shutil.which(on_path) or "/").parent
    for own in (".venv/bin/python", "venv/bin/python"):
        if (root / own).exists() and (root / own).parent != active:
            return own
    return on_path


def _folders(root: Path) -> Iterator[Path]:
    level = [Path()]
    for _ in range(_DEPTH + 1):
        yield from level
        below = []
        for folder in level:
            below += [folder / name for name in _source_folders(root / folder)]
        level = below


def _source_folders(folder: Path) -> list[str]:
    _, names, files = next(os.walk(folder), ("", [], []))  # nothing, for one that cannot be read
    if "pyvenv.cfg" in files:
        return []
    return sorted(name for name in names if not name.startswith(".") and name not in _NOT_SOURCE)


def _word(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") or str(path) == "then" else str(path))

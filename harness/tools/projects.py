"""A project with its migration tool, and the subject that a suite gets from the tool's file."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.engines.databases import MAIN, NAME
from harness.errors import InputError
from harness.schema import Table
from harness.suite.by_engine import chosen
from harness.suite.ledgers import is_known_ledger
from harness.suite.model import PHASES
from harness.tools.engines import engine_of
from harness.tools.model import Remark, Sign, Tool
from harness.tools.searching import is_met, matches_of
from harness.tools.values import Values, names_in


@dataclass(frozen=True)
class Project:
    tool: Tool
    root: Path  # the suite's folder
    folder: Path  # the project's, from `root`
    file: Path  # that shows the tool, from the project's folder
    sign: Sign
    found: Mapping[str, str] = field(default_factory=dict)  # the values that its files gave
    python: str | None = None  # for where it has no environment of its own. By default, that on PATH

    @property
    def sign_file(self) -> Path:
        return self.folder / self.file

    def engine(self) -> tuple[str, str]:
        """With how it was told."""
        return engine_of(self.tool, self.root, self.folder, self._for_searches())

    def unknown_ledgers(self) -> list[str]:
        """Those that a suite has to declare."""
        names = map(self._for_searches().in_text, self.tool.ledgers)
        return [name for name in names if not is_known_ledger(Table(name, name, ()))]

    def databases(self) -> list[str]:
        """Those beside the main one."""
        names = []
        for search in self.tool.database:
            names += [found["name"] for _, found in matches_of(search, self.root / self.folder, self._for_searches())]
        return [name for name in dict.fromkeys(names) if name != MAIN and NAME.fullmatch(name)]

    def base_queries(self, engine: str) -> dict[str, str]:
        queries = {name: chosen(sql, engine) for name, sql in self.tool.base.items()}
        return {name: self._for_searches().in_text(sql) for name, sql in queries.items() if sql}

    def notes(self) -> list[str]:
        untried = [f"{self.tool.name} is untried: {self.tool.untried}"] if self.tool.untried else []
        return [*untried, *self._remarks(self.tool.note)]

    def subject(self, helpers: Path, base: Mapping[str, Sequence[str]] | None = None) -> dict[str, Any]:
        """A suite's table. `helpers` starts from the suite's folder, and `base` has the answers to `base_queries`."""
        refusal = next(self._remarks(self.tool.refuse), None)
        if refusal:
            raise InputError(refusal)
        values, subject = self.values(helpers, base), {}
        unanswered = self.tool.base.keys() - (base or {}).keys()
        upgrade = self.tool.subject.get("upgrade")
        defaults = {"upgrade": upgrade, "fresh": upgrade}  # which also puts these two first
        for key, value in (defaults | self.tool.subject).items():
            if key not in PHASES:
                subject[key] = values.in_table(value)
            elif value and not names_in(value) & unanswered:
                subject[key] = values.in_steps(value)
        if variables := self._redirected_variables():
            subject["env"] = subject.get("env", {}) | values.in_table(variables)
        subject.pop("folder", None)
        if self._runs_in != Path():
            subject["folder"] = str(self._runs_in)
        return subject

    def models(self, helpers: Path) -> Any:
        """The steps that bring a fresh install to the models, if the tool has any."""
        return self.values(helpers).in_steps(self.tool.check.models)

    def values(self, helpers: Path, base: Mapping[str, Sequence[str]] | None = None) -> Values:
        """For commands, so their paths start from the folder in which those run."""

        def from_there(path: Path) -> str:
            return str(path) if path.is_absolute() else _word(os.path.relpath(path, self._runs_in))

        python = _own_python(self.root, self.folder)
        paths = {
            "file": self.sign_file,
            "file_folder": self.sign_file.parent,
            "folder": self.folder,
            "helpers": helpers,
            "node_bin": _node_bin(self.root, self.folder),
        }
        words = {name: [from_there(path)] for name, path in paths.items()}
        words["file_folder_name"] = [_word(self.sign_file.parent.name)]
        words["python"] = [from_there(python) if python else self.python or _python_on_path()]
        return self._with_own({**words, **(base or {})})

    @property
    def _runs_in(self) -> Path:
        return Path(self._for_searches().in_text(self.tool.subject.get("folder", str(self.folder))))

    def _for_searches(self) -> Values:
        return self._with_own({"file": [str(self.file)], "file_folder": [str(self.file.parent)], "folder": ["."]})

    def _with_own(self, built_in: Mapping[str, Sequence[str]]) -> Values:
        found = {name: [value] for name, value in self.found.items()}
        return Values({**found, **built_in}).with_fragments(self.tool.values | self.sign.values)

    def _redirected_variables(self) -> dict[str, Any]:
        variables = {}
        for redirect in self.tool.redirect:
            for _, groups in matches_of(redirect, self.root / self.folder, self._for_searches()):
                variables[groups["name"]] = redirect.value
        return variables

    def _remarks(self, remarks: Iterable[Remark]) -> Iterator[str]:
        folder, values = self.root / self.folder, self._for_searches()
        for remark in remarks:
            first = next(matches_of(remark, folder, values), None)
            if first and is_met(remark, folder, values):
                yield f"{self.folder / first[0]}: {remark.because}"

    def is_met(self) -> bool:
        return is_met(self.sign, self.root / self.folder, self._for_searches())

    def with_all_found(self) -> "Project":
        project = self
        for search in self.tool.find:
            _, groups = next(matches_of(search, self.root / self.folder, project._for_searches()), (None, {}))
            project = replace(project, found={**groups, **project.found})
        return project


def followed_by(first: Any, second: Any) -> list[Any]:
    """The steps of two phases, as a suite file writes them."""
    return [step for steps in (first, second) for step in (steps if isinstance(steps, list) else [steps])]


def _python_on_path() -> str:
    return "python" if shutil.which("python") else "python3"


def _own_python(root: Path, folder: Path) -> Path | None:
    """That of the project's own environment, which needs its path only if it is not the active one."""
    active = Path(shutil.which(_python_on_path()) or "/").parent
    for above in (folder, *folder.parents):
        for own in (above / ".venv/bin/python", above / "venv/bin/python"):
            if (root / own).exists():
                return None if (root / own).parent == active else own
    return None


def _node_bin(root: Path, folder: Path) -> Path:
    """As Node looks for it: a workspace keeps its packages above the project."""
    own = folder / "node_modules/.bin"
    places = [above / "node_modules/.bin" for above in ((root / folder), *(root / folder).parents)]
    return next((Path(os.path.relpath(place, root)) for place in places if place.is_dir()), own)


def _word(path: str) -> str:
    """Neither a flag nor the word that separates the commands of on_database.py."""
    return f"./{path}" if path.startswith("-") or path == "then" else path

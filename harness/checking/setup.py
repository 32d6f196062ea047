"""What is checked: the suite if there is one, the project's tool, and the engines."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.checking.choosing import nearest, only_one, projects_in, with_python
from harness.checking.options import OF_THE_TOOL
from harness.engines import get_engine
from harness.errors import InputError
from harness.stores.store import find_stores
from harness.suite.checking import CheckKeys
from harness.suite.loading import BASE_STORE
from harness.suite.model import PHASES, Subject, Suite
from harness.suite.reading import SUITE_FILE, suite_file, suite_of
from harness.tools.projects import Project
from harness.validation import has_tool_table, validate

logger = logging.getLogger(__name__)

Data = dict[str, Any]  # as TOML gives it
Answers = Mapping[str, Sequence[str]]  # to a tool's queries on the base's store

_ADVISORY = ("locks", "rolling")


@dataclass(frozen=True)
class Setup:
    options: Mapping[str, Any]  # those of `run`, normalised
    own: Data  # the suite file's, or nothing
    file: Path | None
    folder: Path
    tool: str | None = None  # as --tool chose it
    project: Project | None = None  # a suite with commands of its own needs none

    @classmethod
    def find(cls, options: Mapping[str, Any], start: Path, tool: str | None) -> "Setup":
        if "suite" in options:
            raise InputError("`check` judges a repository's own suite. Give --suite to `upgrade-harness run`.")
        file = start / options["config"] if "config" in options else suite_file_in(start)
        own, folder = read_suite(file) if file else {}, file.parent.resolve() if file else start
        setup = cls(options, own, file, folder, tool)
        chosen = tool or setup.keys.tool
        projects = projects_in(folder, chosen)
        if setup.has_own_commands and not chosen:
            projects = nearest(projects)  # as `init` chose, when it wrote the commands
            if len(projects) != 1:
                return setup
        return replace(setup, project=with_python(only_one(projects, folder, chosen)))

    @property
    def origin(self) -> object:
        return self.file or "The command line"

    @cached_property
    def keys(self) -> CheckKeys:
        return validate(CheckKeys, self._table("check"), f"{self.origin}, in [check]")

    @property
    def has_own_commands(self) -> bool:
        return "upgrade" in self.options or "upgrade" in self._table("subject") or "extends" in self.own

    @cached_property
    def advisory(self) -> list[str]:
        """The trials that nobody asked for or turned off. Whoever gives `old` has chosen how to try the old release."""
        decided = {*self.options, *self.own}
        if "old" in self.options or "old" in self._table("subject"):
            decided.add("rolling")
        return [name for name in _ADVISORY if name not in decided]

    @property
    def wants_tools_downgrade(self) -> bool:
        return self.options.get("downgrade") == OF_THE_TOOL and "downgrade" not in self._table("subject")

    @property
    def run_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if (name, value) != ("downgrade", OF_THE_TOOL)}

    def data(self, answers: Answers | None = None) -> Data:
        """The suite, with what `check` implies and what the tool gives."""
        data = {"fill": True, **dict.fromkeys(self.advisory, True), **deepcopy(self.own), "strict": True}
        if self.project and not self.has_own_commands:
            data["subject"] = self.subject_from(self.project) | self._phases_of(self._table("subject"))
            data.setdefault("databases", self.project.databases())
        if self.project and self.wants_tools_downgrade:
            downgrade = self.project.subject(self.project.tool.folder, answers).get("downgrade", [])
            data["subject"] = self._table("subject") | data.get("subject", {}) | {"downgrade": downgrade}
        if isinstance(data.get("ledger", []), list):
            data["ledger"] = [*data.get("ledger", []), *self.tools_ledgers]
        return data

    @property
    def tools_ledgers(self) -> list[Data]:
        return [{"table": name, "database": "*"} for name in self.project.unknown_ledgers()] if self.project else []

    @cached_property
    def suite(self) -> Suite:
        return suite_of(self.data(), self.run_options, self.origin)

    def subject_from(self, project: Project) -> Data:
        """The tool's, with the suite's variables and limits. A downgrade must be asked for."""
        subject, own = project.subject(project.tool.folder), self._table("subject")
        subject.pop("downgrade", None)
        merged = subject | {key: value for key, value in own.items() if key not in (*PHASES, "folder")}
        if isinstance(own.get("env"), dict):
            merged["env"] = own["env"] | subject.get("env", {})
        return merged

    def models_of(self, project: Project | None, subject: Subject) -> Subject | None:
        """A subject whose upgrade brings a fresh install to the models."""
        if self.keys.models is not None:
            return running(subject, self.steps_of("models")) if self.keys.models else None
        if project is None or project.tool.check.models is None:
            return None
        try:
            table = self.subject_from(project) | {"upgrade": project.models(project.tool.folder)}
        except InputError as error:  # the tool's commands are refused, and the suite has its own
            logger.info("The models are not compared: %s", error)
            return None
        tools = validate(Subject, table, project.tool.name)
        return running(tools, tools.upgrade).model_copy(update={"timeout": subject.timeout})

    def steps_of(self, key: str) -> Any:
        """Those of a key of `[check]`."""
        try:
            return validate(Subject, {"upgrade": getattr(self.keys, key)}, self.origin).upgrade
        except InputError as error:
            raise InputError(str(error).replace(": upgrade", f": check.{key}")) from None

    @cached_property
    def stores(self) -> list[str]:
        """The suite's, without a folder that nobody has recorded into yet."""
        return [path for path in self.suite.stores or () if (self.folder / path).exists()]

    @cached_property
    def engines(self) -> tuple[list[str], str]:
        """With how they were told."""
        listed = self.suite.engines or []
        if asked := self.options.get("engines"):
            labels = []
            for name in asked:
                get_engine(name)  # refuses one that does not exist
                labels += [label for label in listed if label.partition("@")[0] == name] or [name]
            return list(dict.fromkeys(labels)), "as --engine says"
        if listed:
            return list(listed), "as the suite says"
        stores = [store for path in self.stores for store in find_stores(self.folder / path, ()) if not store.born]
        if recorded := [name for name in self.suite.default_engines if any(each.runs_on(name) for each in stores)]:
            return recorded, "as the suite's stores are"
        engine, how = self.project.engine() if self.project else ("sqlite", "a guess, because no file names one")
        return [engine], f"{how} (--engine names another)"

    def check_downgrade(self) -> None:
        if not self.wants_tools_downgrade:
            return
        if not (self.project and "downgrade" in self.project.tool.subject):
            name = self.project.tool.name if self.project else "This project"
            raise InputError(f"{name} has no downgrade that `check` knows. Give the command: --downgrade CMD.")
        if self.stores and self.options.get("stores") != [BASE_STORE]:
            raise InputError("The tool's downgrade goes back to the base, and not to other stores. Add --store base.")

    def account(self) -> Iterator[str]:
        if self.file:
            yield f"Suite:   {self.file.name}"
        for path in self.suite.stores or ():
            yield f"Stores:  {path}" if path in self.stores else f"Stores:  none from {path}, which does not exist"
        if self.has_own_commands:
            yield f"Tool:    the commands of {'--upgrade' if 'upgrade' in self.options else 'the suite'}"
        elif self.project:
            yield f"Tool:    {self.project.tool.name}, by {self.project.sign_file}"
        if self.suite.databases:
            yield f"Beside the main database: {', '.join(self.suite.databases)}"
        engines, how = self.engines
        yield f"Engine:  {', '.join(engines)}, {how}"
        yield from self.project.notes() if self.project else ()

    def _table(self, name: str) -> Data:
        table = self.own.get(name, {})
        if not isinstance(table, dict):
            raise InputError(f"{self.origin}: {name} must be a table. Write [{name}] above its keys.")
        return table

    @staticmethod
    def _phases_of(subject: Data) -> Data:
        return {key: value for key, value in subject.items() if key in PHASES}


def running(subject: Subject, steps: Any) -> Subject:
    """With these steps as its only ones. They are its upgrade, whatever they do."""
    return subject.model_copy(update={**{phase: [] for phase in PHASES}, "upgrade": steps, "preload": []})


def with_variables(subject: Subject, variables: Mapping[str, str]) -> Subject:
    return subject.model_copy(update={"env": {**subject.env, **variables}})


def suite_file_in(folder: Path) -> Path | None:
    if (folder / SUITE_FILE).exists():
        return folder / SUITE_FILE
    return folder / "pyproject.toml" if has_tool_table(folder / "pyproject.toml", "upgrade-harness") else None


def read_suite(file: Path) -> Data:
    data, _, _ = suite_file({"config": file}, Path())
    return data

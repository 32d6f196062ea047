"""A suite's subject, ready to be launched from its folder."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness.errors import InputError
from harness.report.text import without_passwords
from harness.run import output
from harness.run.launchers import Launch, Launchers, LauncherSetup
from harness.run.withheld import Inheritance
from harness.suite.model import Suite

_VERSION_SECONDS, _LONGEST_VERSION = 60, 200
_NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"  # Python reads it on starting, which for a callable is before its step


class SubjectRunner:
    def __init__(self, suite: Suite, folder: Path, scratch: Path) -> None:
        """`scratch` is the run's private folder."""
        self.suite, self.folder, self.scratch = suite, folder.absolute(), scratch
        python, virtualenv = Path(sys.executable), None
        if suite.subject.virtualenv:
            virtualenv = self.folder / os.path.expanduser(suite.subject.virtualenv)  # noqa: PTH111 (it never raises)
            python = _python_of(virtualenv)
        working_folder = self.folder / suite.subject.folder
        if not os.path.isdir(working_folder):  # noqa: PTH112 (it never raises)
            raise InputError(f"subject.folder: there is no folder {working_folder}. Give a path from the suite's.")
        self.inheritance = Inheritance.of({self.folder, working_folder}, suite.subject.inherit, virtualenv)
        variables = self.inheritance.variables()
        if isinstance(no_bytecode := suite.subject.env.get(_NO_BYTECODE), str):
            variables[_NO_BYTECODE] = no_bytecode
        setup = LauncherSetup(working_folder, variables, suite.subject.preload, scratch, python)
        self.launchers = Launchers(setup)

    def close(self) -> None:
        self.launchers.close()

    @property
    def withheld(self) -> list[str]:
        """The variables that it does not get, and that the suite does not set either."""
        postures = self.suite.postures.values()
        return [
            name
            for name in self.inheritance.withheld
            if name not in self.suite.subject.env and not all(name in posture.env for posture in postures)
        ]

    def version(self) -> str | None:
        """A command that fails does not stop the run. The reports then say why the version is unknown."""
        version = self.suite.subject.version
        if version is None:
            return None
        text = version.text or self._first_line_of(version.run or [])
        return " ".join(without_passwords(text).split())[:_LONGEST_VERSION]

    def _first_line_of(self, words: list[str]) -> str:
        """The command is given no database, and inherits none."""
        timeout = min(self.suite.subject.timeout, _VERSION_SECONDS)
        with tempfile.TemporaryDirectory(dir=self.scratch) as files, self.launchers.borrow() as launcher:
            launch = Launch(words, self.inheritance.variables(), timeout, Path(files))
            ending = launcher.run(launch)
            stdout, everything = (output.read(Path(files, name), {}).strip() for name in ("stdout", "output"))
        if ending.ended == "timeout":
            return f"unknown: {words[0]} did not finish in time"
        if ending.ended == "unstarted":
            return f"unknown: {ending.problem(launch)}"
        if problem := ending.problem(launch):
            return f"unknown: {words[0]} {problem}"
        return (stdout or everything).partition("\n")[0] or f"unknown: {words[0]} printed nothing"


def _python_of(virtualenv: Path) -> Path:
    python = virtualenv / "bin" / "python"
    if "\0" in str(python) or not shutil.which(python):
        raise InputError(
            f"subject.virtualenv: {virtualenv} has no bin/python that runs. Create the environment and install the "
            "subject in it, or name another folder."
        )
    return python

"""A tool file: how to recognise a migration tool in a project, and how to run it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PrivateAttr

from harness.suite.by_engine import ByEngine, PerEngine
from harness.suite.declarations import Names, Text
from harness.suite.fields import EngineName
from harness.validation import Model, OneOrMore, read_toml, validate


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    return pattern


def _has_a_name(pattern: str) -> str:
    if "name" not in re.compile(pattern).groupindex:
        raise ValueError("put the name in a group: (?P<name>...)")
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


class FileSearch(Model):
    """It holds if one of the files exists, with what it `has` and without what it `lacks`."""

    file: Names
    has: Pattern = ""
    lacks: Pattern | None = None


class FileCondition(FileSearch):
    also: list[FileSearch] = []
    unless: list[FileSearch] = []


class Sign(FileCondition):
    below: bool = False  # it holds only in a folder below the suite's
    values: dict[str, str] = {}


class Remark(FileCondition):
    because: Text


class Naming(FileSearch):
    has: Annotated[Pattern, AfterValidator(_has_a_name)]


class Redirect(Naming):
    value: Annotated[str | PerEngine[str], ByEngine(str)]


class ForCheck(Model):
    models: Any = None  # steps, as in a suite


class ForInit(Model):
    populate: Text | None = None
    from_models: Text | None = None


class Tool(Model):
    format: Literal[1]
    name: Text
    engines: Annotated[list[EngineName], Field(min_length=1)]
    ledgers: OneOrMore[Text] = []
    helpers: OneOrMore[Text] = []
    replaces: OneOrMore[Text] = []
    untried: Text | None = None
    module: Text | None = None  # that the project's Python must have
    engine_files: OneOrMore[Text] = []
    engine_line: Pattern = ""
    sign: Annotated[list[Sign], Field(min_length=1)]
    values: dict[str, str] = {}
    find: list[FileSearch] = []
    redirect: list[Redirect] = []
    database: list[Naming] = []
    refuse: list[Remark] = []
    note: list[Remark] = []
    subject: dict[str, Any]  # it is validated as a suite's, once its values are filled in
    check: ForCheck = ForCheck()
    base: dict[str, Annotated[str | PerEngine[str], ByEngine(Text)]] = {}
    init: ForInit = ForInit()

    _file: Path = PrivateAttr()

    @classmethod
    def read(cls, file: Path) -> "Tool":
        tool = validate(cls, read_toml(file), file)
        tool._file = file
        return tool

    @property
    def key(self) -> str:
        return self._file.stem

    @property
    def folder(self) -> Path:
        return self._file.parent

"""The suite file: a subject with its stores, postures and expectations."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, create_model, model_validator

from harness import extensions
from harness.engines import DEFAULT_ENGINES
from harness.engines.settings import Settings
from harness.errors import HarnessError
from harness.suite.checking import CheckKeys
from harness.suite.declarations import Intent, Names, Text
from harness.suite.fields import TEXT_SCHEMA, EngineLabel, Environment
from harness.suite.postures import Posture
from harness.suite.servers import ServerKeys
from harness.suite.severity import Severities
from harness.validation import AlsoWritten, Model
from harness.wording import nearest

PHASES = ("upgrade", "fresh", "boot", "plan", "old", "downgrade", "recover")

_DATABASE_PLACEHOLDER = re.compile(r"(?<!\$)\{(url|dsn|uri|path|database)\}")


def _words(command: object) -> object:
    try:
        return shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise ValueError(f"cannot split the command into words: {error}") from None


def _steps(value: object) -> list[object]:
    return [
        {"run": step} if isinstance(step, str) else step for step in (value if isinstance(value, list) else [value])
    ]


Words = Annotated[list[str], BeforeValidator(_words), AlsoWritten(lambda words: [words, TEXT_SCHEMA])]


class Step(Model):
    run: Annotated[Words, Field(min_length=1)] | None = None
    call: Text | None = None
    args: Words = ["{url}"]
    name: Text | None = None
    exits: list[int] = [0]
    timeout: PositiveFloat | None = None
    explains_from: Text | None = None  # if it fails and prints this text, the finding quotes all from that line on
    reads_database_url: bool = False

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.run is None) == (self.call is None):
            raise ValueError("a step has either `run`, a command, or `call`, a Python function")
        if self.call and not re.fullmatch(r"[\w.]+:[\w.]+", self.call):
            raise ValueError(f"write {self.call!r} as package.module:function")
        if self.run and "args" in self.model_fields_set:
            raise ValueError("`args` goes with `call`. Put a command's arguments in `run`")
        return self

    @property
    def words(self) -> list[str]:
        return self.run or self.args


Steps = Annotated[
    list[Step],
    BeforeValidator(_steps),
    AlsoWritten(
        lambda steps: [steps | {"items": {"anyOf": [steps["items"], TEXT_SCHEMA]}}, steps["items"], TEXT_SCHEMA]
    ),
]


def _version(value: object) -> object:
    if not isinstance(value, str | dict):  # as a number, 1.10 would be 1.1
        raise ValueError('write it in quotes, or give a command: { run = "myapp --version" }')
    return {"text": value} if isinstance(value, str) else value


class Version(Model):
    """The subject's version for the reports: text, or a command that prints it."""

    text: Text | None = None
    run: Annotated[Words, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.text is None) == (self.run is None):
            raise ValueError("a version has either `text` or `run`")
        return self


class Subject(Model):
    upgrade: Annotated[Steps, Field(min_length=1)]
    fresh: Steps = []
    boot: Steps = []
    plan: Steps = []
    old: Steps = []
    downgrade: Steps = []
    recover: Steps = []
    version: Annotated[Version, BeforeValidator(_version), AlsoWritten(lambda table: [table, TEXT_SCHEMA])] | None = (
        None
    )
    env: Environment = {}
    inherit: list[str] = []
    preload: list[str] = []
    timeout: PositiveFloat = 600
    reads_database_url: bool = False

    def steps(self, phase: str) -> dict[str, Step]:
        """By name. One that has none is named for its phase, and numbered if it has company."""
        steps: list[Step] = getattr(self, phase)
        return {
            step.name or (f"{phase}-{number}" if len(steps) > 1 else phase): step
            for number, step in enumerate(steps, 1)
        }


class Suite(Intent, ServerKeys, Severities):
    format: Literal[1] = 1
    stores: Names | None = None
    engines: Annotated[list[EngineLabel], Field(min_length=1)] | None = None
    default_engines: Annotated[list[EngineLabel], Field(min_length=1)] = list(DEFAULT_ENGINES)
    extends: Text | None = None
    superuser: bool = False
    hide_values: bool = False
    jobs: PositiveInt = Field(default_factory=lambda: min(os.cpu_count() or 1, 4))
    subject: Subject
    check: CheckKeys = CheckKeys()
    postures: Annotated[dict[Text, Posture], Field(min_length=1)] = Field(
        default_factory=lambda: {"default": Posture()}
    )

    def settings(self, posture: str, engine: str) -> Settings:
        return self.postures[posture].settings(engine.partition("@")[0], self.superuser)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        problems = [*self._step_problems(), *self._refusal_problems()]
        if problems:
            raise ValueError(problems[0])
        return self

    def _step_problems(self) -> Iterator[str]:
        subject = self.subject
        through_environment = all(
            _names_the_database({**subject.env, **posture.env}.values()) for posture in self.postures.values()
        )
        for phase in PHASES:
            if len(subject.steps(phase)) != len(getattr(subject, phase)):
                yield f"subject.{phase}: two steps have the same name"
            for name, step in subject.steps(phase).items():
                told = subject.reads_database_url or step.reads_database_url or through_environment
                if not (told or _names_the_database(step.words)):
                    yield (
                        f"subject.{phase}: the step {name!r} does not name the database, so it could reach a real "
                        "one. Put {url}, {dsn}, {uri}, {path} or {database} in it, or if it reads DATABASE_URL, set "
                        "reads_database_url = true (--reads-database-url)"
                    )

    def _refusal_problems(self) -> Iterator[str]:
        steps = self.subject.steps("upgrade")
        for number, refusal in enumerate(self.refusal, 1):
            name = refusal.step or (next(iter(steps)) if len(steps) == 1 else "")
            if name not in steps:
                yield f"refusal[{number}].step must name a step of the upgrade. {nearest(name, steps)}"
            elif refusal.exit in steps[name].exits:
                yield f"refusal[{number}].exit is {refusal.exit}, which is a success for the step {name!r}"
            if refusal.boots is not None and not self.subject.boot:
                yield f"refusal[{number}].boots needs subject.boot"


@cache
def with_added_keys() -> type[Suite]:
    """The model of a suite file: `Suite`, and the options of every installed check and trial."""
    added = dict.fromkeys(each.Options for each in extensions.all_installed() if each.Options.model_fields)
    ours = {field.alias or name for name, field in Suite.model_fields.items()}
    for options in added:
        if taken := ours & options.model_fields.keys():
            raise HarnessError(f"{options.__module__} adds the key {min(taken)}, which a suite already has.")
    bases: Any = (Suite, *added)
    model: type[Suite] = create_model("Suite", __base__=bases)
    return model


def _names_the_database(words: Iterable[Any]) -> bool:
    return any(_DATABASE_PLACEHOLDER.search(word) for word in words)

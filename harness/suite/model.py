"""The suite file: a subject with its stores, postures and expectations."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt, create_model, model_validator

from harness import extensions
from harness.engines import DEFAULT_ENGINES, ENGINES
from harness.engines.databases import MAIN, checked_name, variable_of
from harness.engines.settings import Settings
from harness.errors import HarnessError
from harness.suite.by_engine import ByEngine, PerEngine, chosen
from harness.suite.checking import CheckKeys
from harness.suite.declarations import Names, Release, Text
from harness.suite.fields import TEXT_SCHEMA, EngineLabel, Environment
from harness.suite.intent import Intent
from harness.suite.postures import Posture
from harness.suite.servers import ServerKeys
from harness.suite.severity import Severities
from harness.validation import AlsoWritten, Model, OneOrMore
from harness.wording import nearest

PHASES = ("upgrade", "via", "fresh", "boot", "plan", "old", "downgrade", "recover")

_DATABASE_PLACEHOLDER = re.compile(r"(?<!\$)\{(url(\+\w+)?|dsn|uri|jdbc|path|database)(:[\w-]+)?\}")


def _words(command: object) -> object:
    try:
        return shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise ValueError(f"cannot split the command into words: {error}") from None


def _steps(value: object) -> list[object]:
    steps = value if isinstance(value, list) else [value]
    return [{"run": step} if isinstance(step, str) else step for step in steps]


Words = Annotated[list[str], BeforeValidator(_words), AlsoWritten(lambda words: [words, TEXT_SCHEMA])]


class Step(Model):
    run: Annotated[Words, Field(min_length=1)] | None = None
    call: Text | None = None
    args: Words = ["{url}"]
    name: Text | None = None
    release: Release | None = None  # of a step of `via`: it runs on the stores that are older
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
Phase = Annotated[list[Step] | PerEngine[list[Step]], ByEngine(Steps, may_be_table=True)]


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


_VersionOrText = Annotated[Version, BeforeValidator(_version), AlsoWritten(lambda table: [table, TEXT_SCHEMA])]


def _not_empty(phase: Phase) -> Phase:
    if not all(phase.values() if isinstance(phase, PerEngine) else [phase]):
        raise ValueError("give at least 1 step")
    return phase


class Subject(Model):
    upgrade: Annotated[Phase, AfterValidator(_not_empty)]
    via: Phase = []  # the releases on the way, which run once, before `upgrade`
    fresh: Phase = []
    boot: Phase = []
    plan: Phase = []
    old: Phase = []
    downgrade: Phase = []
    recover: Phase = []
    version: _VersionOrText | None = None
    env: Environment = {}
    folder: Text = "."
    virtualenv: Text | None = None
    inherit: list[str] = []
    preload: list[str] = []
    timeout: PositiveFloat = 600
    reads_database_url: bool = False

    def steps(self, phase: str) -> dict[str, Step]:
        """By name. Where the phase differs by engine, they are those of all the engines."""
        steps: Phase = getattr(self, phase)
        found: dict[str, Step] = {}
        for each in steps.values() if isinstance(steps, PerEngine) else [steps]:
            found |= _by_name(each, phase)
        return found

    def for_engine(self, engine: str) -> Self:
        phases = {phase: chosen(getattr(self, phase), engine) or [] for phase in PHASES}
        return self.model_copy(update={**phases, "env": _variables_for(engine, self.env)})


def _beside_main(names: list[str]) -> list[str]:
    others = [name for name in dict.fromkeys(names) if name != MAIN]
    if len(set(map(variable_of, [MAIN, *others]))) <= len(others):
        raise ValueError("two of these names differ only in case, or in a hyphen. Rename one")
    return others


class Suite(Intent, ServerKeys, Severities):
    format: Literal[1] = 1
    stores: Names | None = None
    engines: Annotated[list[EngineLabel], Field(min_length=1)] | None = None
    default_engines: Annotated[list[EngineLabel], Field(min_length=1)] = list(DEFAULT_ENGINES)
    databases: Annotated[OneOrMore[Annotated[str, AfterValidator(checked_name)]], AfterValidator(_beside_main)] = []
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

    def variables(self, posture: str, engine: str) -> dict[str, str]:
        """Those that it sets for a cell's steps, with their placeholders."""
        return _variables_for(engine, self.subject.env) | _variables_for(engine, self.postures[posture].env)

    def for_engine(self, engine: str) -> Self:
        """With the steps that the subject has on this engine."""
        return self.model_copy(update={"subject": self.subject.for_engine(engine)})

    def problem_on(self, engine: str) -> str | None:
        """Why its steps cannot run on this engine."""
        suite = self.for_engine(engine)
        if not suite.subject.upgrade:
            return f"subject.upgrade has no steps for {engine}. Give it the key {engine.partition('@')[0]}, or default"
        return next(suite._step_problems(engine), None)

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        """Flags choose the engines too, so a problem of only some is left to their cells."""
        engines = [engine for engine in ENGINES if chosen(self.subject.upgrade, engine)]
        if all(map(self.problem_on, engines)):
            raise ValueError(self.problem_on(engines[0]))
        if problem := next(self._refusal_problems(), None):
            raise ValueError(problem)
        return self

    def _step_problems(self, engine: str) -> Iterator[str]:
        subject = self.subject
        through_environment = all(
            _names_the_database(self.variables(posture, engine).values()) for posture in self.postures
        )
        for phase in PHASES:
            if len(subject.steps(phase)) != len(getattr(subject, phase)):
                yield f"subject.{phase}: two steps have the same name"
            for name, step in subject.steps(phase).items():
                if step.release and phase != "via":
                    yield f"subject.{phase}: only a step of `via` has a `release`. Put earlier releases there"
                told = subject.reads_database_url or step.reads_database_url or through_environment
                if not (told or _names_the_database(step.words)):
                    yield (
                        f"subject.{phase}: the step {name!r} does not name the database, so it could reach a real "
                        "one. Put {url}, {dsn}, {uri}, {jdbc}, {path} or {database} in it, or if it reads "
                        "DATABASE_URL, set reads_database_url = true (--reads-database-url)"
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


def _by_name(steps: list[Step], phase: str) -> dict[str, Step]:
    """One that has no name is named for its phase, and numbered if the phase has several."""
    if len(steps) == 1:
        return {steps[0].name or phase: steps[0]}
    return {step.name or f"{phase}-{number}": step for number, step in enumerate(steps, 1)}


def _variables_for(engine: str, variables: Environment) -> dict[str, str]:
    found = {name: chosen(value, engine) for name, value in variables.items()}
    return {name: value for name, value in found.items() if value is not None}


def _names_the_database(words: Iterable[Any]) -> bool:
    return any(_DATABASE_PLACEHOLDER.search(word) for word in words)

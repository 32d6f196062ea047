"""Kinds of value that several parts of a suite file take."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from harness.engines import ENGINES, get_engine
from harness.errors import InputError
from harness.suite.by_engine import ByEngine, PerEngine
from harness.wording import nearest


def _engine(name: str) -> str:
    if name not in ENGINES:
        raise ValueError(f"unknown engine {name!r}. {nearest(name, ENGINES)}")
    return name


def _engine_label(label: str) -> str:
    if _engine(label.partition("@")[0]) != label:
        try:
            get_engine(label)
        except InputError as error:
            raise ValueError(str(error)) from None
    return label


def _variable_names(variables: object) -> object:
    for name in variables if isinstance(variables, dict) else ():
        if not name or "=" in name or "\0" in name:
            raise ValueError(f"{name!r} cannot be an environment variable")
    return variables


def _variable_text(value: object) -> object:
    """TOML users write DEBUG = 1 and mean the text."""
    if isinstance(value, str) and "\0" in value:
        raise ValueError("text with a zero byte cannot be an environment variable")
    return str(value).lower() if isinstance(value, bool | int | float) else value


TEXT_SCHEMA = {"type": "string"}
_SCALAR_SCHEMA = {"type": ["string", "number", "boolean"]}
SCALARS_SCHEMA = {"type": "object", "additionalProperties": _SCALAR_SCHEMA}

EngineName = Annotated[str, AfterValidator(_engine)]
EngineLabel = Annotated[str, AfterValidator(_engine_label)]
_Variable = Annotated[str, BeforeValidator(_variable_text), WithJsonSchema(_SCALAR_SCHEMA)]
Environment = Annotated[
    dict[str, Annotated[str | PerEngine[str], ByEngine(_Variable)]], BeforeValidator(_variable_names)
]

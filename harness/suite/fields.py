"""Kinds of value that several parts of a suite file take."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from harness.engines import ENGINES, get_engine
from harness.errors import InputError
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


def _variables(value: object) -> object:
    """TOML users write DEBUG = 1 and mean the text."""
    if not isinstance(value, dict):
        return value
    variables = {}
    for name, given in value.items():
        if not name or "=" in name or "\0" in f"{name}{given}":
            raise ValueError(f"{name!r} cannot be an environment variable")
        variables[name] = str(given).lower() if isinstance(given, bool | int | float) else given
    return variables


TEXT_SCHEMA = {"type": "string"}
SCALARS_SCHEMA = {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean"]}}

EngineName = Annotated[str, AfterValidator(_engine)]
EngineLabel = Annotated[str, AfterValidator(_engine_label)]
Environment = Annotated[dict[str, str], BeforeValidator(_variables), WithJsonSchema(SCALARS_SCHEMA)]

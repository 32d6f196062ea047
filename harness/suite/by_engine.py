"""A value of a suite file that differs by engine: `{ sqlite = "{uri}", default = "{dsn}" }`."""

from difflib import get_close_matches
from types import GenericAlias
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import core_schema

from harness.engines import ENGINES, get_engine
from harness.wording import nearest

Value = TypeVar("Value")

DEFAULT = "default"


class PerEngine(dict[str, Value]):
    """By an engine's name, or `default`."""


def chosen(value: Value | PerEngine[Value], engine: str) -> Value | None:
    """What holds on one engine, if anything does."""
    if not isinstance(value, PerEngine):
        return value
    own = get_engine(engine)
    keys = [own.name]
    # Embedded libSQL can take SQLite's commands. A libSQL server cannot, for it has no file.
    if (own.server_spec is None) == (get_engine(own.dialect).server_spec is None):
        keys.append(own.dialect)
    return next((value[key] for key in (*keys, DEFAULT) if key in value), None)


def _key(name: str) -> str:
    if name not in (*ENGINES, DEFAULT):
        raise ValueError(f"unknown engine {name!r}. {nearest(name, [*ENGINES, DEFAULT])}")
    return name


class ByEngine:
    """Annotates a value that is either of the type `plain`, or a table of that type by engine."""

    def __init__(self, plain: Any, *, may_be_table: bool = False) -> None:
        self._plain, self._may_be_table = plain, may_be_table

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        return core_schema.no_info_wrap_validator_function(self._validate, handler.generate_schema(self._plain))

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        plain = handler(schema)
        table = {"type": "object", "propertyNames": {"enum": [*ENGINES, DEFAULT]}, "additionalProperties": plain}
        return {"anyOf": [plain, table | {"minProperties": 1}]}

    def _validate(self, value: Any, as_plain: Any) -> Any:
        if not (isinstance(value, dict) and self._is_by_engine(value)):
            return as_plain(value)
        table: Any = GenericAlias(dict, (Annotated[str, AfterValidator(_key)], self._plain))
        return PerEngine(TypeAdapter(table).validate_python(value, strict=True))

    def _is_by_engine(self, table: dict[str, Any]) -> bool:
        """A misspelt engine counts too, so that the error can name the right one."""
        if not self._may_be_table:
            return bool(table)
        return any(get_close_matches(key, [*ENGINES, DEFAULT], cutoff=0.7) for key in table)

"""Read the files that users write, however their editor saved them, and say what is wrong with one."""

import json
import logging
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, GetJsonSchemaHandler, ValidationError

from harness.errors import InputError
from harness.wording import nearest

MAX_BYTES = 8 * 2**20
FORMAT = 1

_PASTED = {
    "```": "a Markdown fence. Remove it",
    "\N{NO-BREAK SPACE}": "a no-break space. Type a plain one",
    "\N{LEFT DOUBLE QUOTATION MARK}": "curly quotes. Type straight ones",
    "\N{LEFT SINGLE QUOTATION MARK}": "curly quotes. Type straight ones",
}

Item = TypeVar("Item")
Parsed = TypeVar("Parsed", bound=BaseModel)


class AlsoWritten:
    """Tells the JSON Schema of the short forms that a validator takes. `forms` gets the long form's schema."""

    def __init__(self, forms: Callable[[dict[str, Any]], list[dict[str, Any]]]) -> None:
        self._forms = forms

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": self._forms(handler(core_schema))}


OneOrMore = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    AlsoWritten(lambda many: [many, many["items"]]),
]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


def encoding_of(start: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with a byte order mark or without."""
    return json.detect_encoding(start)


def read_toml(path: Path) -> dict[str, Any]:
    return _read(path, tomllib.loads, "TOML")


def has_tool_table(pyproject: Path, tool: str) -> bool:
    """A broken file is refused only if it seems to have the table. Any other is no business of ours."""
    text = read_text(pyproject)
    if tool not in text:
        return False
    try:
        tools = read_toml(pyproject).get("tool")
    except InputError:
        if f"[tool.{tool}" in text:
            raise
        return False
    return isinstance(tools, dict) and tool in tools


def read_text(path: Path) -> str:
    """To look for signs in a project's file. One that is absent, unreadable or huge has none."""
    try:
        raw = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_BYTES else b""
    except (OSError, ValueError) as error:
        logging.getLogger(__name__).debug("Cannot read %s: %s", path, error)
        return ""
    return "\n".join(raw.decode(encoding_of(raw), "replace").splitlines())


def read_json(path: Path, limit: int = MAX_BYTES) -> dict[str, Any]:
    return _read(path, lambda text: json.loads(text, object_pairs_hook=_without_repeats), "JSON", limit)


def refuse_newer(data: dict[str, Any], origin: object) -> None:
    version = data.get("format", FORMAT)
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{origin} has format {version}, and this release reads format {FORMAT}. Upgrade it.")


def validate(model: type[Parsed], data: dict[str, Any], origin: object) -> Parsed:
    refuse_newer(data, origin)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the first says more.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError("\n".join(f"{origin}: {explain(problem, model)}" for problem in problems[:10])) from None


def _read(path: Path, parse: Callable[[str], Any], kind: str, limit: int = MAX_BYTES) -> dict[str, Any]:
    text = ""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
        if len(raw) > limit:
            raise InputError(f"{path} is over the limit of {limit // 2**20} MB.")
        text = raw.decode(encoding_of(raw)).replace("\r\n", "\n").replace("\r", "\n")
        data = parse(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. No setting needs more than 10 levels.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid {kind}: {error}.{_sign_of_pasting(text, error)}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} must hold one {kind} object.")
    return data


def _sign_of_pasting(text: str, error: ValueError) -> str:
    """A line that was copied from a page or a chat can look right in an editor."""
    place = re.search(r"line (\d+),? column \d+(\)| \(char \d+\))$", str(error))
    if place is None:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    for sign, way_out in _PASTED.items():
        if sign in line:
            return f" That line has {way_out}."
    return ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} appears twice")
        found[key] = value
    return found


def explain(problem: Any, model: type[BaseModel] | None = None) -> str:
    """One of pydantic's errors, in a user's words."""
    location = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if model and problem["type"] == "extra_forbidden":
        return f"unknown key {key}. {nearest(location[-1], _keys_at(model, location[:-1]))}"
    if problem["type"] == "missing":
        return f"the key {key} is missing."
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{key}: {message}." if key else f"{message}."


def _keys_at(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for position, part in enumerate(location):
        if part in fields and (inner := next(_models_in(fields[str(part)].annotation), None)):
            return _keys_at(inner, location[position + 1 :])
    return list(fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)

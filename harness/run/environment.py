"""What a step is told: its variables, and the values of its placeholders."""

import os
import re
from collections.abc import Mapping

from harness.engines import Database
from harness.engines.databases import MAIN, variable_of
from harness.errors import InputError
from harness.wording import nearest

_PLACEHOLDER = re.compile(r"(?<!\$)\{(?P<name>\w+)(?:(?<=\{url)\+(?P<driver>\w+))?(?::(?P<database>[\w-]+))?\}")
_OF_THE_URL = "url:"


def placeholders_of(databases: Mapping[str, Database]) -> dict[str, str]:
    """With several databases, each also has them under its own name, as `url:logs`."""
    values = databases[MAIN].placeholders()
    for name, database in databases.items() if len(databases) > 1 else ():
        values |= {f"{key}:{name}": value for key, value in database.placeholders().items()}
    return values


def database_variables(values: Mapping[str, str]) -> dict[str, str]:
    others = {variable_of(name): values[f"dsn:{name}"] for name in _databases_in(values) if name != MAIN}
    return {"DATABASE_URL": values["dsn"], **others}


def filled(word: str, values: Mapping[str, str]) -> str:
    def value_of(found: re.Match[str]) -> str:
        name, database = found["name"], found["database"]
        value = values.get(f"{name}:{database}" if database else name)
        if value is None:
            if f"{name}:{MAIN}" in values:
                raise InputError(
                    f"{found[0]} names no database of the suite. {nearest(database, _databases_in(values))}"
                )
            return found[0]
        return _with_driver(value, found["driver"]) if found["driver"] else value

    return _PLACEHOLDER.sub(value_of, word)


def _databases_in(values: Mapping[str, str]) -> list[str]:
    return [key.removeprefix(_OF_THE_URL) for key in values if key.startswith(_OF_THE_URL)]


def _with_driver(url: str, driver: str) -> str:
    scheme, _, rest = url.partition(":")
    return f"{scheme.partition('+')[0]}+{driver}:{rest}"


def with_hook(environment: Mapping[str, str], hook: Mapping[str, str]) -> dict[str, str]:
    """The variables through which the harness reaches into a subject. A search path is added to, not replaced."""
    merged = dict(environment)
    for name, value in hook.items():
        is_list = name.endswith("PATH") and merged.get(name)
        merged[name] = os.pathsep.join([value, merged[name]]) if is_list else value
    return merged

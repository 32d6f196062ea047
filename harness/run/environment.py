"""What a step is told: its variables, and the values of its placeholders."""

import os
import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+|url\+\w+)\}")


def filled(word: str, values: Mapping[str, str]) -> str:
    def value_of(found: re.Match[str]) -> str:
        name, _, driver = found[1].partition("+")
        if name not in values:
            return found[0]
        return _with_driver(values[name], driver) if driver else values[name]

    return _PLACEHOLDER.sub(value_of, word)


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

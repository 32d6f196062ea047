"""What a step is told: its variables, and the values of its placeholders."""

import os
import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


def filled(word: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)


def with_hook(environment: Mapping[str, str], hook: Mapping[str, str]) -> dict[str, str]:
    """The variables through which the harness reaches into a subject. A search path is added to, not replaced."""
    merged = dict(environment)
    for name, value in hook.items():
        is_list = name.endswith("PATH") and merged.get(name)
        merged[name] = os.pathsep.join([value, merged[name]]) if is_list else value
    return merged

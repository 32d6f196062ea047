"""What a step is told: its variables, and the values of its placeholders."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from fnmatch import translate
from pathlib import Path

from harness.suite.model import Suite

_NOT_INHERITED = ("PG*", "MYSQL_*", "*DATABASE_URL", "HARNESS_*_URL")
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


def inherited(suite: Suite) -> dict[str, str]:
    """Our own variables, less those that could lead to a real database."""
    listed, barred = _any_of(suite.subject.inherit), _any_of(_NOT_INHERITED)
    kept = {name: value for name, value in os.environ.items() if listed.match(name) or not barred.match(name.upper())}
    # The subject's commands may be beside ours, in an environment that nobody activated.
    return kept | {"PATH": os.pathsep.join([kept.get("PATH", os.defpath), str(Path(sys.executable).parent)])}


def environment_for(
    suite: Suite, posture: str, values: Mapping[str, str], hook: Mapping[str, str], extra: Mapping[str, str]
) -> dict[str, str]:
    chosen = suite.postures[posture]
    given = {**suite.subject.env, **chosen.env, **extra}
    environment = inherited(suite) | {"DATABASE_URL": values["dsn"]}
    environment |= {"TZ": chosen.time_zone} if chosen.time_zone else {}
    environment |= {name: filled(value, values) for name, value in given.items()}
    for name, value in hook.items():
        is_list = name.endswith("PATH") and environment.get(name)
        environment[name] = os.pathsep.join([value, environment[name]]) if is_list else value
    return environment


def filled(word: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")

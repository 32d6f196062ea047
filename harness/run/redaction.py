"""Take secrets out of a result. That comes last, for a suite's `says` must match what was really printed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

from harness.checks.secrecy import without_secret_keys
from harness.report.text import without_passwords
from harness.results import CellResult, Finding, StepResult
from harness.run.output import shortened

Value = TypeVar("Value")

_SECRET_NAME = re.compile("PASSW|_PWD$|_PASS$|SECRET|TOKEN|_KEY$", re.I)
_SHORTEST = 6  # a shorter value turns up by chance
_WIDEST_LINE = 300
_NAMES = ("method", "outcome", "tone", "title", "headings")  # fields that hold our own words


@dataclass(frozen=True)
class Secrets:
    values: frozenset[str] = frozenset()

    @classmethod
    def of(cls, password: str, environment: Mapping[str, str]) -> "Secrets":
        named = (value for name, value in environment.items() if _SECRET_NAME.search(name) and len(value) >= _SHORTEST)
        return cls(frozenset(filter(None, [password, *named])))

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets(self.values | other.values)

    def hide(self, text: str) -> str:
        text = without_secret_keys(without_passwords(text))
        for secret in sorted(self.values, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text

    def cut(self, line: str) -> str:
        """Short enough for a message, and never cut inside a secret, as its start could then not be hidden."""
        line, end = without_secret_keys(without_passwords(line[: 10 * _WIDEST_LINE])), _WIDEST_LINE
        for secret in self.values:
            start = line.find(secret, max(_WIDEST_LINE - len(secret) + 1, 0))
            if start >= 0:
                end = min(end, start)
        return line[:end]

    def hide_in_step(self, step: StepResult) -> StepResult:
        return replace(step, output=shortened(self.hide(step.output)))

    def hide_in_result(self, result: CellResult) -> CellResult:
        return replace(
            result,
            findings=tuple(map(self._hide_in_finding, result.findings)),
            steps=tuple(map(self.hide_in_step, result.steps)),
            statements=self._hide_within(result.statements),
            crash=self._hide_within(result.crash),
            trials=self._hide_within(result.trials),
        )

    def _hide_in_finding(self, found: Finding) -> Finding:
        if found.suggestion and self.hide(found.suggestion) != found.suggestion:
            found = replace(found, suggestion=None)  # with stars in it, it would be untrue
        return replace(found, message=self.hide(found.message))

    def _hide_within(self, value: Value) -> Value:
        hidden: Any = value
        if isinstance(value, str):
            hidden = self.hide(value)
        elif isinstance(value, list | tuple):
            hidden = type(value)(map(self._hide_within, value))
        elif isinstance(value, dict):
            hidden = {key: self._hide_within(member) for key, member in value.items()}
        elif is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in fields(value) if field.name not in _NAMES]
            hidden = replace(value, **{name: self._hide_within(getattr(value, name)) for name in names})
        return hidden  # type: ignore[no-any-return]

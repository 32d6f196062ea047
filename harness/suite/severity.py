"""How gravely a suite takes each finding: `strict`, and the `[severity]` table."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from harness.extensions import known_codes
from harness.results import Finding, Severity
from harness.suite.names import matches
from harness.validation import AlsoWritten, Model
from harness.wording import nearest


def _flattened(table: object) -> object:
    """Without quotes, TOML reads schema.index-lost as a key of a table `schema`."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": severity for name, severity in value.items()}
        else:
            flat[key] = value
    return flat


def _checked(table: dict[str, Severity]) -> dict[str, Severity]:
    codes = known_codes()
    for pattern, severity in table.items():
        if not any(matches(pattern, code) for code in codes):
            family = [code for code in codes if code.partition(".")[0] == pattern.partition(".")[0]]
            raise ValueError(f"{pattern!r} is no finding's code. {nearest(pattern, family or codes)}")
        if codes.get(pattern) == "error" and severity != "error":
            raise ValueError(f"{pattern} is an error, which always fails a run. Declare the change, or accept it")
    return table


class Severities(Model):
    strict: bool = False
    severity: Annotated[
        dict[str, Severity],
        BeforeValidator(_flattened),
        AfterValidator(_checked),
        AlsoWritten(
            lambda table: [table | {"additionalProperties": {"anyOf": [table["additionalProperties"], table]}}]
        ),
    ] = {}

    def weigh(self, found: Finding) -> Finding:
        """The longest pattern that matches decides. An error stays one."""
        patterns = [pattern for pattern in self.severity if matches(pattern, found.code)]
        if patterns and found.severity != "error":
            closest = found.code if found.code in patterns else max(patterns, key=len)
            found = replace(found, severity=self.severity[closest], cosmetic=False)
        if self.strict and found.fails_if_strict:
            return replace(found, severity="error")
        return found

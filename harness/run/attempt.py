"""What came of running a subject's steps."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from harness.engines.tap.watcher import Method
from harness.results import StepResult
from harness.run import output
from harness.run.observers import ServerError
from harness.run.redaction import Secrets
from harness.suite.declarations import Refusal


@dataclass(frozen=True)
class Attempt:
    """One run of a phase, such as `upgrade` or `boot`. It stops at the first step that fails."""

    steps: tuple[StepResult, ...]
    problem: str | None
    seconds: float  # in which a step ran
    stdout: str = field(repr=False)  # of the last step
    timed_out: bool = False
    posture_ignored: bool = False
    watched_by: Method = "timed"
    turned_away: bool = False  # it left the tap without logging in, perhaps for want of TLS
    server_error: ServerError | None = None  # the one behind its failure, if the tap saw one
    secrets: Secrets = field(default=Secrets(), repr=False)
    explains_from: str | None = None  # of the last step

    @property
    def succeeded(self) -> bool:
        return self.problem is None

    served = succeeded

    @property
    def status(self) -> int | None:
        return self.steps[-1].status

    @property
    def output(self) -> str:
        """All that the last step printed."""
        return self.steps[-1].output

    @property
    def complaint(self) -> str:
        """The one line that most likely says what went wrong."""
        line = output.complaint(self.output)
        if self.server_error and self.server_error.message not in line:
            line = self.server_error.message
        return self.secrets.cut(line)

    @property
    def explanation(self) -> str:
        """To end a message: the database's own error where the tap saw it, and the best lines of the output."""
        told = []
        if self.server_error:
            told.append(f"The database said: {self.secrets.cut(self.server_error.message)}")
            if self.server_error.statement:
                told.append(f"The statement was: {self.server_error.statement}")
        lines, are_last = output.telling_lines(self.output)
        if own_account := output.lines_from(self.explains_from, self.output):
            told += ["It said:", *map(self.secrets.cut, own_account)]
        elif lines:
            told += ["Its output ended with:" if are_last else "Its output included:", *map(self.secrets.cut, lines)]
        return ". " + "\n".join(told) if told else ""

    def meets(self, refusal: Refusal) -> bool:
        last = self.steps[-1]
        if self.succeeded or refusal.step not in (None, last.name) or refusal.exit != last.status:
            return False
        # A user may have copied the words from a terminal, or from a report.
        forms = (self.output, output.without_escapes(self.output), self.secrets.hide(self.output))
        said = [" ".join(form.split()) for form in forms]
        return all(any(" ".join(words.split()) in form for form in said) for words in refusal.says)

    @property
    def changes(self) -> list[dict[str, Any]]:
        """The list that `plan` printed. Log lines may come before it."""
        for start in re.finditer(r"^\s*(?=\{)", self.stdout, re.M):
            try:
                changes = json.JSONDecoder().raw_decode(self.stdout, start.end())[0].get("changes")
            except (ValueError, RecursionError):  # a log line that starts with a brace
                continue
            if isinstance(changes, list) and all(isinstance(change, dict) for change in changes):
                return changes
        raise ValueError("it printed no JSON object with a list `changes`")

    def labelled(self, label: str) -> tuple[StepResult, ...]:
        """Its steps, as a trial hands them to the reports."""
        return tuple(step.labelled(label) for step in self.steps)

    def redacted(self) -> "Attempt":
        """For use outside a cell, whose result is redacted as a whole."""
        steps = tuple(replace(step, output=self.secrets.hide(step.output)) for step in self.steps)
        return replace(self, steps=steps, stdout=self.secrets.hide(self.stdout))

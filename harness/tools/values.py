"""Fill in the `$name` values of a tool file. A command is split into words first, so a value stays text."""

import glob
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_NAME = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_IN_THIS_FOLDER = re.compile(r"\./\w+\.py")  # as $helpers gives it. An interpreter needs no ./
_PLAIN_WORD = re.compile(r"[\w@%+=:,./{}-]+", re.ASCII)


@dataclass(frozen=True)
class Values:
    words: Mapping[str, Sequence[str]]

    def with_fragments(self, fragments: Mapping[str, str]) -> "Values":
        """Each may use those before it. A name that has a value keeps it."""
        values = self
        for name, fragment in fragments.items():
            values = Values({name: values._in_words(shlex.split(fragment)), **values.words})
        return values

    def in_text(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            return " ".join(self.words.get(found[1] or found[2], [found[0]]))

        return _NAME.sub(value, text)

    def in_glob(self, pattern: str) -> str:
        return Values({name: list(map(glob.escape, words)) for name, words in self.words.items()}).in_text(pattern)

    def in_command(self, command: str) -> str:
        words = self._in_words(shlex.split(command))
        words[1:] = [word.removeprefix("./") if _IN_THIS_FOLDER.fullmatch(word) else word for word in words[1:]]
        return " ".join(word if _PLAIN_WORD.fullmatch(word) else shlex.quote(word) for word in words)

    def in_steps(self, steps: Any, key: str = "") -> Any:
        """In any form that a suite takes: a command, a step's table, a list of those, or a table by engine."""
        if isinstance(steps, dict):
            return {name: self.in_steps(value, name) for name, value in steps.items()}
        if isinstance(steps, list):
            return self._in_words(steps) if key in ("run", "args") else [self.in_steps(step) for step in steps]
        return self.in_command(steps) if isinstance(steps, str) and key not in ("name", "call") else steps

    def in_table(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.in_text(name): self.in_table(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.in_table, value))
        return self.in_text(value) if isinstance(value, str) else value

    def _in_words(self, words: Iterable[str]) -> list[str]:
        filled: list[str] = []
        for word in words:
            whole = _NAME.fullmatch(word)
            if whole:
                filled += self.words.get(whole[1] or whole[2], [word])
            else:
                filled.append(self.in_text(word))
        return filled


def names_in(steps: object) -> set[str]:
    return {plain or braced for plain, braced in _NAME.findall(str(steps))}

"""The files that start a suite, and what to do once they are written."""

import os
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from harness.errors import InputError
from harness.report.files import write_whole
from harness.suite.model import with_added_keys
from harness.suite.reading import SUITE_FILE
from harness.toml_text import value_of
from harness.tools.projects import Project, followed_by
from harness.validation import has_tool_table, validate

_HERE = Path(__file__).parent
_SAMPLE = "sample-store.sql"
_SAMPLE_STORE = """\
CREATE TABLE note (id integer PRIMARY KEY, body text NOT NULL);
INSERT INTO note VALUES (1, 'Replace this store with one of your own.');
"""
_SAMPLE_UPGRADE = (
    "python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute(sys.argv[2])' "
    "{path} 'CREATE INDEX IF NOT EXISTS note_body ON note (body)'"
)
_RECORD = "upgrade-harness record DATABASE_URL_OR_DUMP --out stores/RELEASE"


@dataclass(frozen=True)
class Starter:
    """For a project that was noticed, else for the command given, else a sample."""

    project: Project | None
    upgrade: str | None
    fresh: str | None
    store: str | None

    @property
    def is_sample(self) -> bool:
        return not (self.project or self.upgrade)

    def files(self) -> dict[str, str]:
        if self.is_sample:
            return {SUITE_FILE: self._suite(), _SAMPLE: _SAMPLE_STORE}
        files = {SUITE_FILE: self._suite()}
        if self.project:
            tool = self.project.tool
            files |= {name: (tool.folder / name).read_text(encoding="utf-8") for name in tool.helpers}
        return files

    def next_steps(self) -> list[str]:
        run = "Judge the upgrade:\n     upgrade-harness run"
        record = f"Record a database that an old release filled. It is only read:\n     {_RECORD}"
        if self.is_sample:
            edit = f'In {SUITE_FILE}, put in your own `upgrade` and `fresh`, and set stores = "stores".'
            return ["See the sample pass:\n     upgrade-harness run", record, edit]
        if command := self._example("populate"):
            populate = f"--populate {shlex.quote(command)} --engine postgres --out stores/RELEASE"
            populate += "".join(f" --database {name}" for name in self.project.databases()) if self.project else ""
            record += f"\n   or fill a new one, on any engine:\n     upgrade-harness record {populate}"
        check = "Judge this branch against its base, with generated rows:\n     upgrade-harness check"
        return [run] if self.store else [check, record, run]

    def _example(self, key: str) -> str | None:
        command = self.project and getattr(self.project.tool.init, key)
        return self.project.values(Path()).in_command(command) if self.project and command else None

    def _subject(self) -> dict[str, Any]:
        subject: dict[str, Any] = {"upgrade": self.upgrade or _SAMPLE_UPGRADE}
        if self.project:
            subject = self.project.subject(Path())
            if not self.project.tool.init.from_models and (models := self.project.models(Path())):
                subject["fresh"] = followed_by(subject["fresh"], models)
        return subject | ({"fresh": self.fresh} if self.fresh else {})

    def _suite(self) -> str:
        environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
        environment.filters["toml"] = _inline
        text = environment.from_string((_HERE / "suite.toml.jinja").read_text()).render(
            tool=self.project and self.project.tool,
            is_sample=self.is_sample,
            stores=self.store or (_SAMPLE if self.is_sample else "stores"),
            subject=self._subject(),
            from_models=self._example("from_models"),
            databases=self.project.databases() if self.project else [],
            ledgers=self.project.unknown_ledgers() if self.project else [],
        )
        validate(with_added_keys(), tomllib.loads(text), "The command line")
        return text


def _inline(value: object) -> str:
    """As TOML, on one line."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if not isinstance(value, str):
        return str(value).lower()
    if value != value.encode(errors="replace").decode():
        raise InputError("A suite file is UTF-8, and a path or a command for this one is not. Rename it.")
    return value_of(value)


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _inline(name)


def write(files: dict[str, str], root: Path, force: bool) -> None:
    """Nothing is written unless all may be."""
    if not force and has_tool_table(root / "pyproject.toml", "upgrade-harness"):
        raise InputError(f"pyproject.toml has a suite, and {SUITE_FILE} would be read in its place. --force allows it.")
    for name, text in files.items():
        path = root / name
        if path.is_dir():
            raise InputError(f"{name} is a folder. Move it away.")
        is_same = name != SUITE_FILE and path.is_file() and path.read_bytes() == text.encode()
        if os.path.lexists(path) and not (force or is_same):
            raise InputError(f"{name} already exists, so nothing was written. --force replaces it.")
    for name, text in reversed(files.items()):
        try:
            write_whole(root / name, text)
        except OSError as error:
            raise InputError(f"Cannot write {root / name}: {error.strerror}.") from None

"""Run `record` in this process, on the lab's servers."""

import json
from types import SimpleNamespace

import pytest

from harness import api
from harness.cli.record import describe
from harness.cli.record import record as command
from harness.engines import Database
from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.stores.store import load_store

SERVERS_NIGHTLY = ["sqlite", *(pytest.param(engine, marks=pytest.mark.nightly) for engine in ("postgres", "mysql"))]


def built(lab, engine, sql):
    """From SQL as it stands."""
    host = lab.shared.host(engine)
    database = host.login(host.create(Charset()), Settings())
    lab.run(database, sql)
    return database


def record(lab, source, *flags, out="store"):
    """Flags are read by the command, and the work is the library's. Gives what the command would print."""
    source = source.placeholders()["url"] if isinstance(source, Database) else source
    options = command.make_context("record", list(map(str, [source, *flags, "--out", lab.folder / out]))).params
    recording = api.record(**options | {"servers": None}, pool=lab.shared)
    warnings = "".join(f"Warning: {warning}\n" for warning in recording.warnings)
    return SimpleNamespace(stdout=describe(recording), stderr=warnings, output=warnings + describe(recording))


def restored(lab, engine, name="store"):
    return lab.shared.restore(load_store(lab.folder / name), engine, superuser=False)


def manifest_of(lab, name="store"):
    return json.loads((lab.folder / name / "manifest.json").read_text())

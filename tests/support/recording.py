"""Run `record` in this process, on the lab's servers."""

import json
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from harness.cli import cli
from harness.engines import Database
from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.run.scratch import Scratch
from harness.stores.store import load_store

SERVERS_NIGHTLY = ["sqlite", *(pytest.param(engine, marks=pytest.mark.nightly) for engine in ("postgres", "mysql"))]


def built(lab, engine, sql):
    """From SQL as it stands."""
    host = lab.shared.host(engine)
    database = host.login(host.create(Charset()), Settings())
    lab.run(database, sql)
    return database


def record(lab, source, *flags, out="store"):
    source = source.placeholders()["url"] if isinstance(source, Database) else source
    server = Scratch.server
    with patch.object(Scratch, "server", lambda _, *asked: server(lab.shared, *asked)):
        words = ["record", source, *flags, "--out", lab.folder / out]
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def restored(lab, engine, name="store"):
    return lab.shared.restore(load_store(lab.folder / name), engine, superuser=False)


def manifest_of(lab, name="store"):
    return json.loads((lab.folder / name / "manifest.json").read_text())

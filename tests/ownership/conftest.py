import json
from contextlib import suppress

import pytest
from support.ownership import deployment_on

from harness.ownership import cli
from harness.ownership.boot import boot
from harness.ownership.terms import RefusalError
from harness.results import Cell


class _UndoError(Exception):
    pass


def _template(run, store, engine):
    return run.cell(Cell(store, "single", engine)).templates.old().databases.main


@pytest.fixture
def clone_of(lab, bundled_run, engine):
    """Gives a private copy of one of the bundled stores."""
    return lambda store: lab.shared.host(engine).clone(_template(bundled_run, store, engine))


@pytest.fixture(scope="module")
def _booted_once():
    return {}


@pytest.fixture
def legacy(bundled_run, engine, _booted_once):
    """17.4.0 after its refused boot, inside a transaction that is rolled back: for steps that run no DDL."""
    if engine not in _booted_once:
        database = bundled_run.pool.host(engine).clone(_template(bundled_run, "fixture-17.4.0", engine))
        with database.connect() as session, suppress(RefusalError):
            boot(deployment_on(session), development=False)
        _booted_once[engine] = database
    with _booted_once[engine].connect() as session, suppress(_UndoError), session.transaction():
        yield deployment_on(session)
        raise _UndoError


@pytest.fixture
def ownership(capsys, monkeypatch):
    """Runs a subcommand in this process. Gives its exit status and its JSON."""

    def run(command, database, *arguments, posture="single"):
        monkeypatch.setenv("OS_TENANCY_POSTURE", posture)
        status = cli.main(command, "--database-url", database.placeholders()["url"], "--json", *map(str, arguments))
        return status, json.loads(capsys.readouterr().out)

    return run

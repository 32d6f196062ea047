"""`harness.api`: its page's examples, its keywords, and that it leaves its caller's process alone."""

import inspect
import json
import subprocess
import sys

import pytest
from support.manual import blocks

from harness import api
from harness.options import RUN_OPTIONS

OLD = "CREATE TABLE person (id integer PRIMARY KEY, email text);\nINSERT INTO person VALUES (1, 'ann@example.test'), (2, NULL);\n"
LOSSY = "import sqlite3, sys\nsqlite3.connect(sys.argv[1], isolation_level=None).execute('DELETE FROM person WHERE id = 2')\n"
GLOBAL_STATE = """
import copy, gc, json, logging, os, signal, sqlite3, sys, warnings
import psycopg, pymysql, sqlalchemy, sqlglot, tqdm

def state():
    mask = os.umask(0o077); os.umask(mask)
    loggers = [logging.getLogger(name) for name in ("", "sqlglot", "psycopg", "dotenv")]
    return {
        "pymysql": repr((sorted(pymysql.connections.TEXT_TYPES), pymysql.converters.conversions)),
        "sqlite3": repr((sqlite3.adapters, sqlite3.converters)),
        "psycopg": repr(psycopg.adapters.get_loader(3802, psycopg.pq.Format.TEXT)),
        "logging": repr([(each.level, each.handlers, each.filters) for each in loggers]),
        "signals": repr([signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]),
        "process": repr((mask, os.getcwd(), dict(os.environ), sys.path, sys.getrecursionlimit())),
        "gc": repr((gc.get_threshold(), gc.get_freeze_count())),
        "tqdm": tqdm.tqdm.monitor_interval,
    }

before = state()
from harness import api
measurement = api.run(crash=True, budget=1)
assert [cell.verdict for cell in measurement.cells] == ["pass"] * 3, measurement
assert state() == before, {key for key, value in state().items() if value != before[key]}
"""


@pytest.fixture
def project(lab, monkeypatch):
    lab.write("old.sql", OLD)
    lab.write("migrate.py", LOSSY)
    monkeypatch.chdir(lab.folder)


@pytest.mark.parametrize("example", blocks("library.md", "python"), ids=lambda text: text.splitlines()[2][:40])
def test_the_pages_examples_run(project, example, capsys):
    exec(example, {})
    assert capsys.readouterr().out in ("", "old-default-sqlite rows.lost person None 1\n")


def test_the_keywords_mirror_the_flags():
    keywords = set(inspect.signature(api.run).parameters) - {"folder", "pool", "trial_options"}
    assert keywords == {option.keyword for option in RUN_OPTIONS}


def test_a_run_prints_nothing_and_writes_reports_only_if_given_out(lab, project, capfd):
    before = set(lab.folder.iterdir())
    options = {"stores": lab.folder / "old.sql", "upgrade": "python migrate.py {path}", "hide_values": True}
    assert api.run(**options).exit_status == 1
    assert (capfd.readouterr(), set(lab.folder.iterdir())) == (("", ""), before)
    api.run(**options, out="written")
    assert json.loads((lab.folder / "written/measurement.json").read_text())["exit_status"] == 1


@pytest.mark.parametrize(
    ("options", "says"),
    [({"crsh": True}, "Did you mean 'crash'"), ({"budget": -1}, "budget: Input should be"), ({"jobs": 0}, "jobs: ")],
)
def test_a_bad_keyword_is_named(project, options, says):
    with pytest.raises(api.InputError, match=says):
        api.run(stores=["old.sql"], upgrade="true {url}", **options)


def test_importing_and_calling_it_changes_no_global_state(lab):
    old = "CREATE TABLE t (id integer PRIMARY KEY, a integer CHECK (a > 0));\nINSERT INTO t VALUES (1, 1);"
    suite = lab.suite(
        "sqlite",
        old,
        "UPDATE t SET a = a;\nINSERT INTO t SELECT 2, 2 FROM t WHERE NOT EXISTS (SELECT 1 FROM t u WHERE id = 2) LIMIT 1;",
    )
    suite.write_text(suite.read_text().replace('["sqlite"]', '["sqlite", "postgres", "mysql"]'))
    environment = lab.environment("postgres", "mysql")
    done = subprocess.run(
        [sys.executable, "-c", GLOBAL_STATE], cwd=lab.folder, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_call_on_a_shared_pool_drops_the_databases_that_it_made(lab, server_engine):
    host = lab.shared.host(server_engine)
    lab.suite(server_engine, OLD, "ALTER TABLE person ADD COLUMN n integer;")
    with api.Run({}, folder=lab.folder, pool=lab.shared) as run:
        cell = run.cell(run.cells[0])
        made = {cell.templates.old().databases.main.name, cell.result and cell.upgraded.main.name}
        with host.admin.connect() as session:
            assert made <= set(host.databases(session))
    with host.admin.connect() as session:
        assert not made & set(host.databases(session))


def test_the_subjects_seconds_are_its_own(lab):
    """Each run of this subject takes 0.2 s by its own clock, and notes so."""
    lab.write("old.sql", OLD)
    slow = "import time\ntime.sleep(0.2)\nprint(file=open('runs', 'a'))\n"
    lab.write("migrate.py", slow + LOSSY)
    (cell,) = api.run(stores="old.sql", upgrade="python migrate.py {path}", crash=True, jobs=2, folder=lab.folder).cells
    assert cell.seconds.subject >= 0.2 * len((lab.folder / "runs").read_text())
    assert cell.seconds.harness > 0

"""A failure shows the line that matters, is blamed on the right party, and gives away no secret."""

import json
import shlex
import sys

import pytest
from support.lab import MIGRATE, codes
from support.upgraders import story, tried, write_suite

from harness.engines import DatabaseError
from harness.run import output
from harness.run.observers import Statistics

OLD = "CREATE TABLE t (id integer PRIMARY KEY, api_key varchar(20));\nINSERT INTO t VALUES (1, 'sesame1'), (2, 'sesame1');\n"
# As an application that wraps its migration tool, it prints nothing of the database's error.
WRAPPED = """
    try: run("SELECT * FROM a_ledger_that_is_absent")
    except Exception: pass
    try: run({statement!r})
    except Exception: sys.exit("CalledProcessError: the tool returned 1")
"""
NODE = """\
\x1b[?25l[⣷] applying migrations...\x1b[2K\x1b[1Gmigration file "002_notes.js" failed
\x1b[31mSqliteError: no such table: notes\x1b[39m
    at Database.prepare (/app/node_modules/better-sqlite3/lib/methods/wrappers.js:5:21)
    at Client._query (/app/node_modules/knex/lib/dialects/index.js:30:34)
    at executeQuery (/app/node_modules/knex/lib/execution/query-executioner.js:37:17) {
  code: 'SQLITE_ERROR',
  driverError: undefined,
  parameters: []
}

Node.js v20.20.2
"""


def test_the_databases_error_and_its_statement_are_shown_though_the_subject_hides_them(lab, server_engine):
    write_suite(lab, server_engine, OLD, WRAPPED.format(statement="UPDATE t SET nothing_here = 'hunter2'"))
    said = story(tried(lab))
    assert "The statement was: UPDATE t SET nothing_here = ?\nIts output ended with:\nCalledProcessError" in said
    assert "nothing_here" in said.partition("The database said: ")[2].splitlines()[0]
    assert "a_ledger" not in said


def test_an_error_that_the_subject_got_over_is_not_blamed(lab, server_engine):
    body = WRAPPED.format(statement="SELECT 1") + '    for _ in range(9): run("SELECT 1")\n    sys.exit("out of paper")'
    write_suite(lab, server_engine, OLD, body)
    assert story(tried(lab)).endswith("exited with status 1. Its output ended with:\nout of paper")


def test_of_many_statements_in_a_request_the_one_that_failed_is_named(lab):
    for wrong in ("SELECT 1 / 0", "SELEKT 2"):
        write_suite(lab, "postgres", OLD, WRAPPED.format(statement=f"SELECT 1; {wrong}; SELECT 3"))
        assert f"The statement was: {wrong[:7]}?" in story(tried(lab))


def test_a_secret_in_the_databases_error_is_hidden(lab):
    write_suite(lab, "mysql", OLD, WRAPPED.format(statement="ALTER TABLE t ADD UNIQUE (api_key)"))
    said = story(tried(lab))
    assert ("Duplicate entry ?" in said, "sesame1" in said) == (True, False)


def test_a_fresh_install_that_fails_explains_itself(lab, engine):
    lab.suite(engine, OLD, "SELECT 1;", fresh="CREATE TABLE t (id integer);\nCREATE INDEX i ON nowhere (id);")
    (run,) = lab.cells()
    assert codes(run.result) == {"upgrade.fresh-failed"}
    assert "nowhere" in run.result.findings[0].message


def test_the_line_that_matters_is_found_above_stack_frames_and_shown_without_escapes():
    assert output.telling_lines(NODE) == (
        ['migration file "002_notes.js" failed', "SqliteError: no such table: notes"],
        False,
    )
    wrapped = (
        "sqlalchemy.exc.OperationalError: no such column: b\n[SQL: SELECT b]\n"
        + "  more\n" * 9
        + "CalledProcessError: 1"
    )
    assert output.telling_lines(wrapped)[0][:2] == wrapped.splitlines()[:2]
    assert output.telling_lines("one\n\ntwo\n") == (["one", "two"], True)


@pytest.mark.parametrize("says", ["needs postgres", "needs ***"])
def test_a_refusal_is_matched_before_its_words_are_redacted(lab, monkeypatch, says):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    write_suite(
        lab, "sqlite", OLD, 'sys.exit("this release needs postgres")', f'[[refusal]]\nexit = 1\nsays = "{says}"'
    )
    result = tried(lab)
    assert (result.outcome, result.verdict, result.step("upgrade").output) == (
        "refused",
        "pass",
        "this release needs ***\n",
    )


def test_so_is_an_acceptance_and_it_is_not_stale(lab):
    boot = f"boot = {json.dumps('sh -c ' + shlex.quote('echo needs postgres; exit 1') + ' {url}')}\n"
    accept = '[[accept]]\ncode = "upgrade.boot-refused"\nsays = "needs postgres"\nreason = "Known."'
    lab.suite("sqlite", OLD, "ALTER TABLE t ADD COLUMN n integer;", more=boot + accept)
    assert lab.cli("run", DB_PASSWORD="postgres").returncode == 0
    assert lab.measurement()["cells"][0]["findings"][0]["message"].endswith("needs ***")


def test_a_secret_is_not_cut_in_two_by_a_long_line(lab, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "a-long-token-of-mine")
    write_suite(lab, "sqlite", OLD, 'sys.exit("x" * 290 + os.environ["API_TOKEN"])')
    assert "a-long" not in repr(vars(tried(lab)))


@pytest.mark.nightly
def test_the_replay_line_pastes_and_runs(lab):
    lab.write("old.sql", OLD)
    lab.write("up.sql", "DELETE FROM t;")
    command = f"{MIGRATE} postgresql://{{user}}:{{password}}@{{host}}:{{port}}/{{database}} up.sql"
    first = lab.cli("run", "--store", "old.sql", "--engine", "postgres", "--upgrade", command, engines=["postgres"])
    (line,) = [line for line in first.stdout.splitlines() if "Run just this cell" in line]
    again = lab.cli(*shlex.split(line.partition(": ")[2])[1:], engines=["postgres"])
    assert (again.returncode, "rows.lost t: 2 rows lost" in again.stdout) == (1, True)


def test_an_exception_in_the_proxy_is_our_error_and_keeps_its_traceback(lab, server_engine, monkeypatch):
    monkeypatch.setattr(Statistics, "ran", lambda *_: 1 / 0)
    write_suite(lab, server_engine, OLD, 'while True:\n    try: run("SELECT 1")\n    except Exception: time.sleep(0.1)')
    result = tried(lab)
    assert (result.verdict, codes(result)) == ("error", {"run.error"})
    assert "The harness failed" in story(result)
    assert "ZeroDivisionError" in result.step("harness").output.splitlines()[-1]


def test_a_server_that_has_gone_is_not_blamed_on_the_subject(lab, monkeypatch):
    def gone(*_):
        raise DatabaseError("Cannot connect")

    lab.suite("postgres", OLD, "SELECT 1;", fresh="SELEKT;")
    whole = lab.open_run()
    run = whole.cell(whole.cells[0])
    assert whole.pool.server("postgres").version
    monkeypatch.setattr(run.steps.host, "version", gone)
    assert (run.result.verdict, codes(run.result)) == ("error", {"run.error"})


def test_a_failure_to_clean_up_loses_no_cell(lab, monkeypatch):
    def gone(*_):
        raise DatabaseError("the server has gone")

    lab.suite("postgres", OLD, "ALTER TABLE t ADD COLUMN n integer;")
    whole = lab.open_run()
    monkeypatch.setattr(whole.cell(whole.cells[0]).steps.host, "drop", gone)
    assert [result.verdict for result in whole.results()] == ["pass"]


def test_verbose_logs_each_step_without_its_password(lab):
    tell = f'{sys.executable} -c \'import sys; open("secret", "w").write(sys.argv[2])\' {{url}} {{password}}'
    lab.write("old.sql", OLD)
    words = ["run", "--store", "old.sql", "--engine", "postgres", "--upgrade", tell]
    logged = lab.cli(*words, "--verbose", engines=["postgres"]).stderr
    assert "Restoring old on postgres" in logged
    assert "Running the step upgrade" in logged
    assert (lab.folder / "secret").read_text() not in logged


def test_a_fault_outside_a_cell_saves_its_traceback(lab):
    lab.write("extra.py", "import click\nbroken = click.Command('broken', callback=lambda: 1 / 0)")
    lab.write("extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    lab.write("extra-1.dist-info/entry_points.txt", "[upgrade_harness.commands]\nbroken = extra:broken\n")
    result = lab.cli("broken")
    (saved,) = (lab.folder / "temp").iterdir()
    assert (result.returncode, result.stderr.split()[-1]) == (3, str(saved))
    assert "extra.py" in saved.read_text()


def test_steps_run_where_python_has_no_waitid(lab):
    lab.write("no_waitid.py", "import os\ndel os.waitid")
    suite = lab.suite("sqlite", OLD, "ALTER TABLE t ADD COLUMN n integer;")
    suite.write_text(suite.read_text().replace("preload = [", 'preload = ["no_waitid", '))
    assert [run.result.verdict for run in lab.cells()] == ["pass"]

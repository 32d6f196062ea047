"""The real libsql-client, against a stand-in. No test here meets a real sqld."""

import json
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.hrana import StandInSqld
from support.lab import ROOT

TOKEN = "a-token-of-mine"
OLD = """CREATE TABLE child (parent REFERENCES t, data);
CREATE TABLE t (id integer PRIMARY KEY AUTOINCREMENT, org text);
INSERT INTO t VALUES (1, NULL), (2, 'a'), (9, 'gone');
DELETE FROM t WHERE id = 9;
INSERT INTO child VALUES (1, x'00ff'), (2, 0.1);
CREATE VIEW v AS SELECT id FROM t;
"""
APP = """
import libsql_client

def upgrade(url, statement):
    print(url)
    with libsql_client.create_client_sync(url) as client:
        client.execute(statement)
"""


@pytest.fixture
def remote(lab):
    """Runs the command line with the stand-in named, and gives its result and the tables left there."""
    server = lab.enter_context(StandInSqld(lab.folder / "remote.db", TOKEN))

    def run(*arguments, url=server.url):
        result = lab.cli("run", "--engine", "libsql-remote", *arguments, HARNESS_LIBSQL_URL=url)
        return result, on_server(lab, "SELECT name FROM sqlite_master WHERE name NOT LIKE 'sqlite%'")

    run.url, run.server = server.url, server
    return run


def on_server(lab, sql):
    with closing(sqlite3.connect(lab.folder / "remote.db", isolation_level=None)) as connection:
        return [row[0] for row in connection.execute(sql)]


def write_suite(lab, statement, more=""):
    lab.write("old.sql", OLD)
    lab.write("app.py", APP)
    step = f'{{ call = "app:upgrade", args = {json.dumps(["{url}", statement])} }}'
    lab.write("upgrade-harness.toml", f'stores = "old.sql"\n[subject]\nupgrade = {step}\n{more}')


def errors(lab):
    return {
        f"{each['code']} {each['table']}"
        for cell in lab.measurement()["cells"]
        for each in cell["findings"]
        if each["severity"] == "error"
    }


def test_a_store_goes_there_and_back_whole_and_the_database_is_left_empty(lab, remote):
    write_suite(lab, "UPDATE t SET org = 'a'", "[postures.one]\n[postures.two]")
    result, left = remote("--jobs", "2")
    assert (result.returncode, left) == (0, []), result.stdout
    assert [each["code"] for each in lab.measurement()["cells"][0]["findings"]] == ["rows.backfilled", "rows.filled"]
    assert TOKEN not in result.stdout + json.dumps(lab.measurement())


@pytest.mark.nightly
def test_user_version_goes_there_and_back_and_is_not_left_behind(lab, remote):
    app = """
        import libsql_client

        def upgrade(url, statement):
            with libsql_client.create_client_sync(url) as client:
                version = client.execute("PRAGMA user_version").rows[0][0]
                assert version in (3, 4)
                if version == 3:
                    client.batch([statement, "PRAGMA user_version = 4"])
    """
    write_suite(lab, "ALTER TABLE t ADD note")
    lab.write("app.py", app)
    lab.write("old.sql", OLD + "PRAGMA user_version = 3;")
    result, left = remote()
    assert (result.returncode, left, on_server(lab, "PRAGMA user_version")) == (0, [], [0]), result.stdout


@pytest.mark.nightly
def test_orphans_infinities_and_tables_larger_than_an_answer_are_judged(lab, remote):
    write_suite(lab, "DELETE FROM a_child WHERE id = 100400")
    old = """
        CREATE TABLE a_child (id integer PRIMARY KEY, parent REFERENCES parent);
        CREATE TABLE parent (id integer PRIMARY KEY, v, t text);
        INSERT INTO parent VALUES (1, 9e999, 'Inf'), (2, -9e999, NULL);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100500)
        INSERT INTO a_child SELECT i, iif(i = 7, 404, 1) FROM n;
    """
    lab.write("old.sql", old)
    remote.server.largest_response = 1_000_000
    result, left = remote()
    assert (errors(lab), left) == ({"rows.lost a_child"}, []), result.stdout
    assert "1 row lost: id=100400" in result.stdout


@pytest.mark.nightly
def test_a_row_larger_than_an_answer_is_named(lab, remote):
    write_suite(lab, "INSERT INTO child VALUES (1, zeroblob(60000))")
    remote.server.largest_response = 50_000
    result, left = remote()
    assert (result.returncode, left, "--max-response-size" in result.stdout) == (3, [], True)


def test_a_server_that_refuses_websockets_gets_a_hint(lab, remote):
    write_suite(lab, "SELECT 1")
    result, _ = remote(url=remote.url.replace("http://", "libsql://") + "&tls=0")
    assert (result.returncode, "Write https://" in result.stdout, TOKEN in result.stdout) == (3, True, False), (
        result.stdout
    )


@pytest.mark.nightly
def test_not_null_over_existing_nulls_is_found_there_too(lab, remote):
    write_suite(lab, "ALTER TABLE t ALTER COLUMN org TO org text NOT NULL", '[tenant]\ncolumn = "org"')
    remote()
    assert errors(lab) >= {"integrity.null t", "tenant.null-rows t"}


@pytest.mark.nightly
def test_a_database_that_is_not_empty_is_left_alone(lab, remote):
    write_suite(lab, "DELETE FROM t")
    on_server(lab, "CREATE TABLE theirs (a)")
    result, left = remote()
    assert (result.returncode, left) == (3, ["theirs"])
    assert "is not empty, so the harness leaves it alone" in result.stdout


@pytest.mark.nightly
def test_what_a_dead_run_left_is_cleared_and_another_machines_is_not(lab, remote):
    write_suite(lab, "UPDATE t SET org = 'a'")
    with subprocess.Popen(["true"]) as ended:
        on_server(lab, f"CREATE TABLE _harness_claim AS SELECT 'elsewhere' AS machine, {ended.pid} AS process")
    on_server(lab, "CREATE TABLE t (left_over)")
    assert "A run on elsewhere is using" in remote()[0].stdout
    on_server(lab, f"UPDATE _harness_claim SET machine = '{socket.gethostname()}'")
    result, left = remote()
    assert (result.returncode, left) == (0, [])


def test_a_wrong_token_is_unavailable_and_does_not_hang(lab, remote):
    write_suite(lab, "SELECT 1")
    result, _ = remote(url=remote.url + "-not")
    assert (result.returncode, "unauthorized" in result.stdout, TOKEN in result.stdout) == (3, True, False)


def test_measure_reads_a_remote_database(lab, remote):
    on_server(lab, "CREATE TABLE t AS SELECT NULL AS organization_id")
    assert json.loads(lab.cli("measure", remote.url, "--json").stdout)["null_rows"] == 1


@pytest.mark.nightly
def test_the_ceremony_certifies_there_with_not_null_unsupported_and_no_drift(lab, remote):
    result, left = remote("--suite", "ownership", "--store", "fixture-18.0-tenants", "--posture", "single")
    assert (result.returncode, left) == (0, []), result.stdout
    (cell,) = lab.measurement()["cells"]
    assert (cell["outcome"], cell["drift"]) == ("upgraded", {"safe": 0, "needs_confirm": 0, "destructive": 0})
    assert (
        cell["after"]["nullable_tenant_columns"],
        cell["after"]["coalesce_uniques"],
        cell["after"]["null_rows"],
    ) == (65, 12, 1)
    assert "shop_order: unsupported" in next(step["output"] for step in cell["steps"] if step["name"] == "apply")


@pytest.mark.nightly
def test_the_cells_pass_and_the_scenarios_hold_there(lab, remote):
    chosen = [
        ".",
        "--ignore=tests",
        "--harness-engine=libsql-remote",
        f"--harness-out={lab.folder}",
        "-k",
        "not isolated",
    ]
    environment = lab.environment(HARNESS_LIBSQL_URL=remote.url)
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *chosen], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout

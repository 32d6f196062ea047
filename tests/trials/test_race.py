"""Two upgraders that both look and both write are caught, and those that take a lock pass."""

import pytest
from support.lab import codes
from support.upgraders import ADD_COLUMNS, OLD, REWRITE, SCALE, STAMP, atomic, once, story, tried, write_suite


def raced(lab, engine, body, more=REWRITE):
    write_suite(lab, engine, OLD, body, more)
    return tried(lab, race=True)


def test_two_upgraders_check_and_then_both_apply(lab, engine):
    result = raced(lab, engine, atomic(SCALE))
    assert codes(result, ["error"]) == {"race.rows-differ account"}
    assert "id=1 has 50000, not 500" in story(result)
    assert (result.race.statuses, result.race.both_looked) == ((0, 0), True)


def test_a_loser_that_does_no_harm_is_a_warning(lab, engine):
    result = raced(lab, engine, once(ADD_COLUMNS), "")
    assert (result.verdict, codes(result), result.race.statuses) == ("pass", {"race.loser-failed"}, (1, 0))


FILE_LOCK = 'fcntl.flock(lock := open(url.rpartition("/")[2] + ".lock", "w"), fcntl.LOCK_EX)\n'
ROW_LOCK = """
run("CREATE TABLE IF NOT EXISTS databasechangeloglock (id integer PRIMARY KEY)")
while not connection.execute("INSERT OR IGNORE INTO databasechangeloglock VALUES (1)").rowcount: time.sleep(0.05)
try:
    if not run("SELECT * FROM schema_migrations"): run("UPDATE account SET cents = cents * 100"); run("INSERT INTO schema_migrations VALUES (2)")
finally:
    run("DELETE FROM databasechangeloglock")
"""


@pytest.mark.parametrize(
    ("engine", "body"),
    [
        pytest.param("postgres", 'run("SELECT pg_advisory_lock(1)")\n' + once(SCALE), id="advisory"),
        pytest.param(
            "postgres", f'run("BEGIN"); run("LOCK schema_migrations")\n{once(SCALE)}run("COMMIT")', id="table"
        ),
        pytest.param("mysql", 'run("SELECT GET_LOCK(DATABASE(), -1)")\n' + once(SCALE), id="named"),
        pytest.param("sqlite", f'run("BEGIN IMMEDIATE")\n{once(SCALE)}run("COMMIT")', id="immediate"),
        pytest.param("libsql", FILE_LOCK + once(SCALE), id="file"),
        pytest.param("sqlite", ROW_LOCK, id="row"),
    ],
)
def test_upgraders_that_take_a_lock_pass(lab, engine, body):
    result = raced(lab, engine, body)
    assert (codes(result), result.race.statuses) == (set(), (0, 0))


def test_a_lock_that_comes_after_the_look_is_caught(lab):
    body = atomic(f'run("SELECT pg_advisory_xact_lock(1)")\n{SCALE}')
    assert "race.rows-differ account" in codes(raced(lab, "postgres", body))


def test_the_look_that_matters_may_follow_the_making_of_the_ledger(lab, server_engine):
    body = 'run("CREATE TABLE IF NOT EXISTS alembic_version (version_num text)")\n' + once(SCALE)
    assert "race.rows-differ account" in codes(raced(lab, server_engine, body))


def test_a_second_stamp_is_a_warning_and_a_second_index_an_error(lab):
    result = raced(lab, "postgres", once('run("CREATE INDEX ON account (cents)")\n'), "")
    assert codes(result) == {"race.schema-differs account", "race.ledger-differs schema_migrations"}


def test_a_second_stamp_that_stops_the_boot_is_an_error(lab):
    lab.write(
        "boot.py",
        "import migrate\nmain = lambda url: len(migrate.connect(url).execute('SELECT * FROM schema_migrations').fetchall()) == 1",
    )
    body = once('run("CREATE TABLE IF NOT EXISTS more (a text)")\n')
    assert codes(raced(lab, "sqlite", body, 'boot = { call = "boot:main" }'), ["error"]) == {"race.boot-differs"}


def test_a_loser_that_resets_the_next_id_does_damage(lab):
    body = f"""
if run("SELECT * FROM schema_migrations"): return
try:
    run("CREATE TABLE more (a text)"); {STAMP}
except Exception:
    run("SELECT setval('account_id_seq', 1)"); raise
"""
    assert codes(raced(lab, "postgres", body, ""), ["error"]) == {"race.damaged account"}


def test_it_is_an_error_when_neither_finishes(lab):
    body = f"""
if run("SELECT * FROM schema_migrations"): return
os.makedirs(seen := url.rpartition("/")[2], exist_ok=True); open(f"{{seen}}/{{os.getpid()}}", "w")
run("CREATE TABLE IF NOT EXISTS more (a text)")
assert len(os.listdir(seen)) == 1, "another upgrader is here"
{STAMP}"""
    result = raced(lab, "sqlite", body, "")
    assert codes(result, ["error"]) == {"race.failed"}
    assert "both of the two failed" in story(result)


def test_without_a_tap_the_two_are_only_started_together(lab, monkeypatch):
    monkeypatch.setenv("HARNESS_TAP", "off")
    result = raced(lab, "sqlite", FILE_LOCK + once(SCALE))
    assert (result.race.method, codes(result)) == ("timed", {"race.timed"})


def test_an_upgrade_that_fails_with_no_rival_is_unsteady(lab):
    body = 'open("runs", "a").write(".")\nassert os.path.getsize("runs") < 3\n' + once(SCALE)
    assert codes(raced(lab, "sqlite", body)) == {"race.unsteady"}

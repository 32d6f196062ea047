"""Upgrades that a kill breaks are caught, and their atomic twins pass."""

import re
import shutil
import subprocess

import pytest
from support.lab import SQLITE_FAMILY, codes
from support.processes import eventually, processes_under
from support.upgraders import (
    ADD_COLUMNS,
    OLD,
    REWRITE,
    SCALE,
    STAMP,
    UNLESS_DONE,
    atomic,
    once,
    story,
    tried,
    write_suite,
)

REBUILD = """
run("CREATE TABLE _tmp_account (id SERIAL, cents integer, note text)")
run("INSERT INTO _tmp_account (id, cents) SELECT id, cents FROM account")
run("DROP TABLE account")
run("ALTER TABLE _tmp_account RENAME TO account")
"""


def crashed(lab, engine, body, more="", old=OLD, **trials):
    write_suite(lab, engine, old, body, more)
    return tried(lab, crash=True, **trials)


def outcomes(result):
    return [point.outcome for point in result.crash.tried]


@pytest.mark.parametrize("engine", SQLITE_FAMILY)
def test_a_leftover_temporary_table_blocks_the_retry(lab, engine):
    result = crashed(lab, engine, once(REBUILD))
    assert (result.verdict, codes(result)) == ("fail", {"crash.retry-failed"})
    assert outcomes(result) == ["recovered", *["retry-failed"] * 3, "recovered", "recovered"]
    (found,) = (each for each in result.findings if each.fails)
    assert "killed at point 2 of 6" in found.message
    assert "_tmp_account already exists" in found.message
    assert "The same at points 3, 4." in found.message
    assert ("after: CREATE TABLE _tmp_account" in found.message) == (engine == "sqlite")


def test_half_applied_ddl_cannot_be_run_again(lab, server_engine):
    result = crashed(lab, server_engine, once(ADD_COLUMNS))
    assert outcomes(result) == ["retry-failed", "retry-failed", "recovered"]
    assert result.crash.tried[0].after == "ALTER TABLE account ADD COLUMN note text"
    assert re.search("Duplicate column name 'note'|column \"note\" .* already exists", story(result))


def test_mysql_ddl_is_half_applied_inside_a_transaction_too(lab):
    assert outcomes(crashed(lab, "mysql", atomic(ADD_COLUMNS))) == ["retry-failed", "retry-failed", "recovered"]


@pytest.mark.parametrize("engine", ["sqlite", "libsql", "postgres"])
def test_the_same_ddl_in_one_transaction_passes(lab, engine):
    result = crashed(lab, engine, atomic(ADD_COLUMNS if engine == "postgres" else REBUILD))
    assert (codes(result), outcomes(result)) == (set(), ["recovered"] * 2)


def test_mysql_ddl_that_looks_first_passes(lab):
    body = """
for name in ("note", "memo"):
    if not run(f"SHOW COLUMNS FROM account LIKE '{name}'"): run(f"ALTER TABLE account ADD COLUMN {name} text")
"""
    result = crashed(lab, "mysql", once(body))
    assert (codes(result), outcomes(result)) == (set(), ["recovered"] * 3)


def test_a_retry_that_succeeds_and_applies_a_step_twice_is_caught(lab, engine):
    result = crashed(lab, engine, once(SCALE), REWRITE)
    assert codes(result) == {"crash.rows-differ account"}
    assert "2 rows with another cents: id=1 has 50000, not 500" in story(result)
    assert outcomes(result).count("ended-elsewhere") == 1
    assert codes(crashed(lab, engine, atomic(SCALE), REWRITE)) == set()


def test_a_retry_that_skips_the_rest_is_caught(lab):
    result = crashed(lab, "sqlite", UNLESS_DONE + STAMP + ADD_COLUMNS)
    assert codes(result) == {"crash.schema-differs account"}
    assert outcomes(result) == ["recovered", "ended-elsewhere", "ended-elsewhere", "recovered"]


def test_rows_that_were_only_in_memory_are_missed(lab):
    body = """
rows = run("SELECT id, cents FROM account")
run("DELETE FROM account")
for row in rows: run(f"INSERT INTO account VALUES {row}")
run("CREATE TABLE IF NOT EXISTS more (a text)")
"""
    assert "crash.rows-differ: killed at point 2 of 6: 2 rows missing" in story(crashed(lab, "sqlite", once(body)))


def test_a_retry_that_loses_the_next_id_is_damage(lab):
    body = """
run("CREATE TABLE IF NOT EXISTS more (a text)")
((mark,),) = run("SELECT seq FROM sqlite_sequence")
run("UPDATE sqlite_sequence SET seq = 0")
run(f"UPDATE sqlite_sequence SET seq = {mark}")
"""
    old = OLD + "    INSERT INTO account (cents) VALUES (9);\n    DELETE FROM account WHERE cents = 9;\n"
    result = crashed(lab, "sqlite", once(body), old=old)
    assert codes(result) == {"crash.damaged account"}
    assert "sequence.lowered" in story(result)


def test_a_ledger_that_differs_is_a_warning_until_the_store_does_not_boot(lab):
    body = """
run("CREATE TABLE IF NOT EXISTS more (a text)")
if run("SELECT * FROM schema_migrations"): return
run("INSERT INTO schema_migrations VALUES (-1)")
run("UPDATE schema_migrations SET version = 2")
"""
    result = crashed(lab, "sqlite", body)
    assert (result.verdict, codes(result)) == ("pass", {"crash.ledger-differs schema_migrations"})
    lab.write(
        "boot.py",
        "import migrate\nmain = lambda url: (2,) in migrate.connect(url).execute('SELECT * FROM schema_migrations')",
    )
    result = crashed(lab, "sqlite", body, 'boot = { call = "boot:main" }')
    assert codes(result, ["error"]) == {"crash.boot-differs"}


VOLATILE = """
run("CREATE TABLE IF NOT EXISTS audit (id varchar(40) PRIMARY KEY, at varchar(40), what varchar(40))")
run("CREATE TABLE IF NOT EXISTS event (id SERIAL, what varchar(40))")
note = lambda what: run(f"INSERT INTO audit VALUES ('{uuid.uuid4()}', '{datetime.datetime.now()}', '{what}')")
"""


def test_times_and_random_ids_are_left_out(lab, engine):
    result = crashed(lab, engine, VOLATILE + atomic('note("a"); note("b")\n'))
    assert (codes(result), set(outcomes(result))) == (set(), {"recovered"})


def test_a_doubled_row_shows_among_random_ids(lab):
    result = crashed(lab, "sqlite", VOLATILE + once('note("a")\n'))
    assert codes(result) == {"crash.rows-differ audit"}
    assert "1 row that a clean run lacks" in story(result)


def test_a_time_in_whole_seconds_is_left_out_though_two_clean_runs_agree(lab):
    lab.write("clock", "0")
    body = """
open("clock", "a").write("0")
run(f"CREATE TABLE stamp AS SELECT {os.path.getsize('clock') // 4} AS second")
"""
    assert codes(crashed(lab, "sqlite", atomic(body))) == set()


def test_ids_that_a_rollback_used_up_are_no_difference(lab, server_engine):
    old = OLD + "    CREATE TABLE entry (id SERIAL, account integer, FOREIGN KEY (account) REFERENCES account (id));\n"
    body = """
run("INSERT INTO account (cents) VALUES (0)")
run("INSERT INTO entry (account) SELECT id FROM account WHERE cents = 0")
"""
    result = crashed(lab, server_engine, atomic(body), old=old)
    assert (codes(result), outcomes(result)) == ({"rows.inserted account"}, ["recovered"] * 2)


def test_a_subject_in_another_language_is_killed_at_its_commits(lab):
    write_suite(lab, "sqlite", OLD, "pass")
    script = """
        [ -n "$(sqlite3 "$1" 'SELECT * FROM schema_migrations')" ] && exit
        sqlite3 -bail "$1" "$2; ALTER TABLE account ADD note text; INSERT INTO schema_migrations VALUES (2); $3"
    """
    assert shutil.which("sqlite3")
    lab.write("up.sh", script)
    for ends, found in {"'SELECT 1' ''": {"crash.retry-failed"}, "BEGIN COMMIT": set()}.items():
        result = tried(lab, {"upgrade": f"sh up.sh {{path}} {ends}"}, crash=True)
        assert (result.crash.method, codes(result)) == ("system-calls", found)


MANY_COMMITS = 'for n in range(30): run(f"CREATE TABLE IF NOT EXISTS t{n} (a text)")\n'


def test_a_budget_samples_by_its_seed_and_workers_agree_with_one_process(lab):
    def sample(**trials):
        crash = crashed(lab, "sqlite", MANY_COMMITS, budget=4, **trials).crash
        assert (crash.points, len(crash.tried), crash.seed) == (31, 4, trials["seed"])
        return crash.tried

    assert sample(seed=1) == sample(seed=1, jobs=2) != sample(seed=2)


@pytest.mark.nightly
def test_the_command_in_a_finding_replays_its_point(lab):
    write_suite(lab, "sqlite", OLD, once(REBUILD))
    swept = lab.cli("run", "--crash", "--budget", 5, "--seed", 7)
    assert (swept.returncode, "5 of 6" in swept.stdout, "--seed 7" in swept.stdout) == (1, True, True)
    (number,) = re.findall(r"Replay it with --kill-at (\d+)", swept.stdout)
    assert lab.cli("run", "--kill-at", number).returncode == 1
    (point,) = lab.measurement()["cells"][0]["crash"]["tried"]
    assert (point["number"], point["outcome"]) == (int(number), "retry-failed")
    beyond = lab.cli("run", "--kill-at", 7)
    assert (beyond.returncode, "no kill point 7: this cell has 6" in beyond.stdout) == (2, True)


def test_an_upgrade_that_goes_round_the_tap_is_an_error(lab):
    port = lab.shared.host("postgres").admin.url.port
    body = f"""
connection = connect(url.replace(f":{{connection.info.port}}/", ":{port}/"))
run("CREATE TABLE IF NOT EXISTS more (a text)")
"""
    assert codes(crashed(lab, "postgres", body)) == {"crash.no-points"}


@pytest.mark.nightly
def test_timed_kills_say_so_and_still_catch_a_wide_gap(lab, monkeypatch):
    monkeypatch.setenv("HARNESS_TAP", "off")
    write_suite(lab, "sqlite", OLD, once(SCALE + "time.sleep(0.6)\n"), REWRITE)
    result = tried(lab, kill_at=(10, 12))
    assert (result.crash.method, codes(result)) == ("timed", {"crash.timed", "crash.rows-differ account"})


COUNTED = 'open("runs", "a").write("."); runs = os.path.getsize("runs")\n'  # the cell, its rerun, then the scout


def test_an_upgrade_that_fails_with_nothing_in_its_way_is_unsteady(lab):
    result = crashed(lab, "sqlite", f"{COUNTED}assert runs < 3\n{MANY_COMMITS}")
    assert codes(result) == {"crash.unsteady"}


def test_a_point_that_never_comes_again_is_no_pass(lab):
    body = f"""{COUNTED}
run("CREATE TABLE IF NOT EXISTS more (a text)")
if runs == 3: run("INSERT INTO more VALUES ('')"); run("DELETE FROM more")
"""
    result = crashed(lab, "sqlite", body)
    assert (result.verdict, codes(result)) == ("pass", {"crash.not-reached"})
    (lab.folder / "runs").unlink()
    assert codes(tried(lab, kill_at=(4,)), ["error"]) == {"crash.not-reached"}


def test_a_refusal_must_come_again_after_a_kill(lab):
    refusal = '[[refusal]]\nexit = 1\nsays = "no way"\n'
    body = 'run("CREATE TABLE IF NOT EXISTS more (a text)")\nsys.exit("no way")'
    assert codes(crashed(lab, "sqlite", body, refusal)) == set()
    body = UNLESS_DONE + STAMP + 'sys.exit("no way")'
    assert "crash.retry-failed: killed at point 2 of 2: in the retry, it did not refuse" in story(
        crashed(lab, "sqlite", body, refusal)
    )


@pytest.mark.nightly
def test_a_harness_killed_during_a_sweep_leaves_nothing_on_a_named_server(lab):
    body = f"{COUNTED}if runs > 4: open('waiting', 'w'); time.sleep(99)\n{MANY_COMMITS}"
    write_suite(lab, "postgres", OLD, body)
    host, foreign = lab.shared.host("postgres"), lab.database("postgres")
    run = subprocess.Popen(lab.command("run", "--crash", "--jobs", 2), cwd=lab.folder, env=lab.environment("postgres"))
    lab.callback(run.kill)
    eventually((lab.folder / "waiting").exists)
    (folder,) = (lab.folder / "temp").iterdir()
    run.kill()
    run.wait()
    eventually(lambda: not processes_under(lab.folder))
    lab.cli("measure", "old.sql", "--engine", "postgres", engines=["postgres"])
    with host.admin.connect() as session:
        names = host.databases(session) + host.roles(session)
    assert ([name for name in names if folder.name[-12:] in name], foreign.name in names) == ([], True)
    assert not folder.exists()


def test_a_long_sweep_is_not_silent_in_a_log(lab, monkeypatch, capfd):
    monkeypatch.setattr("harness.report.progress.QUIET_SECONDS", 0)
    monkeypatch.setattr(lab.shared, "progress", 2)
    points = crashed(lab, "sqlite", atomic(ADD_COLUMNS)).crash.points
    assert capfd.readouterr().err.splitlines()[-1] == f"old-default-sqlite: {points} of {points} points"


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ('run("CREATE INDEX CONCURRENTLY IF NOT EXISTS by_cents ON account (cents)")\n', "by_cents"),
        (
            'run("DROP INDEX CONCURRENTLY IF EXISTS by_cents")\n'
            'run("CREATE INDEX CONCURRENTLY by_cents ON account (cents)")\n',
            None,
        ),
        ('run("REINDEX INDEX CONCURRENTLY account_pkey")\nrun("CREATE TABLE IF NOT EXISTS t ()")\n', "_ccnew"),
    ],
)
def test_a_concurrent_build_is_cancelled_halfway_and_the_retry_must_mend_its_index(lab, body, problem):
    result = crashed(lab, "postgres", once(body))
    (halfway,) = (point for point in result.crash.tried if point.after.endswith("cancelled halfway"))
    assert halfway.outcome == ("ended-elsewhere" if problem else "recovered")
    assert codes(result) == ({"crash.schema-differs account", "crash.damaged account"} if problem else set())
    assert (problem or "") in halfway.detail


LOCKED = OLD + "CREATE TABLE locks (held integer);"
UNLOCK = 'recover = { call = "migrate:main", args = ["{url}", "unlock.sql", "none"] }\n'


def locking(body):
    """As Knex and Liquibase do it: the lock is a row, which a kill leaves behind."""
    return f"""
if run("SELECT * FROM locks"): sys.exit("error: the migration table is locked")
{UNLESS_DONE}run("INSERT INTO locks VALUES (1)")
{body}run("DELETE FROM locks")
"""


def test_a_retry_that_needed_recover_is_a_warning(lab, engine):
    body = locking(atomic(SCALE))
    assert codes(crashed(lab, engine, body, REWRITE, LOCKED)) == {"crash.retry-failed"}
    lab.write("unlock.sql", "DELETE FROM locks;\nUPDATE schema_migrations SET version = 3;")
    result = crashed(lab, engine, body, UNLOCK + REWRITE, LOCKED)
    assert (result.verdict, codes(result), set(outcomes(result))) == ("pass", {"crash.needed-recover"}, {"recovered"})
    assert "Without it, the step upgrade exited with status 1: error: the migration table is locked" in story(result)


@pytest.mark.parametrize(
    ("body", "unlock", "code", "says"),
    [
        (once(ADD_COLUMNS), "DELETE FROM locks;", "crash.retry-failed", "duplicate column name: note"),
        (once(SCALE), "DELETE FROM locks;", "crash.rows-differ account", "has 50000, not 500"),
        (atomic(SCALE), "DELETE FROM locks; DELETE FROM account;", "crash.rows-differ account", "2 rows missing"),
        (atomic(SCALE), "DELETE FROM nowhere;", "crash.recover-failed", "no such table: nowhere"),
        (atomic(SCALE), "SELECT 1;", "crash.retry-failed", "in the retry after `recover`"),
    ],
)
def test_what_fails_after_recover_is_an_error_though_the_need_is_accepted(lab, body, unlock, code, says):
    lab.write("unlock.sql", unlock.replace("; ", ";\n"))
    accept = '[[accept]]\ncode = "crash.needed-recover"\nreason = "The runbook has it."\n'
    result = crashed(lab, "sqlite", locking(body), UNLOCK + accept + (REWRITE if SCALE in body else ""), LOCKED)
    assert (result.verdict, codes(result, ["error"])) == ("fail", {code})
    assert says in story(result)


def test_recover_runs_neither_without_a_kill_nor_where_the_retry_works(lab):
    write_suite(lab, "sqlite", OLD, atomic(ADD_COLUMNS))
    result = tried(lab, crash=True, race=True, recover="touch recovered {path}")
    assert set(outcomes(result)) == {"recovered"}
    assert not (lab.folder / "recovered").exists()


def test_a_time_limit_on_the_way_to_a_point_is_called_one(lab):
    write_suite(lab, "sqlite", OLD, f"{COUNTED}if runs > 3: time.sleep(99)\n{atomic(ADD_COLUMNS)}")
    result = tried(lab, kill_at=(1,), timeout=2)
    assert codes(result, ["error"]) == {"crash.not-reached"}
    assert "was ended after its limit of 2 s" in story(result)

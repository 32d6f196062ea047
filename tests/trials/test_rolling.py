"""What breaks the old release quietly, what cannot be tried, and the old release's own command."""

from contextlib import closing

import psycopg
import pytest
from support import migrate
from support.lab import MIGRATE, codes, in_dialect
from support.upgraders import story

OLD = """
    CREATE TABLE person (
        id integer PRIMARY KEY, mail varchar(20) NOT NULL, nick varchar(20), CONSTRAINT one_mail UNIQUE (mail));
    INSERT INTO person VALUES (1, 'a@example.com', 'al'), (2, 'b@example.com', NULL);
"""
ADD = "ALTER TABLE person ADD COLUMN extra integer"
RENAME = "ALTER TABLE person RENAME COLUMN nick TO handle"
RENAMED = 'rename = [{ table = "person", column = "nick", to = "handle" }]'
NIGHTLY_ENGINES = [pytest.param(engine, marks=pytest.mark.nightly) for engine in ("mysql", "libsql")]


def tried(lab, engine, upgrade, store=OLD, keys="", **options):
    suite = lab.suite(engine, store, upgrade)
    suite.write_text(f"{keys}\n{suite.read_text()}")
    (run,) = lab.cells(**options or {"rolling": True})
    assert "rolling" in run.result.trials, story(run.result)
    return run


def found(run):
    return {each for each in codes(run.result, ("error", "warning", "advice")) if each.startswith("rolling.")}


@pytest.mark.parametrize(
    ("upgrade", "breaks"),
    [
        ("ALTER TABLE person ALTER nick TYPE varchar(80)", True),
        ("ALTER TABLE person ADD CHECK (true)", False),
        pytest.param('ALTER TABLE person ALTER nick TYPE varchar(20) COLLATE "C"', True, marks=pytest.mark.nightly),
        pytest.param("ALTER TABLE person ALTER nick TYPE varchar(20)", False, marks=pytest.mark.nightly),
        pytest.param("ALTER TABLE person ADD COLUMN long_nick varchar(80)", False, marks=pytest.mark.nightly),
    ],
)
def test_a_prepared_statement_is_warned_of_where_a_real_one_fails(lab, upgrade, breaks):
    run = tried(lab, "postgres", upgrade)
    assert (found(run), run.result.verdict) == ({"rolling.prepared person"} if breaks else set(), "pass")

    database, failed = lab.database("postgres", OLD), False
    with closing(migrate.connect(database.placeholders()["url"])) as client:
        client.execute("SELECT id, nick FROM person", prepare=True)
        lab.run(database, upgrade)
        try:
            client.execute("SELECT id, nick FROM person", prepare=True)
        except psycopg.errors.FeatureNotSupported:
            failed = True
    assert failed == breaks


def test_a_renamed_unique_is_warned_of_where_errors_name_it(lab, server_engine):
    rename = {"postgres": "RENAME CONSTRAINT", "mysql": "RENAME INDEX"}[server_engine]
    run = tried(lab, server_engine, f"ALTER TABLE person {rename} one_mail TO mail_key")
    assert (found(run), run.result.verdict) == ({"rolling.unique-renamed person"}, "pass")
    with pytest.raises(Exception, match="mail_key"):
        lab.run(run.upgraded.main, "INSERT INTO person VALUES (3, 'a@example.com', NULL)")


def test_sqlite_names_no_unique_in_its_errors(lab):
    store = "CREATE TABLE person (id integer PRIMARY KEY, mail text);\nCREATE UNIQUE INDEX a ON person (mail)"
    assert found(tried(lab, "sqlite", "DROP INDEX a;\nCREATE UNIQUE INDEX b ON person (mail)", store)) == set()


def test_an_upsert_that_mysql_turns_into_an_insert_is_an_error(lab):
    run = tried(lab, "mysql", "ALTER TABLE person DROP INDEX one_mail")
    assert (found(run), run.result.verdict) == ({"rolling.upsert person"}, "fail")
    upsert = "INSERT INTO person VALUES (3, 'a@example.com', 'x') ON DUPLICATE KEY UPDATE nick = 'x'"
    assert lab.run(run.upgraded.main, f"{upsert};\nSELECT count(*) FROM person") == [(3,)]


def test_filled_nulls_fail_a_strict_run_until_a_new_column_takes_the_value(lab):
    run = tried(lab, "sqlite", "UPDATE person SET nick = 'none' WHERE nick IS NULL", keys="strict = true")
    assert (codes(run.result), run.result.verdict) == ({"rows.backfilled person"}, "fail")
    mended = "ALTER TABLE person ADD COLUMN shown text GENERATED ALWAYS AS (coalesce(nick, 'none'))"
    assert tried(lab, "sqlite", mended, keys="strict = true").result.verdict == "pass"


def test_an_accepted_column_hides_no_other_fault(lab):
    keys = """
        drop = [{ table = "person", columns = ["nick"] }]
        accept = [{ code = "rolling.read", table = "person", object = "nick", reason = "Unused since 1.4." }]
    """
    drop = "ALTER TABLE person DROP COLUMN nick;\n"
    assert tried(lab, "sqlite", drop, keys=keys).result.verdict == "pass"
    guard = "CREATE TRIGGER keep BEFORE UPDATE ON person BEGIN SELECT RAISE(ABORT, 'no'); END"
    assert found(tried(lab, "sqlite", drop + guard, keys=keys)) == {"rolling.update person"}


@pytest.mark.parametrize(("keys", "is_mail_shown"), [("", True), ("hide_values = true", False)])
def test_the_statement_is_shown_without_secrets(lab, keys, is_mail_shown):
    store = """
        CREATE TABLE login (id integer PRIMARY KEY, mail text NOT NULL, password text NOT NULL);
        INSERT INTO login VALUES (1, 'a@example.com', 'hunter2');
    """
    guard = "CREATE TRIGGER shut BEFORE INSERT ON login BEGIN SELECT RAISE(ABORT, 'shut'); END"
    told = story(tried(lab, "sqlite", guard, store, keys).result)
    assert 'The statement is: INSERT INTO "login" ("mail", "password") VALUES (' in told
    assert ("@example.com" in told, "hunter2" in told) == (is_mail_shown, False)


def test_a_table_that_takes_no_generated_row_is_not_passed_in_silence(lab):
    store = "CREATE TABLE person (id integer PRIMARY KEY, code text NOT NULL CHECK (hex(code) = code || 'z'))"
    assert found(tried(lab, "sqlite", ADD, store)) == {"rolling.untried person"}


def test_no_write_is_sent_where_a_trigger_may_call_another_server(lab):
    trigger = """
        CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM http_post(); RETURN NEW; END';
        CREATE TRIGGER tell AFTER INSERT ON person FOR EACH ROW EXECUTE FUNCTION tell();
    """
    assert found(tried(lab, "postgres", trigger)) == {"rolling.untried person"}


def test_the_stores_and_later_trials_see_none_of_its_writes(lab):
    down = command(lab, "sqlite", "ALTER TABLE person DROP extra;\nDELETE FROM schema_migrations")
    run = tried(lab, "sqlite", ADD, rolling=True, downgrade=down)
    assert codes(run.result) == set(), story(run.result)
    assert lab.run(run.upgraded.main, "SELECT id FROM person ORDER BY id") == [(1,), (2,)]


def command(lab, engine, sql):
    lab.write("command.sql", in_dialect(sql, engine))
    return f"{MIGRATE} {{url}} command.sql none"


def test_the_old_command_may_write_and_is_not_blamed(lab):
    run = tried(lab, "sqlite", ADD, old=command(lab, "sqlite", "DELETE FROM person"))
    assert (codes(run.result), run.result.verdict) == (set(), "pass")
    assert lab.run(run.upgraded.main, "SELECT count(*) FROM person") == [(2,)]


@pytest.mark.parametrize("engine", ["sqlite", "postgres", *NIGHTLY_ENGINES])
def test_what_fails_only_on_the_upgraded_store_is_an_error(lab, engine):
    old = command(lab, engine, "TRY SELECT never FROM person;\nSELECT nick FROM person WHERE mail = 'hunter2'")
    run = tried(lab, engine, RENAME, keys=RENAMED, old=old)
    assert (found(run), run.result.verdict) == ({"rolling.old-failed"}, "fail")
    assert "nick" in story(run.result)
    if run.upgraded.main.engine.server_spec:
        assert "Refused only after the upgrade: SELECT nick FROM person WHERE mail = ? (" in story(run.result)
        assert "never" not in story(run.result)


def test_a_command_that_fails_on_both_stores_shows_nothing(lab):
    run = tried(lab, "sqlite", ADD, old=command(lab, "sqlite", "SELECT never FROM person"))
    assert (found(run), run.result.verdict) == ({"rolling.old-unusable"}, "pass")


@pytest.mark.parametrize(
    ("ending", "expected", "verdict"),
    [
        ("", {"rolling.old-refused"}, "pass"),
        ("SELECT never FROM person", {"rolling.old-refused", "rolling.old-unusable"}, "fail"),
    ],
)
def test_a_new_refusal_is_reported_whatever_the_command_makes_of_it(lab, ending, expected, verdict):
    old = command(lab, "postgres", f"TRY SELECT nick FROM person;\n{ending}")
    run = tried(lab, "postgres", RENAME, keys=RENAMED, old=old)
    assert (found(run), run.result.verdict) == (expected, verdict)


@pytest.mark.parametrize(("doc", "breaks"), [("json(doc)", True), ("doc", False)])
def test_a_read_that_fails_only_with_all_its_columns_is_found(lab, doc, breaks):
    """Read alone, `doc` comes from its index, where the first value is good JSON."""
    store = """
        CREATE TABLE t (id integer PRIMARY KEY, name text, doc text);
        CREATE INDEX by_doc ON t (doc);
        INSERT INTO t VALUES (1, 'a', 'no JSON'), (2, 'b', '1');
        CREATE VIEW v AS SELECT name, doc FROM t;
    """
    run = tried(lab, "sqlite", f"DROP VIEW v;\nCREATE VIEW v (name, doc) AS SELECT name, {doc} FROM t;\n", store)
    assert found(run) == ({"rolling.read v"} if breaks else set())

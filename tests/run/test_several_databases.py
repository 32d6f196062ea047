"""A store of two databases, `main` and `logs`."""

import json
import tomllib
from pathlib import Path

import pytest
from support import migrate
from support.lab import MIGRATE, codes, in_dialect

from harness import api
from harness.engines import get_engine
from harness.stores.store import dump_name

BY_DAY = ["sqlite", "postgres", "mysql", pytest.param("libsql", marks=pytest.mark.nightly)]
NOTES = "CREATE TABLE notes (id integer PRIMARY KEY, body varchar(50));\n"
OLD = f"{NOTES}INSERT INTO notes VALUES (1, 'kept'), (2, 'too');\n"
ADD = "ALTER TABLE notes ADD COLUMN seen integer;\n"
DROP = "ALTER TABLE notes DROP COLUMN body;\n"


def step(database, file, ledger="ledger"):
    return f'{{ call = "migrate:main", args = ["{{url:{database}}}", "{file}", "{ledger}"] }}'


def write_suite(lab, engine, main, logs, more="", head='databases = ["logs"]', ledger="ledger"):
    for database, sql in {"main": main, "logs": logs}.items():
        lab.write(f"old/{dump_name(engine, database)}", in_dialect(OLD, engine))
        lab.write(f"{database}.sql", in_dialect(sql, engine))
    lab.write("migrate.py", Path(migrate.__file__).read_text())
    lab.write(
        "upgrade-harness.toml",
        f'stores = "old"\nengines = ["{engine}"]\n{head}\n[subject]\npreload = ["migrate", "{get_engine(engine).module}"]\n'
        f"upgrade = [{step('main', 'main.sql')}, {step('logs', 'logs.sql', ledger)}]\n{more}",
    )


def judged(lab, **options):
    (run,) = lab.cells(**options)
    return run.result


def failures(result):
    return {(found.code, found.database, found.table) for found in result.findings if found.fails}


@pytest.mark.parametrize("engine", BY_DAY)
def test_a_loss_in_the_second_database_fails_and_says_where(lab, engine):
    write_suite(lab, engine, ADD, DROP)
    result = judged(lab)
    assert failures(result) == {("rows.column-dropped", "logs", "notes")}
    assert result.findings[0].message.startswith("in the database logs: ")


@pytest.mark.parametrize("engine", BY_DAY)
def test_a_correct_upgrade_of_both_passes_and_both_are_counted(lab, engine):
    write_suite(lab, engine, ADD, ADD)
    result = judged(lab, strict=True)
    assert (result.verdict, codes(result)) == ("pass", set())
    assert {name: table.rows for name, table in result.before.by_table.items()} == {"notes": 2, "logs:notes": 2}
    assert (result.coverage.changed, result.coverage.with_rows) == (2, 2)
    assert result.ledgers == ("schema_migrations", "logs:schema_migrations")


def test_a_declaration_excuses_only_its_own_database(lab):
    drop = '[[drop]]\ntable = "notes"\ncolumns = "body"\n'
    write_suite(lab, "sqlite", DROP, DROP, drop)
    result = judged(lab)
    assert failures(result) == {("rows.column-dropped", "logs", "notes")}
    assert tomllib.loads(result.findings[0].suggestion)["drop"][0]["database"] == "logs"
    for more in (f"{drop}{result.findings[0].suggestion}", f'{drop}database = "*"'):
        write_suite(lab, "sqlite", DROP, DROP, more)
        run = api.run(folder=lab.folder, pool=lab.shared, strict=True)
        assert (run.exit_status, run.findings) == (0, ())


def test_an_acceptance_holds_only_in_its_own_database(lab):
    accept = '[[accept]]\ncode = "rows.column-dropped"\ntable = "notes"\nreason = "Meant."\ndatabase = "logs"\n'
    write_suite(lab, "sqlite", DROP, DROP, accept)
    assert failures(judged(lab)) == {("rows.column-dropped", "main", "notes")}


def test_a_declaration_for_a_database_that_is_not_there_is_idle(lab):
    write_suite(lab, "sqlite", ADD, ADD, '[[drop]]\ntable = "notes"\ndatabase = "log"\n')
    (found,) = api.run(folder=lab.folder, pool=lab.shared).findings
    assert (found.code, "names no database" in found.message) == ("suite.idle-declaration", True)


def test_each_database_is_compared_with_its_own_fresh_install(lab):
    lab.write("fresh.sql", NOTES + ADD)
    fresh = f"fresh = [{step('main', 'fresh.sql')}, {step('logs', 'fresh.sql')}]"
    write_suite(lab, "sqlite", ADD, "SELECT 1;", fresh)
    assert failures(judged(lab)) == {("drift.column-missing", "logs", "notes")}


def test_a_second_run_that_changes_the_second_database_fails(lab):
    write_suite(lab, "sqlite", ADD, "INSERT INTO notes SELECT max(id) + 1, 'again' FROM notes;", ledger="none")
    assert failures(judged(lab)) == {("rerun.rows-changed", "logs", "notes")}


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_second_database_is_used_after_the_upgrade(lab, engine):
    write_suite(lab, engine, ADD, "CREATE VIEW bodies AS SELECT body FROM notes;\n" + ADD)
    assert judged(lab).verdict == "pass"
    breaks = {
        "sqlite": "CREATE TRIGGER audit AFTER INSERT ON notes BEGIN INSERT INTO nowhere VALUES (1); END;",
        "postgres": "CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN INSERT INTO nowhere VALUES (1); RETURN NEW; END';\n"
        "CREATE TRIGGER audit AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION audit();",
    }
    write_suite(lab, engine, ADD, breaks[engine])
    assert failures(judged(lab)) == {("use.insert", "logs", "notes")}


# It notes in `main` that it is done, and either before or after that it writes to `logs`.
ACROSS = """
import sys
from migrate import connect

def main(first, second, order):
    one, other = connect(first).cursor(), connect(second).cursor()
    one.execute("SELECT id FROM notes WHERE id = 3")
    if not one.fetchall():
        writes = [(one, "INSERT INTO notes VALUES (3, 'done')"), (other, "UPDATE notes SET body = 'new'")]
        for cursor, sql in writes if order == "note first" else reversed(writes):
            cursor.execute(sql)
"""


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgres", marks=pytest.mark.nightly)])
@pytest.mark.parametrize(
    ("order", "expected"), [("note first", {("crash.rows-differ", "logs", "notes")}), ("note last", set())]
)
def test_a_kill_between_the_commits_of_two_databases(lab, engine, order, expected):
    write_suite(lab, engine, ADD, ADD)
    lab.write("across.py", ACROSS)
    lab.write(
        "upgrade-harness.toml",
        f"""
        stores = "old"
        engines = ["{engine}"]
        databases = "logs"
        subject.upgrade = {{ call = "across:main", args = ["{{url}}", "{{url:logs}}", "{order}"] }}
        rewrite = [{{ database = "logs", table = "notes", columns = "body", to = "'new'" }}]
        """,
    )
    result = judged(lab, crash=True)
    assert failures(result) == expected
    assert list(result.trials) == ["crash", "logs:crash"]


def test_a_step_finds_each_address_in_a_variable_too(lab):
    write_suite(lab, "sqlite", ADD, ADD)
    command = json.dumps(f'sh -c \'"$@" "$DATABASE_URL_LOGS" logs.sql\' sh {MIGRATE}')
    suite = f'stores = "old"\ndatabases = ["logs"]\n[subject]\nreads_database_url = true\nupgrade = {command}'
    lab.write("upgrade-harness.toml", suite)
    assert judged(lab, engines=["sqlite"]).ledgers == ("logs:schema_migrations",)


def test_a_database_that_the_store_lacks_begins_empty_and_the_report_says_so(lab):
    write_suite(lab, "sqlite", ADD, NOTES)
    (lab.folder / "old/logs.sql").unlink()
    result = judged(lab)
    assert (result.verdict, result.notices) == ("pass", ("old has no logs.sql, so its database logs began empty.",))


def test_a_misspelt_database_is_named(lab):
    write_suite(lab, "sqlite", ADD, ADD, head='databases = ["log"]')
    (found,) = judged(lab).findings
    assert found.code == "run.bad-input"
    assert "{url:logs} names no database of the suite. Did you mean 'log'?" in found.message


@pytest.mark.parametrize(("names", "says"), [('["../x"]', "cannot name a database"), ('["a-b", "A_b"]', "differ only")])
def test_a_name_that_cannot_serve_is_refused(lab, names, says):
    write_suite(lab, "sqlite", ADD, ADD, head=f"databases = {names}")
    with pytest.raises(api.InputError, match=says):
        lab.open_run()


def objectstack_folder(lab):
    lab.write("next/manifest.json", json.dumps({"ref": "18.0.0-next.5", "sha": "abc", "tables": {"notes": 2}}))
    lab.write("next/database.sql", OLD)
    return lab.write("next/telemetry.sql", OLD.replace("notes", "events")).parent


def test_objectstacks_telemetry_is_loaded_though_its_manifest_does_not_list_it(lab):
    folder = objectstack_folder(lab)
    assert list(api.measure(folder).by_table) == ["notes", "telemetry:events"]
    lab.write("wipe.sql", "DELETE FROM events;")
    result = judged(lab, stores=[folder], upgrade=f"{MIGRATE} {{url:telemetry}} wipe.sql", engines=["sqlite"])
    assert failures(result) == {("rows.lost", "telemetry", "events")}


def test_diff_record_and_fill_keep_every_database(lab):
    folder = objectstack_folder(lab)
    api.record(folder, out=lab.folder / "copy", masks=["events.body"])
    assert api.diff(folder, lab.folder / "copy") == []
    assert "kept" in (lab.folder / "copy/database.sql").read_text()
    assert "kept" not in (lab.folder / "copy/telemetry.sql").read_text()
    api.fill(lab.folder / "copy", out=lab.folder / "filled")
    assert all(table.rows > 2 for table in api.measure(lab.folder / "filled").by_table.values())
    (found,) = api.diff(folder / "database.sql", folder)
    assert (found.code, found.database) == ("drift.table-missing", "telemetry")


def test_an_overlay_has_its_bases_databases_and_may_add_to_each(lab):
    objectstack_folder(lab)
    lab.write("more/manifest.json", '{"format": 1, "base": "next"}')
    lab.write("more/overlay.sql", "DELETE FROM notes WHERE id = 1;")
    lab.write("more/telemetry.overlay.sql", "INSERT INTO events VALUES (3, 'more');")
    assert [table.rows for table in api.measure(lab.folder / "more").by_table.values()] == [1, 3]


@pytest.mark.nightly
@pytest.mark.parametrize("engine", ["sqlite", "postgres", pytest.param("mysql", marks=pytest.mark.nightly)])
def test_several_databases_are_recorded_from_a_command_or_from_their_urls(lab, engine, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.write("main.sql", in_dialect(OLD, engine))
    lab.write("logs.sql", in_dialect(OLD.replace("notes", "events"), engine))
    commands = [f"{MIGRATE} {{url}} main.sql none", f"{MIGRATE} {{url:logs}} logs.sql none"]
    api.record(out="a", populate=commands, databases=["logs"], engines=[engine], pool=lab.shared)
    main, logs = (lab.database(engine, sql).placeholders()["url"] for sql in (OLD, OLD.replace("notes", "events")))
    api.record(main, out="b", databases=[f"logs={logs}"], pool=lab.shared)
    for store in "ab":
        by_table = api.measure(store, pool=lab.shared).by_table
        assert {name: table.rows for name, table in by_table.items()} == {"notes": 2, "logs:events": 2}
    (lab.folder / "a" / dump_name(engine, "logs")).unlink()
    with pytest.raises(api.InputError, match="which its manifest lists"):
        api.measure("a")

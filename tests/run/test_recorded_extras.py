"""What a recording keeps beside tables and rows, and what it says that it leaves."""

import sys

import pytest
from support.recording import record, restored

from harness.run.server_pool import ServerPool
from harness.stores.store import load_store

WITH_A_ROLE = """
    CREATE TABLE note (id integer PRIMARY KEY);
    CREATE POLICY readable ON note TO "{role}" USING (true);
    GRANT SELECT ON note TO "{role}";
    """


def test_grants_and_policies_of_other_roles_are_recorded_without_the_owner(lab):
    sql = """
        CREATE TABLE note (id serial PRIMARY KEY, body text);
        CREATE POLICY readable ON note TO pg_monitor USING (true);
        GRANT SELECT, UPDATE (body) ON note TO pg_monitor;
        REVOKE TRUNCATE ON note FROM CURRENT_USER;
        ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_monitor;
        CREATE FUNCTION one() RETURNS integer LANGUAGE sql AS 'SELECT 1';
        REVOKE EXECUTE ON FUNCTION one FROM PUBLIC;
        """
    original = lab.database("postgres", sql)
    record(lab, original)
    dump = (lab.folder / "store/postgres.sql").read_text()
    ((owner,),) = lab.run(original, "SELECT current_user::text")
    assert owner not in dump
    copy = restored(lab, "postgres")
    rights = """
        SELECT has_table_privilege('pg_monitor', 'note', 'SELECT'), has_table_privilege('pg_monitor', 'note', 'UPDATE'),
          has_column_privilege('pg_monitor', 'note', 'body', 'UPDATE'), has_function_privilege('public', 'one()', 'EXECUTE'),
          (SELECT count(*) FROM pg_default_acl), (SELECT roles::text FROM pg_policies)
        """
    assert lab.run(copy, rights) == lab.run(original, rights) == [(True, False, True, False, 1, "{pg_monitor}")]


def test_a_dump_that_names_a_role_keeps_it_through_two_recordings(lab):
    record(lab, lab.write("old.sql", WITH_A_ROLE.format(role="Note reader")), "--engine", "postgres")
    record(lab, lab.folder / "store", out="again")
    first, second = ((lab.folder / name / "postgres.sql").read_text() for name in ("store", "again"))
    assert first == second
    assert 'GRANT SELECT ON TABLE public.note TO "Note reader";' in first
    assert 'CREATE POLICY readable ON public.note TO "Note reader"' in first


@pytest.mark.nightly
def test_a_policy_that_a_named_server_cannot_check_is_recorded_with_a_warning(lab):
    store = load_store(lab.write("old.sql", WITH_A_ROLE.format(role="only_at_the_source")))
    source = lab.enter_context(ServerPool()).restore(store, "postgres", superuser=False)
    result = lab.cli("record", source.placeholders()["url"], "--out", "store", engines=["postgres"])
    assert result.returncode == 0, result.stderr
    assert "the policy readable is recorded, but was not checked" in result.stderr
    assert (lab.folder / "store/postgres.sql").read_text().count("TO only_at_the_source") == 2


def test_a_file_that_a_command_leaves_beside_a_sqlite_database_is_named(lab):
    lab.write(
        "fill.py",
        """
        import pathlib, sqlite3, sys
        sqlite3.connect(sys.argv[1]).executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
        pathlib.Path(sys.argv[1]).with_name("sqitch.db").touch()
        """,
    )
    command = f"{sys.executable} {lab.folder / 'fill.py'} {{path}}"
    (warning,) = record(lab, "--populate", command, "--engine", "sqlite").stderr.splitlines()
    assert "sqitch.db was left beside the database, and is not recorded" in warning
    assert record(lab, lab.folder / "store", out="again").stderr == ""

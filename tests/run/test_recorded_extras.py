"""What a recording keeps beside tables and rows, and what it says that it leaves."""

import sys

from support.recording import record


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
    assert "GRANT SELECT ON TABLE public.note TO pg_monitor;" in dump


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

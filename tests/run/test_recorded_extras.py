"""What a recording keeps beside tables and rows, and what it says that it leaves."""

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

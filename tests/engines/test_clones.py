"""Making a clone, and telling what has been written to it."""

import pytest
from support.processes import eventually
from support.stores import FAMILY, USERS

from harness.engines.settings import Settings

OTHERS = """
    CREATE SEQUENCE numbers;
    CREATE TABLE parts (id integer) PARTITION BY LIST (id);
    CREATE TABLE part PARTITION OF parts DEFAULT;
    CREATE FUNCTION forget() RETURNS void LANGUAGE sql AS 'DELETE FROM users';
"""


@pytest.fixture
def host(pool):
    return pool.host("postgres")


@pytest.fixture
def login(lab, host):
    """The subject's, on a new clone."""
    clone = host.clone(lab.database("postgres", USERS + OTHERS))
    lab.callback(host.drop, clone)
    return host.login(clone, Settings())


def wait_for_sessions_to_end(host, database):
    with host.admin.connect() as session:
        eventually(lambda: not session.rows(f"SELECT 1 FROM pg_stat_activity WHERE datname = '{database.name}'"))


@pytest.mark.parametrize(
    ("statement", "written"),
    [
        ("SELECT count(*) FROM users", set()),
        ("BEGIN; LOCK TABLE users; COMMIT", set()),
        ("UPDATE users SET age = 1 WHERE false", set()),
        ("UPDATE users SET age = 1", {"users"}),
        ("SELECT forget()", {"users"}),
        ("INSERT INTO parts VALUES (1)", None),
        ("TRUNCATE users", None),
        ("COMMENT ON TABLE users IS 'people'", None),
        ("GRANT SELECT ON users TO PUBLIC", None),
        ("SELECT setval('numbers', 5)", None),
        ("SELECT lo_create(0)", None),
    ],
)
def test_postgres_shows_which_tables_of_a_clone_were_written(host, login, statement, written):
    with login.connect() as session:
        session.execute(statement)
    wait_for_sessions_to_end(host, login)
    assert host.tables_written(login) == written


def test_a_session_that_is_still_open_may_have_written(host, login):
    with login.connect():
        assert host.tables_written(login) is None


def test_a_superuser_may_have_written_without_being_counted(host, login):
    superuser = host.admin.named(login.name)
    with superuser.connect() as session:
        session.execute("SET track_counts = off; DELETE FROM users")
    wait_for_sessions_to_end(host, login)
    assert host.tables_written(superuser) is None


@pytest.mark.parametrize("engine", ["mysql", pytest.param("mariadb", marks=pytest.mark.nightly)])
def test_a_clone_of_many_tables_has_every_table_and_row(lab, pool, engine):
    many = "".join(f"CREATE TABLE t{n} (id integer PRIMARY KEY);\nINSERT INTO t{n} VALUES ({n});\n" for n in range(24))
    source, host = lab.database(engine, FAMILY + many), pool.host(engine)
    clone = host.clone(source)
    lab.callback(host.drop, clone)
    tables = lab.run(source, "SHOW TABLES")
    assert lab.run(clone, "SHOW TABLES") == tables
    for (table,) in tables:
        assert lab.run(clone, f"SHOW CREATE TABLE {table}") == lab.run(source, f"SHOW CREATE TABLE {table}")
        assert lab.run(clone, f"SELECT * FROM {table}") == lab.run(source, f"SELECT * FROM {table}")

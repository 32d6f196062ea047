"""A tap finds each commit, and a kill there leaves just what was committed. The bare driver reads what is left."""

import shutil
from types import SimpleNamespace

import pytest
from support.lab import SQLITE_FAMILY
from support.upgraders import tried, write_suite

from harness.engines import get_engine
from harness.engines.tap import statements
from harness.run.observers import Statistics
from harness.servers import conda
from harness.trials.kill_points import KillPoints

LOG = "CREATE TABLE log (n integer, pad text);\n"
MIXED = """
    run("SELECT count(*) FROM log")
    run("BEGIN"); run("INSERT INTO log (n) VALUES (1)"); run("INSERT INTO log (n) VALUES (2)"); run("COMMIT")
    run("UPDATE log SET n = 0 WHERE n = 99")
    run("BEGIN"); run("INSERT INTO log (n) VALUES (99)"); run("ROLLBACK")
    run("INSERT INTO log (n) VALUES (3)")
    run("BEGIN"); run("INSERT INTO log (n) VALUES (4)"); run("SAVEPOINT s"); run("DELETE FROM log")
    run("ROLLBACK TO s"); run("COMMIT")
"""
MANY = "BEGIN; INSERT INTO log VALUES (1, ';'); COMMIT; BEGIN; INSERT INTO log (n) VALUES (2); COMMIT; INSERT INTO log (n) VALUES (3)"
MULTI_STATEMENT = """
    import pymysql
    connection = pymysql.connect(host=connection.host, port=connection.port, user=connection.user, password=connection.password,
        database=connection.db, autocommit=True, ssl_disabled=True, client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS)
    def run(sql):
        cursor = connection.cursor()
        cursor.execute(sql)
        while cursor.nextset():
            pass
"""


def left_by_kills(lab, engine, body, old=LOG, upgrade=None):
    """The numbers in `log` after a kill at each point, and the run that found the points."""
    write_suite(lab, engine, old, body)
    whole, left = lab.open_run(upgrade=upgrade), []
    cell = whole.cell(whole.cells[0])
    steps, old = cell.steps, cell.templates.old()
    steps.routines = [routine.name.partition("(")[0] for routine in old.catalog.of_kind("routine")]
    scout, statistics = KillPoints(get_engine(engine).locking), Statistics()
    attempt = steps.run("upgrade", old.databases.map(steps.host.clone), [scout, statistics])
    assert attempt.succeeded, attempt.output
    for point in scout.points:
        copy = old.databases.map(steps.host.clone)
        assert steps.run("upgrade", copy, [KillPoints(get_engine(engine).locking, point)]).status is None
        left.append([n for (n,) in lab.run(copy.main, "SELECT n FROM log ORDER BY n")])
    return left, SimpleNamespace(points=scout.points, statements=statistics.count)


def program(engine, name):
    spec = get_engine(engine).server_spec
    return str(conda.install(spec.packages, spec.default_version) / name)


def test_each_commit_is_a_point_and_reads_and_rollbacks_are_none(lab, engine):
    left, _ = left_by_kills(lab, engine, MIXED)
    assert left == [[], [1, 2], [1, 2, 3], [1, 2, 3, 4]]


def test_one_transaction_costs_two_points(lab, engine):
    body = 'run("BEGIN")\nfor n in range(300): run(f"INSERT INTO log (n) VALUES ({n})")\nrun("COMMIT")'
    assert left_by_kills(lab, engine, body)[0] == [[], list(range(300))]


@pytest.mark.parametrize("engine", SQLITE_FAMILY)
@pytest.mark.parametrize("locking", ["NORMAL", "EXCLUSIVE"])
@pytest.mark.parametrize("journal", ["TRUNCATE", "PERSIST", "WAL"])
def test_sqlite_commits_show_in_every_journal_and_locking_mode(lab, engine, journal, locking):
    modes = f'run("PRAGMA locking_mode = {locking}"); run("PRAGMA journal_mode = {journal}"); run("PRAGMA synchronous = OFF")'
    left, _ = left_by_kills(lab, engine, f"    {modes}{MIXED}")
    assert left == [[]] * (1 + (journal == "WAL")) + [[1, 2], [1, 2, 3], [1, 2, 3, 4]]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_transaction_that_outgrows_the_cache_commits_once(lab, journal):
    body = f"""
        run("PRAGMA journal_mode = {journal}"); run("PRAGMA cache_size = 5"); run("BEGIN")
        for n in range(60): run(f"INSERT INTO log VALUES ({{n}}, zeroblob(3000))")
        run("UPDATE log SET pad = zeroblob(3001)"); run("COMMIT"); run("DELETE FROM log WHERE n > 0")"""
    left, _ = left_by_kills(lab, "sqlite", body)
    assert left == [[]] * (1 + (journal == "WAL")) + [list(range(60)), [0]]


def test_sqlite_commits_show_without_a_journal(lab):
    body = 'run("PRAGMA journal_mode = MEMORY")\nfor n in (1, 2): run(f"INSERT INTO log (n) VALUES ({n})")'
    assert left_by_kills(lab, "sqlite", body)[0][1:] == [[1], [1, 2]]


def test_a_copy_that_is_renamed_over_the_database_is_a_commit(lab):
    body = """
        import shutil
        path = url.removeprefix("sqlite:///")
        shutil.copy(path, copy := os.path.join(os.path.dirname(path), "next.db"))
        connect(f"sqlite:///{copy}").execute("INSERT INTO log (n) VALUES (1)")
        os.replace(copy, path)"""
    assert left_by_kills(lab, "sqlite", body)[0] == [[1]]


def test_a_request_of_many_statements_is_cut_at_each_commit(lab, server_engine):
    body = f"{MULTI_STATEMENT if server_engine == 'mysql' else ''}\n    run({MANY!r})"
    left, scout = left_by_kills(lab, server_engine, body)
    assert left == [[1], [1, 2], [1, 2, 3]]
    assert scout.statements >= 7


def test_postgres_prepared_statements_pipelines_and_copy(lab):
    body = """
        for n in (1, 2): connection.execute("INSERT INTO log (n) VALUES (%s)", [n], prepare=True)
        with connection.pipeline():
            for sql in ("BEGIN", "INSERT INTO log (n) VALUES (3)", "COMMIT", "BEGIN", "INSERT INTO log (n) VALUES (4)", "COMMIT"):
                connection.execute(sql)
        with connection.cursor().copy("COPY log (n) FROM STDIN") as copy: copy.write_row([5])
        with connection.cursor().copy("COPY log (n) FROM STDIN WHERE n > %s", [0]) as copy: copy.write_row([6])
        with connection.cursor().copy("COPY log TO STDOUT") as copy: list(copy)
        connection.pgconn.send_query_params(b"COPY log (n) FROM STDIN", None)
        connection.pgconn.nonblocking = 0
        connection.pgconn.get_result(); connection.pgconn.put_copy_data(b"7\\n"); connection.pgconn.put_copy_end()
        while connection.pgconn.get_result(): pass"""
    assert left_by_kills(lab, "postgres", body)[0] == [list(range(1, last + 1)) for last in range(1, 8)]


def test_a_postgres_select_that_writes_is_a_point(lab):
    old = LOG + "CREATE FUNCTION note(integer) RETURNS void LANGUAGE sql AS 'INSERT INTO log (n) VALUES ($1)';\n"
    body = """
        run("SELECT 'INSERT', n FROM log FOR UPDATE")
        run("SELECT note(1)")
        run("/* first */ WITH added AS (INSERT INTO log (n) VALUES (2) RETURNING n) SELECT * FROM added")
        run("CREATE FUNCTION later() RETURNS void LANGUAGE sql AS 'SELECT note(3)'")
        run("SELECT later()")"""
    assert left_by_kills(lab, "postgres", body, old)[0] == [[1], [1, 2], [1, 2], [1, 2, 3]]


def test_mysql_ddl_and_begin_commit_what_came_before(lab):
    body = """
        connection.autocommit(False)
        run("INSERT INTO log (n) VALUES (1)"); run("ALTER TABLE log ADD COLUMN a integer")
        run("INSERT INTO log (n) VALUES (2)"); run("CREATE TEMPORARY TABLE t (a integer)"); run("BEGIN")
        run("INSERT INTO log (n) VALUES (3)"); run("SET autocommit = 1"); run("COMMIT")"""
    assert left_by_kills(lab, "mysql", body)[0] == [[], [1], [1, 2], [1, 2, 3]]


def test_mysql_procedures_bodies_and_packets_over_16_mb(lab):
    body = f"""{MULTI_STATEMENT}
    run('''CREATE PROCEDURE p() BEGIN SELECT 1; IF 1 THEN INSERT INTO log (n) VALUES (CASE WHEN 1 THEN 1 END); END IF; END;
        CALL p(); INSERT INTO log (n) VALUES (2)''')
    run("SELECT repeat('x', 17000000)")
    run("INSERT INTO log (n) VALUES (length('" + "y" * 17000000 + "'))")"""
    assert left_by_kills(lab, "mysql", body)[0] == [[], [1], [1, 2], [1, 2, 17000000]]


def test_mysql_prepared_statements(lab):
    """PyMySQL prepares nothing, so the subject sends those packets itself."""
    body = """
        import struct
        def prepared(sql, number):
            connection._execute_command(22, sql)
            _, handle, columns, parameters = struct.unpack("<BIHH", connection._read_packet().get_all_data()[:9])
            for count in filter(None, (parameters, columns)):
                for _ in range(count + 1): connection._read_packet()
            connection._execute_command(23, struct.pack("<IBIBBHq", handle, 0, 1, 0, 1, 8, number))
            if not connection._read_packet().is_ok_packet():
                for _ in range(2):
                    while not connection._read_packet().is_eof_packet(): pass
        prepared("INSERT INTO log (n) VALUES (?)", 1)
        prepared("SELECT n FROM log WHERE n = ?", 1)
        prepared("INSERT INTO log (n) VALUES (?)", 2)"""
    left, scout = left_by_kills(lab, "mysql", body)
    assert left == [[1], [1, 2]]
    assert scout.points[0].statement == "INSERT INTO log (n) VALUES (?)"


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql"])
def test_the_engines_own_client_is_followed(lab, engine):
    lab.write("up.sql", MANY.replace("; ", ";\n") + ";\nSELECT * FROM log;\n")
    command = {
        "sqlite": lambda: f"sh -c '{shutil.which('sqlite3')} \"$0\" < up.sql' {{path}}",
        "postgres": lambda: f"{program(engine, 'psql')} -X -f up.sql {{dsn}}",
        "mysql": lambda: (
            f"{program(engine, 'mysql')} --no-defaults -h {{host}} -P {{port}} -u {{user}} -p{{password}} {{database}} -e 'source up.sql'"
        ),
    }[engine]()
    assert left_by_kills(lab, engine, "pass", upgrade=command)[0] == [[], [1], [1, 2], [1, 2, 3]]


def test_a_cell_counts_its_statements_and_shows_the_slowest_without_values(lab, server_engine):
    sleep = "pg_sleep" if server_engine == "postgres" else "sleep"
    body = f"""
        run("CREATE TABLE IF NOT EXISTS more (a text)")
        for _ in range(20): run("SELECT 1")
        run("SELECT {sleep}(0.7), 'hunter2'")"""
    write_suite(lab, server_engine, LOG, body)
    ran = tried(lab).statements
    assert ran.count - 22 in (0, 1, 2)  # PyMySQL sets its character set and autocommit
    assert ran.slowest[0].text == f"SELECT {sleep}(?), ?"
    assert ran.slowest[0].seconds >= 0.7


def test_a_subject_that_insists_on_tls_still_runs_and_is_killed_by_the_clock(lab):
    lab.write("up.sql", "CREATE TABLE IF NOT EXISTS more (a text);")
    write_suite(lab, "mysql", LOG, "pass")
    client = f"{program('mysql', 'mysql')} --no-defaults --ssl-mode=REQUIRED -h {{host}} -P {{port}} -u {{user}} -p{{password}} {{database}}"
    text = (lab.folder / "upgrade-harness.toml").read_text()
    lab.write("upgrade-harness.toml", text.replace('{ call = "subject:main" }', f'''"{client} -e 'source up.sql'"'''))
    result = tried(lab, kill_at=(1,))
    assert (result.outcome, result.statements, result.crash.method) == ("upgraded", None, "timed")


@pytest.mark.parametrize(
    ("dialect", "text", "shown"),
    [
        ("postgres", "ALTER ROLE a  PASSWORD 'hunter2';", "ALTER ROLE a PASSWORD ?"),
        (
            "postgres",
            "-- hunter2\nUPDATE \"T 1\" SET a = $1, b = E'hunter2\\'', c = 12",
            'UPDATE "T 1" SET a = $1, b = ?, c = ?',
        ),
        ("postgres", "DO $x$ BEGIN PERFORM 'hunter2'; END $x$", "DO ?"),
        ("postgres", "DO $x$ BEGIN PERFORM 'a', hunter2", "DO"),
        ("mysql", "INSERT INTO t VALUES (\"hunter2\", 0x68, 'it\\'s hunter2", "INSERT INTO t VALUES (?, ?,"),
        ("sqlite", "INSERT INTO t VALUES (X'68', 'it''s hunter2", "INSERT INTO t VALUES (?, ?"),
    ],
)
def test_a_statement_is_shown_without_its_values_even_when_cut_short(dialect, text, shown):
    assert statements.shape(text, dialect) == shown

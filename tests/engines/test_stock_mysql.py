"""A MySQL server that is set up as people's own are, and named by its URL."""

import pytest

from harness import api
from harness.engines import get_engine
from harness.run.server_pool import ServerPool
from harness.servers.needs import Needs

pytestmark = pytest.mark.nightly

SETTINGS = (("log_bin", "on"), ("partial_revokes", "on"), ("sql_require_primary_key", "on"))
OLD = """
    CREATE TABLE piece (id int PRIMARY KEY, note text);
    CREATE TABLE keyless (id int);
    DELIMITER ;;
    /*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 TRIGGER `g` AFTER INSERT ON `piece`
    FOR EACH ROW INSERT INTO keyless VALUES (NEW.id) */;;
    CREATE FUNCTION twice(n int) RETURNS int MODIFIES SQL DATA BEGIN RETURN 2 * n; END;;
    DELIMITER ;
    INSERT INTO piece VALUES (twice(1), 'x');
    """


@pytest.fixture(scope="module")
def stock():
    with ServerPool() as scratch:
        admin = scratch.server("mysql", Needs(settings=SETTINGS)).admin
        with admin.connect() as session:
            session.execute("SET GLOBAL sql_require_primary_key = ON, GLOBAL init_connect = ''")
        yield admin


def run(lab, url, upgrade, old=OLD):
    lab.suite("mysql", "", upgrade, ledger=False)
    lab.write("old.sql", old)
    result = lab.cli("run", HARNESS_MYSQL_URL=url.render_as_string(hide_password=False))
    return result.returncode, " ".join((result.stdout + result.stderr).split())


def test_the_store_restores_and_the_subject_meets_the_servers_rules(lab, stock):
    status, output = run(lab, stock.url, "CREATE TABLE IF NOT EXISTS tag (id int PRIMARY KEY);")
    assert status == 0, output
    status, output = run(lab, stock.url, "CREATE TRIGGER h BEFORE INSERT ON piece FOR EACH ROW SET NEW.note = '';")
    assert (status, "1419" in output) == (1, True), output
    with stock.connect() as session:
        assert session.values("SELECT user FROM mysql.user WHERE user REGEXP '_l[0-9a-f]{8}$'") == []


def test_what_a_modest_user_cannot_restore_is_the_servers_fault(lab, stock):
    with stock.connect() as session:
        session.execute("CREATE USER modest IDENTIFIED BY 'secret'")
        rights = ["SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, REFERENCES, INDEX, ALTER, CREATE TEMPORARY TABLES"]
        rights += ["LOCK TABLES, EXECUTE, CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, EVENT, TRIGGER"]
        session.execute(f"GRANT {', '.join(rights)}, CREATE USER, PROCESS ON *.* TO modest WITH GRANT OPTION")
    url, keyed = stock.url.set(username="modest", password="secret"), "CREATE TABLE piece (id int PRIMARY KEY);"
    upgrade = "CREATE TABLE IF NOT EXISTS tag (id int PRIMARY KEY);"
    status, output = run(lab, url, upgrade, f"{keyed} CREATE VIEW v AS SELECT id FROM piece;")
    assert status == 0, output
    status, output = run(lab, url, upgrade)
    assert (status, "Set log_bin_trust_function_creators = 1" in output) == (3, True), output


def test_a_statement_over_the_packet_limit_is_the_servers_fault(lab, stock):
    with stock.connect() as session:
        session.execute("SET GLOBAL max_allowed_packet = 1048576")
    status, output = run(lab, stock.url, "DO 1;", f"{OLD}INSERT INTO piece VALUES (5, '{'x' * 2**21}');")
    assert (status, "max_allowed_packet" in output) == (3, True), output


def test_a_read_only_server_is_a_fault(stock):
    with stock.connect() as session:
        assert get_engine("mysql").faults(session) == []
        session.execute("SET GLOBAL read_only = ON")
        (fault,) = get_engine("mysql").faults(session)
        session.execute("SET GLOBAL read_only = OFF")
    assert "Set read_only = OFF" in fault


@pytest.mark.parametrize("change", ["PARTITION BY HASH (id) PARTITIONS 2", "ROW_FORMAT = COMPRESSED"])
def test_what_needs_a_file_for_each_table_gets_a_server_that_has_that(lab, change):
    old, altered = "CREATE TABLE t (id int PRIMARY KEY);\nINSERT INTO t VALUES (1);\n", f"ALTER TABLE t {change};"
    lab.suite("mysql", old, altered)
    (cell,) = lab.cells()
    assert cell.result.outcome == "upgraded", cell.result.findings
    assert api.measure(lab.write("dump.sql", old + altered), engine="mysql", pool=lab.shared).rows == 1

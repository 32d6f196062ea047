"""The limits that someone has set on a MySQL or MariaDB server must hide nothing from a comparison."""

import pytest

from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines.host import Charset
from harness.run.server_pool import ServerPool
from harness.suite.intent import Intent

PACKET = 2**20  # MariaDB makes NULL of some longer results, though a stored value can be longer


@pytest.fixture(scope="module", params=["mariadb", pytest.param("mysql", marks=pytest.mark.nightly)])
def stores(request):
    """By their character sets, and the last letters of their long value."""
    with ServerPool() as scratch:
        host, made = scratch.host(request.param), {}
        for charset, letter in [("utf8mb4", "a"), ("utf8mb4", "b"), ("latin1", "a"), ("latin1", "b")]:
            made[charset, letter] = host.create(Charset())
            with made[charset, letter].connect() as session:
                session.execute(f"CREATE TABLE t (id int PRIMARY KEY, body longtext CHARSET {charset})")
                session.execute(f"INSERT INTO t VALUES (1, CONCAT(REPEAT('é', {PACKET}), '{letter}'))")
        with host.admin.connect() as session:
            session.execute(f"SET GLOBAL max_allowed_packet = {PACKET}, GLOBAL sql_select_limit = 1")
        yield made


@pytest.mark.parametrize("charset", ["utf8mb4", "latin1"])
@pytest.mark.parametrize(("letter", "changed"), [("a", []), ("b", ["body"])])
def test_a_change_is_found_past_the_limits_on_bytes_and_rows(stores, charset, letter, changed):
    with snapshot(stores["utf8mb4", "a"], None) as old, snapshot(stores[charset, letter], None) as new:
        (found,) = compare(old, new, Intent(), hide_values=False)
    assert list(found.changed) == changed

"""A real reader and a real writer, beside the upgrade of a large table, wait where the cases say they do.

Nothing of the harness runs here but its servers. A wait is long if it is of the order of a scan of the table.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import lock_cases, migrate
from support.lock_cases import ALL, TABLES, WRITERS

FILL = {
    "postgres": """
        INSERT INTO item SELECT i, 1, i, i, 'name ' || i FROM generate_series(1, {rows}) i;
        VACUUM ANALYZE item;
    """,
    "mysql": """
        INSERT INTO item WITH RECURSIVE s (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s WHERE i < 399)
            SELECT i, 1, i, i, concat('name ', i), NULL FROM (SELECT a.i * 400 + b.i + 1 AS i FROM s a, s b) numbers
            WHERE i <= {rows} ORDER BY i;
    """,
}
ROWS = {"postgres": 600_000, "mysql": 100_000}
SCANS_IN_A_LONG_WAIT = {"postgres": 0.5, "mysql": 3}  # MySQL's instant changes are slower, and so is its least work
TRIES = 4


def seconds_of(cursor, sql):
    started = time.perf_counter()
    cursor.execute(sql)
    return time.perf_counter() - started


def longest_wait(url, sql, has_begun, is_over):
    with closing(migrate.connect(url)) as connection:
        cursor = connection.cursor()
        cursor.execute(sql)
        has_begun.wait()
        longest = 0
        while not is_over.wait(0.001):
            longest = max(longest, seconds_of(cursor, sql))
        return longest


def who_waits(lab, engine, case):
    fill = FILL[engine].format(rows=ROWS[engine])
    database = lab.database(engine, f"{TABLES}INSERT INTO job VALUES (1, 'new');\n{fill}")
    url, has_begun, is_over = database.placeholders()["url"], threading.Barrier(3, timeout=60), threading.Event()
    with closing(migrate.connect(url)) as connection, ThreadPoolExecutor(2) as threads:
        cursor = connection.cursor()
        scan = min(seconds_of(cursor, "SELECT count(n) FROM item") for _ in range(3))
        traffic = ("SELECT m FROM item WHERE id = 1", "UPDATE item SET m = m + 1 WHERE id = 1")
        waits = [threads.submit(longest_wait, url, sql, has_begun, is_over) for sql in traffic]
        try:
            has_begun.wait()
            for statement in case.statements:
                cursor.execute(statement)
        finally:
            is_over.set()
    lab.shared.host(engine).drop(database)
    reader, writer = (wait.result() / scan for wait in waits)
    print(f"The reader waited for {reader:.2f} scans, and the writer for {writer:.2f}.")
    long = SCANS_IN_A_LONG_WAIT[engine]
    if writer < long:
        return None
    return ALL if reader > max(long, writer / 2) else WRITERS


def agrees(lab, engine, case):
    """A busy machine can stall a client that no lock holds up, but it does not do so every time."""
    return any(who_waits(lab, engine, case) == case.waiting for _ in range(TRIES))


@lock_cases.each(["bigint", "add-column"])
def test_real_traffic_agrees_with_a_sample(lab, engine, case):
    assert agrees(lab, engine, case)


@pytest.mark.nightly
@lock_cases.each()
def test_real_traffic_agrees_with_every_case(lab, engine, case):
    assert agrees(lab, engine, case)

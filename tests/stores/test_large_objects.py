"""PostgreSQL's large objects are data, though no table holds them."""

import pytest
from support.lab import codes
from support.recording import record, restored

from harness.engines.postgres.queries import LARGE_OBJECTS

TABLE = "CREATE TABLE t (id int PRIMARY KEY, file oid);\n"
OLD = (
    TABLE
    + "INSERT INTO t VALUES (1, lo_from_bytea(70001, 'a')), (2, lo_from_bytea(70002, repeat('b', 1500000)::bytea));\n"
)
WIDEN = "ALTER TABLE t ADD note text;\n"
DECLARED = '[[delete]]\ntable = "pg_largeobject"\nwhere = "oid = 70001"\nreason = "It is obsolete."\n'


@pytest.mark.parametrize(
    ("old", "upgrade", "more", "found"),
    [
        (OLD, "", "", set()),
        (TABLE + "INSERT INTO t VALUES (1);", "SELECT lo_from_bytea(70001, 'new');", "", set()),
        (OLD, "SELECT lo_unlink(70001);", "", {"rows.lost pg_largeobject"}),
        (OLD, "SELECT lo_unlink(70001);", DECLARED, set()),
        (OLD, "SELECT lo_unlink(file) FROM t;", "", {"rows.table-dropped pg_largeobject"}),
        (OLD, "SELECT lo_put(70002, 1400000, 'c');", "", {"rows.changed pg_largeobject"}),
    ],
    ids=["kept", "added", "lost", "declared", "all lost", "changed"],
)
def test_a_large_object_is_compared_as_a_row(lab, old, upgrade, more, found):
    lab.suite("postgres", old, WIDEN + upgrade, fresh=TABLE + WIDEN, more=more)
    result = lab.cells()[0].result
    assert (codes(result), result.verdict) == (found, "fail" if found else "pass")


def test_they_are_recorded(lab):
    original, query = lab.database("postgres", OLD), "SELECT id, md5(lo_get(file)) FROM t ORDER BY id"
    record(lab, original)
    assert lab.run(restored(lab, "postgres"), query) == lab.run(original, query)


def test_counting_them_reads_none(lab):
    plan = str(lab.run(lab.database("postgres", OLD), f"EXPLAIN SELECT count(*) FROM {LARGE_OBJECTS}"))
    assert "pg_largeobject_metadata" in plan
    assert "lo_get" not in plan

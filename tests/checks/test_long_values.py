"""A value of over a megabyte is compared by its digest. One byte of it must still count."""

import pytest

from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.suite.intent import Intent

SIZE = 1_200_001
# Each gives SIZE bytes, of which the one in the middle is {}.
VALUES = {
    ("sqlite", "text"): "'é' || hex(zeroblob(300000)) || '{}' || hex(zeroblob(299999))",
    ("sqlite", "blob"): "CAST(zeroblob(600000) || '{}' || zeroblob(600000) AS BLOB)",
    ("mysql", "longtext"): "CONCAT('é', REPEAT('0', 600000), '{}', REPEAT('0', 599998))",
    ("mysql", "longtext CHARSET latin1"): "CONCAT('é', REPEAT('0', 600000), '{}', REPEAT('0', 599998))",
    ("mysql", "longblob"): "CONCAT(REPEAT('0', 600000), '{}', REPEAT('0', 600000))",
    ("postgres", "text"): "'é' || repeat('0', 600000) || '{}' || repeat('0', 599998)",
    ("postgres", "bytea"): "textsend(repeat('0', 600000) || '{}' || repeat('0', 600000))",
}


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
@pytest.mark.parametrize(("engine", "kind"), VALUES)
def test_one_byte_of_a_long_value_counts(lab, engine, kind, key):
    def store(owner, *middles):
        database = lab.database(engine, f"CREATE TABLE t (id integer {key}, owner text, body {kind});")
        with database.connect() as session:
            for number, middle in enumerate(middles):
                session.execute(f"INSERT INTO t VALUES ({number}, {owner}, {VALUES[engine, kind].format(middle)})")
        return database

    with snapshot(store("NULL", "a", "b"), None) as old, snapshot(store("'acme'", "a", "c"), None) as new:
        (found,) = compare(old, new, Intent(), hide_values=False)
    damage = found.changed["body"] if key else found.lost
    assert (damage.count, found.filled["owner"]) == (1, 2 if key else 1)
    assert damage.examples[0].startswith("id=1")
    assert damage.examples[0].endswith(f"({SIZE:,} long)")

"""Where many rows differ, the engines read only some of their columns. The oracle streams all of both sides."""

import random
from contextlib import nullcontext

import pytest

from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines.matching import Matcher
from harness.suite.binding import bound
from harness.suite.intent import Intent

COLUMNS = {"org": ["'acme'", "'ACME'", "''"], "cents": ["0", "7"], "note": ["'N'", "'a\tb'", "'NULL'"]}
HEAD = "CREATE TABLE t (id integer PRIMARY KEY, org varchar(9), cents integer, note varchar(9));\n"


def filled_with(lab, engine, rows, head=HEAD):
    values = ", ".join(f"({key}, {', '.join(row.values())})" for key, row in rows)
    return lab.database(engine, f"{head}INSERT INTO t VALUES {values};")


def compared(old, new, intent=None):
    with snapshot(old, None) as before, snapshot(new, None) as after:
        intent = bound(Intent.model_validate(intent or {}), before.catalog, after.catalog, None)
        (found,) = compare(before, after, intent, hide_values=False)
    return found


def summary(found):
    tallies = {name: (tally.count, tally.marks) for name, tally in {**found.changed, "lost": found.lost}.items()}
    rewritten = {name: each.count for name, each in found.rewritten.items()}
    lost_rows = sorted(found.lost_rows, key=str) if found.lost.count <= 50 else None
    return tallies, rewritten, found.filled, found.added, found.deleted, found.in_ledger, lost_rows


DECLARED = {
    "rewrite": [{"table": "t", "columns": "cents", "where": "id % 3 > 0"}],
    "delete": [{"table": "t", "where": "id % 2 = 0"}],
    "ledger": [{"table": "t", "where": "id % 5 = 0"}],
}


@pytest.mark.parametrize(
    ("cents", "loss", "intent"),
    [
        ("integer", 0.01, None),
        ("varchar(9)", 0.6, DECLARED),
        pytest.param("numeric(9, 2)", 0.01, DECLARED, marks=pytest.mark.nightly),
        pytest.param("double precision", 0.6, None, marks=pytest.mark.nightly),
        pytest.param("integer", 1, None, marks=pytest.mark.nightly),
    ],
)
def test_reading_only_the_columns_that_were_written_finds_what_reading_all_does(
    lab, engine, cents, loss, intent, monkeypatch
):
    chance = random.Random(cents)
    old = {n: {name: chance.choice([*some, "NULL"]) for name, some in COLUMNS.items()} for n in range(2600)}
    new = {9000: old[0]}
    for key, row in old.items():
        if chance.random() >= loss:
            new[key] = row | {"cents": chance.choice(["7", "8", "9", "'07'", "NULL"])}
            if key > 1500 and chance.random() < 0.1:  # after the rows that show which columns were written
                name = chance.choice(["org", "note"])
                new[key][name] = chance.choice([*COLUMNS[name], "NULL"])
    head = HEAD.replace("cents integer", f"cents {cents}").replace("id integer", "id bigint")
    sides = filled_with(lab, engine, old.items()), filled_with(lab, engine, new.items(), head)
    found = compared(*sides, intent)
    monkeypatch.setattr(type(sides[0].engine), "matcher", lambda *_: nullcontext(Matcher()))
    assert summary(found) == summary(compared(*sides, intent))
    assert found.lost.count
    for row, _ in found.fills.get("cents", ()):
        assert [value is None for value in row[1:]] == [value == "NULL" for value in old[row[0]].values()]

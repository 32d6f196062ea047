"""Where many rows differ, they are read in part and counted in batches. The oracle goes through them one by one."""

import hashlib
import random
from collections import Counter, defaultdict
from types import SimpleNamespace

import pytest

from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines.batches import in_chunks
from harness.engines.postgres import matching
from harness.schema import Column
from harness.suite.binding import bound
from harness.suite.intent import Intent

TOKEN = "a1" * 10  # it looks random, so a baseline must not expect it again
COLUMNS = {"org": ["acme", "ACME", "", None], "cents": [0, 7, None], "note": ["N", "a\tb", "NULL", "é'\\", TOKEN, None]}
TABLE = "CREATE TABLE t (id {} PRIMARY KEY, org varchar(9), cents {}, note varchar(20))"
DECLARED = {
    "rewrite": [{"table": "t", "columns": "cents", "where": "id % 3 > 0"}],
    "delete": [{"table": "t", "where": "id % 2 = 0"}],
    "ledger": [{"table": "t", "where": "id % 5 = 0"}],
}


def upgrade(seed, loss, key=int):
    """The old rows and the new ones, by their keys."""
    chance = random.Random(seed)
    old = {n: {name: chance.choice(some) for name, some in COLUMNS.items()} for n in range(2600)}
    new = {9000: old[0]}
    for number, row in old.items():
        if chance.random() >= loss:
            new[number] = row | {"cents": chance.choice([7, 8, 9, None])}
            if number > 1500 and chance.random() < 0.1:  # after the rows that show which columns were written
                name = chance.choice(["org", "note"])
                new[number][name] = chance.choice(COLUMNS[name])
    return ({key(number): row for number, row in rows.items()} for rows in (old, new))


def stored(lab, engine, rows, key, cents):
    database = lab.database(engine, TABLE.format(key, cents) + ";")
    with database.connect() as session:
        values = ", ".join(session.among([key, *row.values()]) for key, row in rows.items())
        session.execute(f"INSERT INTO t VALUES {values}")
    return database


def compared(old, new, intent):
    with snapshot(old, None) as before, snapshot(new, None) as after:
        intent = bound(Intent.model_validate(intent), before.catalog, after.catalog, None)
        (found,) = compare(before, after, intent, hide_values=False)
    return found


def marks_of(harmed):
    """As saved baselines hold them."""
    digests = sorted(hashlib.blake2b(ascii(each).encode(), digest_size=5).hexdigest() for each in harmed)
    return f"{sum(int(digest, 16) for digest in digests) % 2**40:010x}", *digests[:32]


def expected(old, new, is_declared, read=int):
    """`read` gives a number as its new column does."""
    due = SimpleNamespace(lost=[], changed=defaultdict(list), filled=Counter(), rewritten=0, deleted=0, in_ledger=0)
    for key, row in old.items():
        if is_declared and key % 5 == 0:
            due.in_ledger += new.get(key) != row
        elif key not in new and is_declared and key % 2 == 0:
            due.deleted += 1
        elif key not in new:
            due.lost.append([key])
        else:
            for name, now in new[key].items():
                if now == row[name]:
                    continue
                if is_declared and name == "cents" and key % 3:
                    due.rewritten += 1
                elif row[name] is None:
                    due.filled[name] += 1
                else:
                    due.changed[name].append(([key], read(now) if type(now) is int else ... if now == TOKEN else now))
    return due


def assert_is_found(found, due):
    assert (found.lost.count, found.lost.marks) == (len(due.lost), marks_of(due.lost))
    assert {name: (tally.count, tally.marks) for name, tally in found.changed.items()} == {
        name: (len(harmed), marks_of(harmed)) for name, harmed in due.changed.items()
    }
    assert (found.filled, found.rewritten["cents"].count) == (due.filled, due.rewritten)
    assert (found.deleted, found.in_ledger, found.added) == (due.deleted, due.in_ledger, 1)


@pytest.mark.parametrize(
    ("cents", "read", "loss", "intent"),
    [
        ("integer", int, 0.01, {}),
        ("varchar(9)", str, 0.6, DECLARED),
        pytest.param("double precision", float, 0.01, DECLARED, marks=pytest.mark.nightly),
        pytest.param("integer", int, 1, {}, marks=pytest.mark.nightly),
    ],
)
def test_every_difference_is_counted_and_marked(lab, engine, cents, read, loss, intent):
    old, new = upgrade(cents, loss)
    sides = stored(lab, engine, old, "integer", "integer"), stored(lab, engine, new, "bigint", cents)
    found, due = compared(*sides, intent), expected(old, new, bool(intent), read)
    assert_is_found(found, due)
    assert found.lost.examples == [f"id={key}" for (key,) in due.lost[:3]]
    assert found.lost_rows == [{"id": key, **old[key]} for (key,) in due.lost[:50]]
    for row, now in found.fills.get("cents", ()):
        assert row[1:] == tuple(old[row[0]].values())
        assert now is None or now == read(new[row[0]]["cents"])


def test_rows_with_a_text_key_are_counted_and_marked_too(lab, engine):
    old, new = upgrade("text", 0.05, "k'é{}".format)
    sides = [stored(lab, engine, rows, "varchar(9)", "integer") for rows in (old, new)]
    assert_is_found(compared(*sides, {}), expected(old, new, False))


def test_keys_that_share_a_rank_on_postgres_still_find_their_own_rows(lab, monkeypatch):
    monkeypatch.setattr(matching, "_rank", lambda *_: "CASE WHEN id < 2000 THEN id ELSE 2000 + id % 7 END")
    old, new = upgrade("ranks", 0.05)
    sides = [stored(lab, "postgres", rows, "integer", "integer") for rows in (old, new)]
    assert_is_found(compared(*sides, {}), expected(old, new, False))


def test_long_values_are_not_held_by_the_hundred():
    rows = [(number, "x" * (600_000 if number >= 400 else 9)) for number in range(410)]
    chunks = list(in_chunks(iter(rows), [Column("body", "text", "text", nullable=True)]))
    assert [row for chunk in chunks for row in chunk] == rows
    assert [len(chunk) for chunk in chunks] == [300, 102, 2, 2, 2, 2]


def test_a_where_picks_keys_that_are_too_large_for_sqlite(lab):
    keys = [2**63 - 1, 2**63, 2**64 - 1]
    old, new = ({key: {"org": "", "cents": cents, "note": ""} for key in keys} for cents in (0, 1))
    sides = (stored(lab, "mysql", rows, "bigint unsigned", "integer") for rows in (old, new))
    found = compared(*sides, {"rewrite": [{"table": "t", "columns": "cents", "where": f"id <> {2**63}"}]})
    assert (found.rewritten["cents"].count, found.changed["cents"].examples) == (2, [f"id={2**63} was 0, is 1"])

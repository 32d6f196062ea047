"""Tables so long or so wide that the harness takes another way through them. It must find the same."""

import random
from collections import Counter

import pytest
from support.lab import SQLITE_FAMILY, codes

from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines import DatabaseError
from harness.suite.intent import Intent

COLUMNS = {"org": ["'acme'", "'ACME'", "''"], "cents": ["0", "7"], "note": ["'N'", "'a\tb'", "'NULL'"]}
HEAD = "CREATE TABLE t (id integer PRIMARY KEY, org varchar(9), cents integer, note varchar(9));\n"


def filled_with(lab, engine, rows):
    values = ", ".join(f"({key}, {', '.join(row.values())})" for key, row in rows)
    return lab.database(engine, f"{HEAD}INSERT INTO t VALUES {values};")


@pytest.mark.parametrize(("count", "damage", "is_shuffled"), [(300, 0, False), (300, 0.05, False), (3000, 0.01, True)])
def test_a_backfill_is_counted_exactly_and_hides_no_damage(lab, engine, count, damage, is_shuffled):
    chance = random.Random(count)
    old = {n: {name: chance.choice([*some, "NULL", "NULL"]) for name, some in COLUMNS.items()} for n in range(count)}
    new = {
        key: {
            name: chance.choice([*COLUMNS[name], "NULL"]) if value == "NULL" or chance.random() < damage else value
            for name, value in row.items()
        }
        for key, row in old.items()
        if chance.random() >= damage
    }
    moved = [(name, old[key][name]) for key, row in new.items() for name in row if row[name] != old[key][name]]
    order = chance.sample(list(new.items()), len(new)) if is_shuffled else new.items()

    with (
        snapshot(filled_with(lab, engine, old.items()), None) as before,
        snapshot(filled_with(lab, engine, order), None) as after,
    ):
        (found,) = compare(before, after, Intent(), hide_values=False)

    assert found.filled == Counter(name for name, was in moved if was == "NULL")
    assert {name: tally.count for name, tally in found.changed.items()} == Counter(
        n for n, was in moved if was != "NULL"
    )
    assert (found.lost.count, found.added) == (len(old) - len(new), 0)


def filled(column, rows):
    warning = f"column {column} was NULL in {rows}, and is filled though it stays nullable"
    return [warning, f"column {column} was NULL and is filled in {rows}"]


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ('[[ledger]]\ntable = "t"\nwhere = "id < 2400"', filled("org", "100 rows")),
        (
            '[[rewrite]]\ntable = "t"\ncolumns = "org"\nwhere = "id < 2499"',
            filled("org", "1 row"),
        ),
    ],
    ids=["ledger", "rewrite"],
)
def test_a_declaration_covers_its_share_of_a_backfill(lab, engine, declaration, expected):
    values = ", ".join(f"({number})" for number in range(2500))
    lab.suite(engine, f"{HEAD}INSERT INTO t (id) VALUES {values};", "UPDATE t SET org = 'acme';", more=declaration)
    assert [found.message for found in lab.cells()[0].result.findings] == expected


@pytest.mark.parametrize("engine", SQLITE_FAMILY)
@pytest.mark.parametrize("width", [1000, 1999])
def test_a_change_shows_in_the_last_column_of_the_widest_table(lab, engine, width):
    columns = ", ".join(f"c{number} text" for number in range(1, width))
    values = ", ".join(f"({number}, 'a')" for number in range(201))
    lab.suite(
        engine,
        f"CREATE TABLE t (id integer PRIMARY KEY, {columns});\nINSERT INTO t (id, c{width - 1}) VALUES {values};",
        f"UPDATE t SET c{width - 1} = 'b', c1 = 'new' WHERE id = 5;",
    )
    assert [found.message for found in lab.cells()[0].result.findings] == [
        f"column c{width - 1} changed in 1 row: id=5 was 'a', is 'b'",
        *filled("c1", "1 row"),
    ]


def test_a_table_larger_than_the_window_is_compared_exactly_in_any_order(lab, engine):
    values = ", ".join(f"({number % 2500}, 'v{number % 7}')" for number in range(6000))
    lab.suite(
        engine,
        f"CREATE TABLE t (a integer, b varchar(9));\nINSERT INTO t VALUES {values};",
        "CREATE TABLE copy AS SELECT * FROM t WHERE NOT (a = 2499 AND b = 'v0') ORDER BY b DESC, a DESC;\n"
        "DROP TABLE t;\nALTER TABLE copy RENAME TO t;",
    )
    (run,) = lab.cells()
    assert codes(run.result) == {"rows.lost t"}
    assert run.result.findings[0].message == "1 row lost: a=2499, b='v0'"


def test_one_loss_and_one_change_show_among_thousands_of_filled_rows(lab, engine):
    values = ", ".join(f"({number}, 'v{number % 7}', NULL)" for number in range(9000))
    lab.suite(
        engine,
        f"CREATE TABLE t (id integer PRIMARY KEY, b varchar(9), org varchar(9));\nINSERT INTO t VALUES {values};",
        "UPDATE t SET org = 'acme' WHERE id < 5000;\nDELETE FROM t WHERE id = 7000;\nUPDATE t SET b = 'V0' WHERE id = 8400;",
    )
    assert [found.message for found in lab.cells()[0].result.findings] == [
        "1 row lost: id=7000",
        "column b changed in 1 row: id=8400 was 'v0', is 'V0'",
        *filled("org", "5,000 rows"),
    ]


def test_an_error_in_the_middle_of_a_stream_is_not_its_end(lab):
    with lab.database("postgres").connect() as session:
        with pytest.raises(DatabaseError, match="division by zero"):
            list(session.stream("SELECT 1 / (50000 - n) FROM generate_series(1, 60000) n"))
        assert next(session.stream("SELECT generate_series(1, 10000000)")) == (1,)
        assert list(session.stream("SELECT 2")) == [(2,)]

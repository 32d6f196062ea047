"""Change one thing in a random store, and the harness must find that and nothing else."""

import random
from dataclasses import dataclass, field, replace

import pytest
from support.lab import SQLITE_FAMILY, codes

from harness.checks import rows
from harness.checks.evidence import Evidence
from harness.checks.snapshot import snapshot
from harness.schema.diff import diff
from harness.suite.intent import Intent

SEEDS = [pytest.param(seed, marks=[pytest.mark.nightly] * (seed >= 10)) for seed in range(25)]
NAMES = ["a", "Bee", "select", "two words", "dot.ted", "é", "it's", "order"]
VALUES = {
    "integer": ["0", "1", "-7", "2147483647"],
    "varchar(20)": ["''", "'a'", "'A'", "'a '", "'á'", "'1'", "'01'", "'null'"],
    "double precision": ["0.1", "0.10000000000000002", "1e300", "-2.5"],
    "date": ["'2024-02-29'", "'1970-01-01'"],
}


@dataclass
class Column:
    name: str
    type: str
    default: str | None = None
    not_null: bool = False


@dataclass
class Table:
    name: str
    keyed: bool
    columns: list
    rows: list
    indexes: dict = field(default_factory=dict)  # name: (unique, columns)
    checked: bool = False

    def sql(self):
        lines = ["id integer NOT NULL" + " PRIMARY KEY" * self.keyed]
        for column in self.columns:
            default = f" DEFAULT {column.default}" if column.default else ""
            lines.append(f'"{column.name}" {column.type}{" NOT NULL" * column.not_null}{default}')
        lines += [f'CONSTRAINT "{self.name} ok" CHECK (id >= 0)'] * self.checked
        yield f'CREATE TABLE "{self.name}" ({", ".join(lines)})'
        for name, (unique, columns) in self.indexes.items():
            yield f'CREATE {"UNIQUE " * unique}INDEX "{name}" ON "{self.name}" ({", ".join(columns)})'
        for row in self.rows:
            yield f'INSERT INTO "{self.name}" VALUES ({", ".join(row)})'


def random_store(chance, with_rows):
    tables = []
    for name in chance.sample(NAMES, 3):
        columns = [Column(each, chance.choice(list(VALUES))) for each in chance.sample(NAMES, chance.randint(2, 4))]
        keyed = chance.random() < 0.6
        count = chance.randint(2, 12) if with_rows else 0
        ids = range(count) if keyed else [chance.randint(0, 2) for _ in range(count)]
        filled = [[str(n), *(chance.choice([*VALUES[c.type], "NULL"]) for c in columns)] for n in ids]
        key = [f'"{column.name}"' for column in chance.sample(columns, 2)]
        tables.append(Table(name, keyed, columns, filled, {f"{name} i": (False, key)}, chance.random() < 0.5))
    return tables


def mutate_schema(chance, table):
    column = chance.choice(table.columns)
    ((index, (unique, key)),) = table.indexes.items()
    kind = chance.choice(
        ["type", "nullability", "default", "column", "unique", "order", "descending", "index", "check"]
    )
    if kind == "type":
        column.type = "integer" if column.type != "integer" else "varchar(20)"
    elif kind == "nullability":
        column.not_null = True
    elif kind == "default":
        column.default = chance.choice(VALUES[column.type])
    elif kind == "column":
        table.columns.append(Column("added", "integer"))
        return "column-extra"
    elif kind == "index":
        table.indexes.clear()
        return "index-missing"
    elif kind == "check":
        table.checked = not table.checked
        return "check-extra" if table.checked else "check-missing"
    else:
        changed = {
            "unique": (True, key),
            "order": (unique, key[::-1]),
            "descending": (unique, [key[0], f"{key[1]} DESC"]),
        }
        table.indexes[index] = changed[kind]
        return "index-changed"
    return f"column-{kind}"


def built(lab, engine, tables):
    return lab.database(engine, "".join(f"{statement};\n" for table in tables for statement in table.sql()))


@pytest.mark.parametrize("seed", SEEDS)
def test_one_change_of_schema(lab, engine, seed):
    chance = random.Random(seed)
    tables = random_store(chance, with_rows=False)
    expected = lab.catalog(built(lab, engine, tables))
    victim = chance.choice(tables)
    what = mutate_schema(chance, victim)
    chance.shuffle(tables)
    found = diff(lab.catalog(built(lab, engine, tables)), expected)
    assert [(difference.what, difference.table) for difference in found] == [(what, victim.name)]


@pytest.mark.parametrize("seed", SEEDS)
def test_one_change_of_value(lab, engine, seed):
    chance = random.Random(seed)
    tables = random_store(chance, with_rows=True)
    old = built(lab, engine, tables)
    victim = chance.choice(tables)
    row, position = chance.choice(victim.rows), chance.randrange(len(victim.columns))
    was = row[position + 1]
    row[position + 1] = chance.choice([v for v in [*VALUES[victim.columns[position].type], "NULL"] if v != was])
    shuffled = [replace(table, rows=chance.sample(table.rows, len(table.rows))) for table in tables]

    with snapshot(old, None) as before, snapshot(built(lab, engine, shuffled), None) as after:
        found = list(rows.RowsCheck().run(Evidence(before, after, None, Intent()), None))

    expected = ["rows.changed"] if victim.keyed else ["rows.lost", "rows.added"]
    if was == "NULL":
        expected = ["rows.filled", "rows.backfilled"]
    assert [(each.code, each.table) for each in found] == [(code, victim.name) for code in expected]
    assert all("1 row" in each.message for each in found)


# Whole cells, in which the fresh install replays the upgrade. The upgrade rebuilds one table, with one thing changed.
# Each change is a text, what replaces it, and the finding that must fail a strict run.
REBUILT = """\
CREATE TABLE rebuilt (id integer PRIMARY KEY, code varchar(9) NOT NULL, n integer DEFAULT 1, m integer, note varchar(20),
    UNIQUE (code), CHECK (n > 0), FOREIGN KEY (m) REFERENCES parent (id) ON DELETE CASCADE);
INSERT INTO rebuilt (id, code, n, m, note) SELECT id, code, n, m, note FROM item;
DROP TABLE item;
ALTER TABLE rebuilt RENAME TO item;
CREATE INDEX by_note ON item (note);
"""
TRIGGERS = {
    "sqlite": "CREATE TRIGGER logged AFTER INSERT ON item BEGIN INSERT INTO log (what) VALUES (NEW.id); END;\n",
    "mysql": "CREATE TRIGGER logged AFTER INSERT ON item FOR EACH ROW INSERT INTO log (what) VALUES (NEW.id);\n",
    "postgres": """\
CREATE OR REPLACE FUNCTION log_it() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN INSERT INTO log (what) VALUES (NEW.id); RETURN NEW; END$$;
CREATE TRIGGER logged AFTER INSERT ON item FOR EACH ROW EXECUTE FUNCTION log_it();
""",
}
CHANGES = {
    "weakening": [
        ("varchar(9) NOT NULL", "varchar(9)", "schema.not-null-lost"),
        (" DEFAULT 1", "", "schema.default-lost"),
        ("UNIQUE (code)", "UNIQUE (code, n)", "schema.index-lost"),
        ("n > 0", "n >= 0", "schema.check-"),
        (" ON DELETE CASCADE", "", "schema.foreign-key-lost"),
        ("item (note)", "item (n, note)", "schema.index-lost"),
        ("AFTER INSERT", "AFTER UPDATE", "schema.trigger-changed"),
    ],
    "lost value": [
        ("note FROM item", "NULL FROM item", "rows.changed"),
        ("note FROM item", "lower(note) FROM item", "rows.changed"),
        ("FROM item", "FROM item WHERE id > 1", "rows.lost"),
    ],
    "broken trigger": [("log (what)", "log (absent)", "use."), ("INTO log", "INTO absent", "use.")],
    "harmless": [
        ("varchar(20)", "varchar(40)", None),
        ("n integer", "n bigint", None),
        ("DEFAULT 1", "DEFAULT 2", None),
        ("m integer,", "m integer, added integer,", None),
        ("n > 0", "n > 0 AND n < 1000", None),
        ("by_note ON item (note)", "wider ON item (note, n)", None),
        ("VALUES (NEW.id)", "VALUES (NEW.id + 1)", None),
    ],
}
CELL_SEEDS = [pytest.param(seed, marks=[pytest.mark.nightly] * (seed >= 1)) for seed in range(7)]


@pytest.mark.parametrize("seed", CELL_SEEDS)
@pytest.mark.parametrize("kind", CHANGES)
def test_one_change_in_a_strict_cell(lab, engine, kind, seed):
    """The seeds go through every change, and each engine starts at another."""
    changes = random.Random(engine).sample(CHANGES[kind], len(CHANGES[kind]))
    text, replacement, code = changes[seed % len(changes)]
    chance = random.Random(seed)
    others = random_store(chance, with_rows=True)
    statements = [f"{statement};\n" for table in others for statement in table.sql()]
    trigger = TRIGGERS["sqlite" if engine in SQLITE_FAMILY else engine]
    statements += ["CREATE TABLE parent (id integer PRIMARY KEY);\n", "CREATE TABLE log (what integer);\n"]
    statements += [REBUILT.partition("INSERT")[0].replace("rebuilt", "item"), "CREATE INDEX by_note ON item (note);\n"]
    statements += [trigger, "INSERT INTO parent VALUES (1);\n"]
    for number in range(1, chance.randint(3, 9)):
        statements.append(f"INSERT INTO item VALUES ({number}, 'c{number}', {chance.randint(1, 99)}, 1, 'Note');\n")
    assert text in REBUILT + trigger
    upgrade = (REBUILT + trigger).replace(text, replacement) + "ALTER TABLE parent ADD COLUMN x integer;\n"
    schema = "".join(each for each in statements if not each.startswith("INSERT"))
    lab.suite(engine, "".join(statements), upgrade, schema + upgrade)

    (run,) = lab.cells(strict=True)

    errors = codes(run.result, ["error"])
    if code is None:
        assert (run.result.verdict, errors) == ("pass", set())
    else:
        assert run.result.verdict == "fail"
        assert any(error.startswith(code) for error in errors), errors

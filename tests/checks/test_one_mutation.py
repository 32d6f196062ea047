"""Change one thing in a random store, and the harness must find that and nothing else."""

import random
from dataclasses import dataclass, field, replace

import pytest

from harness.checks import rows
from harness.checks.evidence import Evidence
from harness.checks.snapshot import snapshot
from harness.schema.diff import diff
from harness.suite.declarations import Intent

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

    expected = ["rows.filled"] if was == "NULL" else ["rows.changed"] if victim.keyed else ["rows.lost", "rows.added"]
    assert [(each.code, each.table) for each in found] == [(code, victim.name) for code in expected]
    assert all("1 row" in each.message for each in found)

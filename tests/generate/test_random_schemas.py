"""Any schema that can hold rows is filled. The bare driver checks the keys and the tenants."""

from random import Random

import pytest

from harness.generate import Guidance, as_sql
from harness.generate.filling import fill

# Each type with the checks that a column of it may have.
TYPES = {
    "int": ["{} > {n}", "{} BETWEEN {n} AND {n} + 40", "{} IN (-3, 70, {n}, 9, 11)", "{} < -{n}", "{} % 7 = 3"],
    "smallint": ["{} >= 0", "{} <> 1"],
    "decimal(9,3)": ["{} > 0 AND {} < 1", "{} >= {n}.5"],
    "varchar(40)": [
        "{} IN ('a', 'b', 'c', 'd', 'e')",
        "{} LIKE 'k{n}-%'",
        "length({}) > 30",
        "length({}) < 4",
        "{} <> ''",
    ],
    "char(2)": ["{} <> 'zz'"],
    "date": ["{} < '1980-02-03'", "{} BETWEEN '2033-01-01' AND '2033-03-01'"],
    "boolean": [],
}


def random_schema(random, engine):
    """The SQL, and each foreign key as (child, column, parent, whether both have a tenant)."""
    count = random.randint(3, 7)
    owned = [random.random() < 0.6 for _ in range(count)]
    key_types = [random.choice(["int", "varchar(24)"]) for _ in range(count)]
    creates, alters, keys = [], [], []
    for number in range(count):
        lines, constraints, names = [f"id {key_types[number]} NOT NULL PRIMARY KEY"], [], []
        if owned[number]:
            lines.append("org varchar(16) NOT NULL")
            names.append("org")
        for position in range(random.randint(1, 6)):
            kind, name = random.choice(list(TYPES)), f"c{position}"
            lines.append(f"{name} {kind} {random.choice(['', 'NOT NULL'])}")
            names.append(name)
            if TYPES[kind] and random.random() < 0.5:
                check = random.choice(TYPES[kind]).replace("{}", name).format(n=random.randint(100, 9000))
                constraints.append(f"CHECK ({check})")
        if random.random() < 0.3:
            lines += ["low int NOT NULL", "middle int NOT NULL", "high int NOT NULL"]
            constraints.append("CHECK (low < middle AND middle < high)")
        for position in range(random.randint(0, 3)):
            parent, name = random.randrange(count), f"k{position}"  # any table, so there are cycles
            lines.append(f"{name} {key_types[parent]} {random.choice(['', 'NOT NULL'])}")
            names.append(name)
            keys.append((f"t{number}", name, f"t{parent}", owned[number] and owned[parent]))
            key = f"FOREIGN KEY ({name}) REFERENCES t{parent} (id)"
            if engine in ("postgres", "mysql"):
                alters.append(f"ALTER TABLE t{number} ADD {key};")
            else:
                constraints.append(key)
        for _ in range(random.randint(0, 3)):
            constraints.append(f"UNIQUE ({', '.join(random.sample(names, min(len(names), random.randint(1, 3))))})")
        creates.append(f"CREATE TABLE t{number} ({', '.join(lines + constraints)});")
    return "\n".join(creates + alters), count, keys


def check_schema(lab, engine, seed):
    schema, count, keys = random_schema(Random(seed), engine)
    database = lab.database(engine, schema)
    with database.connect() as session:
        filled = fill(session, session, session.catalog(), Guidance(tenant_column="org"), (), seed)
    assert filled.unfilled == {}, schema
    counts = {f"t{number}": lab.run(database, f"SELECT count(*) FROM t{number}")[0][0] for number in range(count)}
    assert counts == filled.gained
    assert sum(counts.values()) == as_sql(database.engine, filled.rows).count("INSERT INTO")
    for child, column, parent, is_owned in keys:
        same = "AND p.org = c.org" if is_owned else ""
        strays = f"SELECT 1 FROM {child} c LEFT JOIN {parent} p ON p.id = c.{column} {same} WHERE c.{column} IS NOT NULL AND p.id IS NULL"
        assert lab.run(database, strays) == [], schema


def test_a_few_random_schemas(lab, engine):
    for seed in range(3 if engine in ("postgres", "mysql") else 10):
        check_schema(lab, engine, seed)


@pytest.mark.nightly
def test_many_random_schemas(lab, engine):
    for seed in range(100, 140):
        check_schema(lab, engine, seed)

import json

import pytest
from support.lab import FIXTURES
from support.versions import is_beyond_the_server

from harness.checks.snapshot import snapshot
from harness.engines import DatabaseError

TABLE = "CREATE TABLE t (id integer, org varchar(9), name varchar(9), other varchar(9));\n"
HASHED = "ALTER TABLE t ADD h varbinary(32) AS ({}) STORED, ADD UNIQUE (h);"
ALL = "sqlite postgres mysql"

# engines, the index, whether it is a tenant unique, whether the tenant part is wrapped
UNIQUES = [
    (ALL, "CREATE UNIQUE INDEX i ON t (org, name)", 1, 0),
    (ALL, "CREATE INDEX i ON t ((COALESCE(org, '')), name)", 0, 0),
    (ALL, "CREATE UNIQUE INDEX i ON t (name, (COALESCE(\"org\", '__global__')))", 1, 1),
    (ALL, "CREATE UNIQUE INDEX i ON t (org, (COALESCE(name, '')))", 1, 0),
    (ALL, "CREATE UNIQUE INDEX i ON t ((COALESCE(name, org)))", 1, 0),
    (ALL, "CREATE UNIQUE INDEX i ON t ((COALESCE(name, 'org')))", 0, 0),
    (ALL, "CREATE UNIQUE INDEX i ON t ((lower(org)))", 1, 0),
    (ALL, "CREATE UNIQUE INDEX i ON t ((lower(COALESCE(org, ''))))", 1, 1),
    ("sqlite mysql", "CREATE UNIQUE INDEX i ON t ((IFNULL(ORG, '')), name)", 1, 1),
    ("sqlite postgres", "CREATE UNIQUE INDEX i ON t (name)\nWHERE org IS NULL", 0, 0),
    ("postgres", "CREATE UNIQUE INDEX i ON t (name) INCLUDE (org)", 0, 0),
    ("postgres", "CREATE UNIQUE INDEX i ON t (org, name) NULLS NOT DISTINCT", 1, 0),
    ("mysql", HASHED.format("UNHEX(SHA2(CONCAT(org, 0x1f, name), 256))"), 1, 0),
    ("mysql", HASHED.format("UNHEX(SHA2(CONCAT(COALESCE(org, '__global__'), 0x1f, name), 256))"), 1, 1),
    ("mysql", HASHED.format("UNHEX(SHA2(CONCAT(org, 0x1f, COALESCE(name, '')), 256))"), 1, 0),
    ("mysql", HASHED.format("CASE WHEN org = 'a' THEN UNHEX(SHA2(name, 256)) END"), 0, 0),
    (
        ALL,
        "ALTER TABLE t ADD g varchar(9) GENERATED ALWAYS AS (COALESCE(org, '')) {};\nCREATE UNIQUE INDEX i ON t (g, name)",
        1,
        1,
    ),
]


def census_of(database):
    with snapshot(database, "org") as taken:
        return taken.census


@pytest.mark.parametrize(
    ("engine", "index", "uniques", "wrapped"), [(name, *case) for names, *case in UNIQUES for name in names.split()]
)
def test_tenant_uniques(lab, engine, index, uniques, wrapped):
    if is_beyond_the_server(lab, engine, TABLE + index):
        return
    census = census_of(lab.database(engine, TABLE + index.replace("{}", "VIRTUAL" if engine == "sqlite" else "STORED")))
    assert (census.tenant_uniques, census.coalesce_uniques) == (uniques, wrapped)


def test_counts_base_tables_only(lab, engine):
    census = census_of(
        lab.database(
            engine,
            TABLE
            + """INSERT INTO t (org) VALUES (NULL), (NULL), ('');
CREATE TABLE tight (id SERIAL, org integer NOT NULL);
CREATE TABLE global (organization integer);
INSERT INTO global VALUES (NULL);
CREATE VIEW v AS SELECT * FROM t;""",
        )
    )
    assert (census.tables, census.rows, census.tenant_columns) == (3, 4, 2)
    assert (census.nullable_tables, census.null_rows_by_table) == ({"t"}, {"t": 2})


def test_a_partition_is_counted_once_and_a_child_table_apart(lab):
    sql = """
    CREATE SCHEMA s;
    CREATE TABLE s.t (org text) PARTITION BY LIST (org);
    CREATE TABLE s.rest PARTITION OF s.t DEFAULT;
    CREATE TABLE parent (a int);
    CREATE TABLE heir () INHERITS (parent);
    INSERT INTO s.t VALUES (NULL);
    INSERT INTO heir VALUES (1);
    """
    census = census_of(lab.database("postgres", sql))
    assert {name: table.rows for name, table in census.by_table.items()} == {"s.t": 1, "parent": 0, "heir": 1}


def test_rows_that_a_policy_hides_are_an_error_not_a_smaller_count(lab):
    hidden = (
        TABLE + "INSERT INTO t (id) VALUES (1);\nALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
    )
    with pytest.raises(DatabaseError, match="row-level security"):
        census_of(lab.database("postgres", hidden))


def test_an_index_that_cannot_be_read_is_never_a_pass(lab):
    nested = "COALESCE(" * 24 + "org" + ", '')" * 24
    deep = f"CREATE UNIQUE INDEX odd ON t (({nested}) IS NOT DISTINCT FROM name NOT LIKE name ISNULL NOTNULL COLLATE binary || 1);"
    lab.suite("sqlite", TABLE, deep, more='[tenant]\ncolumn = "org"')
    (run,) = lab.cells()
    assert run.result.verdict == "error"
    assert "Cannot read the index odd of t" in run.result.findings[0].message


@pytest.mark.nightly
def test_measure_reads_a_store_folder_on_every_engine(lab, engine):
    result = lab.cli("measure", FIXTURES / "fixture-18.0.0", "--engine", engine, "--json", engines=[engine])
    census = json.loads(result.stdout)
    assert (census["nullable_tenant_columns"], census["coalesce_uniques"], census["tenant_uniques"]) == (65, 13, 17)


def test_measure_reads_a_url_and_writes_nothing(lab, engine):
    database = lab.database(engine, TABLE + "INSERT INTO t (id) VALUES (1);")
    result = lab.cli("measure", database.placeholders()["dsn"], "--tenant-column", "org")
    assert "nullable tenant columns: 1, null rows: 1" in result.stdout
    with database.connect(read_only=True) as session, pytest.raises(DatabaseError, match=r"(?i)read.?only"):
        session.execute("DELETE FROM t")


def test_diff_exits_1_only_for_a_difference_in_meaning(lab):
    lab.write("one.sql", "CREATE TABLE t (a int, b int);")
    lab.write("reordered.sql", "CREATE TABLE t (b INT, a INT);")
    lab.write("other.sql", "CREATE TABLE t (a int NOT NULL, b int);")
    assert lab.cli("diff", "one.sql", "one.sql").stdout == "No difference.\n"
    assert lab.cli("diff", "one.sql", "reordered.sql").returncode == 0
    different = lab.cli("diff", "one.sql", "other.sql", "--json")
    assert different.returncode == 1
    assert [found["code"] for found in json.loads(different.stdout)["findings"]] == ["drift.column-nullability"]


def test_diff_gives_a_plain_dump_the_engine_of_its_partner(lab, server_engine):
    lab.write("plain.sql", "CREATE TABLE t (a integer);")
    address = lab.database(server_engine, "CREATE TABLE t (a bigint);").placeholders()["dsn"]
    result = lab.cli("diff", address, "plain.sql", engines=[server_engine])
    assert "drift.column-type t: column a: bigint in the first" in result.stdout


def test_a_tenant_column_in_another_script_is_found_inside_an_expression(lab, engine):
    sql = """CREATE TABLE t ("租户" varchar(9), n integer);\nCREATE UNIQUE INDEX i ON t ((COALESCE("租户", 'é')), n);"""
    with snapshot(lab.database(engine, sql), "租户") as taken:
        assert (taken.census.tenant_uniques, taken.census.coalesce_uniques) == (1, 1)

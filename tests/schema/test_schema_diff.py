"""One table of cases for each kind of object: two schemas, and exactly what differs between them."""

import pytest
from support.versions import is_beyond_the_server

from harness.schema.diff import diff

ALL, SERVERS = "sqlite postgres mysql", "postgres mysql"


def table(left, right, rest=""):
    return f"CREATE TABLE t ({left}){rest};", f"CREATE TABLE t ({right}){rest};"


def after(base, left, right):
    return f"{base};\n{left};", f"{base};\n{right};"


def index(left, right):
    return after("CREATE TABLE t (a varchar(9), b varchar(9), n integer NOT NULL)", f"CREATE {left}", f"CREATE {right}")


def key(left, right):
    child = "CREATE TABLE t (a integer, CONSTRAINT k FOREIGN KEY (a) REFERENCES "
    parents = "CREATE TABLE p (id integer PRIMARY KEY);\nCREATE TABLE q (id integer PRIMARY KEY)"
    return after(parents, f"{child}{left})", f"{child}{right})")


def beside(left, right):
    return after("CREATE TABLE t (a integer, s varchar(9))", left, right)


def function(signature="f(x integer) RETURNS integer", options="LANGUAGE sql", body="SELECT x"):
    return f"CREATE FUNCTION {signature} {options} AS $$ {body} $$"


NOTHING = "SELECT 1"
FIRED = f"{function('f() RETURNS trigger', 'LANGUAGE plpgsql', 'BEGIN RETURN NEW; END')};\nCREATE TRIGGER"
ROW = "ON t FOR EACH ROW"

# engines, (actual, expected), what differs
TABLES = [
    (ALL, beside("CREATE TABLE u (a integer)", "CREATE TABLE w (a integer)"), "table-extra table-missing"),
    (
        "sqlite",
        ("CREATE TABLE t (a int PRIMARY KEY) WITHOUT ROWID", "CREATE TABLE t (a int NOT NULL PRIMARY KEY)"),
        "table-changed",
    ),
    ("sqlite", ("CREATE TABLE t (a int) STRICT", "CREATE TABLE t (a int)"), "table-changed"),
    ("sqlite", table("a int UNIQUE ON CONFLICT REPLACE", "a int UNIQUE"), "table-changed"),
    ("sqlite", ("CREATE TABLE Users (Name text)", "CREATE TABLE users (name text)"), "name"),
    (
        "sqlite",
        ("CREATE VIRTUAL TABLE t USING fts5(a)", "CREATE VIRTUAL TABLE t USING fts5(a, tokenize = porter)"),
        "table-changed",
    ),
    ("postgres", ("CREATE UNLOGGED TABLE t (a int)", "CREATE TABLE t (a int)"), "table-changed"),
    ("postgres", beside("ALTER TABLE t ENABLE ROW LEVEL SECURITY", NOTHING), "table-changed"),
    ("postgres", beside("ALTER TABLE t REPLICA IDENTITY FULL", NOTHING), "table-changed"),
    ("postgres", after("CREATE SCHEMA s", "CREATE TABLE s.t (a int)", "CREATE TABLE s.t (a text)"), "column-type"),
    (
        "postgres",
        after(
            "CREATE TABLE t (a int) PARTITION BY RANGE (a)",
            "CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (9)",
            "CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (8)",
        ),
        "table-changed",
    ),
    ("mysql", ("CREATE TABLE t (a int) ENGINE = MyISAM", "CREATE TABLE t (a int)"), "table-changed"),
    ("mysql", table("a int PRIMARY KEY AUTO_INCREMENT", "a int PRIMARY KEY AUTO_INCREMENT"), ""),
    (
        "mysql",
        after("CREATE TABLE t (a int PRIMARY KEY AUTO_INCREMENT)", "ALTER TABLE t AUTO_INCREMENT = 70", NOTHING),
        "",
    ),
    ("mysql", ("CREATE TABLE t (a int) ROW_FORMAT = DYNAMIC COMMENT 'x'", "CREATE TABLE t (a int)"), ""),
]
COLUMNS = [
    (ALL, table("a integer, b integer", "a integer, c integer"), "column-extra column-missing"),
    (ALL, table("a integer, b integer", "b integer, a integer"), "column-order"),
    (ALL, table("a integer", "a text"), "column-type"),
    (SERVERS, table("a varchar(9)", "a varchar(10)"), "column-type"),
    (SERVERS, table("a decimal(9, 2)", "a decimal(9, 3)"), "column-type"),
    (SERVERS, table("a int", '"a" INTEGER NULL DEFAULT NULL'), ""),
    ("sqlite", table("a varchar(9)", "a text"), "type-name"),
    ("sqlite", table("a DECIMAL (9, 2)", "[a] decimal(9,2) NULL DEFAULT NULL"), ""),
    ("mysql", table("a int", "a int unsigned"), "column-type"),
    ("mysql", table("a enum('x', 'y')", "a enum('x', 'z')"), "column-type"),
    (ALL, table("a integer", "a integer NOT NULL"), "column-nullability"),
    (ALL, table("a integer DEFAULT 1", "a integer DEFAULT 2"), "column-default"),
    (ALL, table("a varchar(9) DEFAULT 'x'", "a varchar(9) DEFAULT 'X'"), "column-default"),
    (ALL, table("a varchar(9) DEFAULT ''", "a varchar(9)"), "column-default"),
    (ALL, table("a integer DEFAULT '0'", "a integer DEFAULT 0"), ""),
    (ALL, table("a boolean DEFAULT false", "a boolean DEFAULT '0'"), ""),
    (ALL, table("a double precision DEFAULT '1.5'", "a double precision DEFAULT 1.50"), ""),
    (SERVERS, table("a timestamp DEFAULT now()", "a timestamp DEFAULT CURRENT_TIMESTAMP"), ""),
    ("sqlite", table('a text DEFAULT "x"', "a text DEFAULT ('x')"), ""),
    ("sqlite", table("a text COLLATE NOCASE", "a text"), "column-collation"),
    ("postgres", table('a text COLLATE "POSIX"', "a text"), "column-collation"),
    ("mysql", table("a text COLLATE utf8mb4_bin", "a text"), "column-collation"),
    (
        ALL,
        table(
            "a integer, b integer GENERATED ALWAYS AS (a + 1) STORED",
            "a integer, b integer GENERATED ALWAYS AS (a + 2) STORED",
        ),
        "column-generated",
    ),
    (
        ALL,
        table(
            "a integer, b integer GENERATED ALWAYS AS ((A+1)) STORED",
            'a integer, b integer GENERATED ALWAYS AS ("a" + 1) STORED',
        ),
        "",
    ),
    ("sqlite mysql", table("a int, b int AS (a) STORED", "a int, b int AS (a) VIRTUAL"), "column-changed"),
    (ALL, table("a SERIAL", "a integer PRIMARY KEY"), "column-identity"),
    (
        "postgres",
        table("a int GENERATED ALWAYS AS IDENTITY", "a int GENERATED BY DEFAULT AS IDENTITY"),
        "column-identity",
    ),
    ("mysql", table("a datetime ON UPDATE CURRENT_TIMESTAMP", "a datetime"), "column-changed"),
]
INDEXES = [
    (ALL, index("INDEX i ON t (a)", "INDEX j ON t (a)"), "name"),
    (ALL, index("INDEX i ON t (a)", "INDEX j ON t (b)"), "index-extra index-missing"),
    (ALL, index("INDEX i ON t (a)", "UNIQUE INDEX i ON t (a)"), "index-changed"),
    (ALL, index("INDEX i ON t (a, b)", "INDEX i ON t (b, a)"), "index-changed"),
    (ALL, index("INDEX i ON t (a DESC)", "INDEX i ON t (a)"), "index-changed"),
    (ALL, index("INDEX i ON t ((lower(a)))", "INDEX i ON t ((upper(a)))"), "index-changed"),
    (ALL, index("INDEX i ON t ((LOWER( A )) ASC)", 'INDEX i ON t ((lower("a")))'), ""),
    (ALL, index("UNIQUE INDEX i ON t ((COALESCE(a, '')), b)", "UNIQUE INDEX i ON t (a, b)"), "index-changed"),
    (
        ALL,
        index("UNIQUE INDEX i ON t ((COALESCE(a, 'x')))", "UNIQUE INDEX i ON t ((COALESCE(a, 'y')))"),
        "index-changed",
    ),
    (ALL, index("UNIQUE INDEX i ON t ((COALESCE(n, -1)), b)", "UNIQUE INDEX i ON t (n, b)"), ""),
    (
        ALL,
        table(
            "a integer NOT NULL, b integer NOT NULL, PRIMARY KEY (a, b)",
            "a integer NOT NULL, b integer NOT NULL, PRIMARY KEY (b, a)",
        ),
        "index-changed",
    ),
    ("sqlite postgres", index("INDEX i ON t (a) WHERE n > 1", "INDEX i ON t (a) WHERE n >= 1"), "index-changed"),
    (
        "sqlite postgres",
        index("INDEX i ON t (a) WHERE n > 1\n AND b != 'x'", "INDEX i ON t (a) WHERE (b <> 'x') and (N>1)"),
        "",
    ),
    (
        "sqlite postgres",
        index(
            "INDEX i ON t (a) WHERE n = 1 OR n = 2 AND b = 'x'", "INDEX i ON t (a) WHERE (n = 1 OR n = 2) AND b = 'x'"
        ),
        "index-changed",
    ),
    ("sqlite", index("INDEX i ON t (a COLLATE NOCASE)", "INDEX i ON t (a)"), "index-changed"),
    ("postgres", index("INDEX i ON t USING hash (a)", "INDEX i ON t (a)"), "index-changed"),
    ("postgres", index("INDEX i ON t (a varchar_pattern_ops)", "INDEX i ON t (a)"), "index-changed"),
    ("postgres", index("INDEX i ON t (a NULLS FIRST)", "INDEX i ON t (a)"), "index-changed"),
    ("postgres", index('INDEX i ON t (a COLLATE "POSIX")', "INDEX i ON t (a)"), "index-changed"),
    ("postgres", index("INDEX i ON t (a) INCLUDE (b)", "INDEX i ON t (a)"), "index-changed"),
    ("postgres", index("UNIQUE INDEX i ON t (a) NULLS NOT DISTINCT", "UNIQUE INDEX i ON t (a)"), "index-changed"),
    (
        "postgres",
        index(
            "INDEX i ON t USING gin (to_tsvector('english', a))", "INDEX i ON t USING gin (to_tsvector('german', a))"
        ),
        "index-changed",
    ),
    ("postgres", table("a int UNIQUE DEFERRABLE", "a int UNIQUE"), "index-changed"),
    (
        "postgres",
        table("a int4range, EXCLUDE USING gist (a WITH &&)", "a int4range, EXCLUDE USING gist (a WITH =)"),
        "index-changed",
    ),
    (
        "postgres",
        beside("ALTER TABLE t ADD CONSTRAINT i UNIQUE (a)", "CREATE UNIQUE INDEX i ON t (a)"),
        "index-constraint",
    ),
    ("mysql", index("INDEX i ON t (a(4))", "INDEX i ON t (a(5))"), "index-changed"),
    ("mysql", index("INDEX i ON t (a) INVISIBLE", "INDEX i ON t (a)"), "index-changed"),
    ("mysql", index("INDEX i ON t ((concat(a, _utf8mb3'x')))", "INDEX i ON t ((concat(a, _utf8mb4'x')))"), ""),
]
CONSTRAINTS = [
    (ALL, key("p (id) ON DELETE CASCADE", "p (id)"), "foreign-key-changed"),
    (ALL, key("p (id) ON UPDATE SET NULL", "p (id) ON UPDATE CASCADE"), "foreign-key-changed"),
    (ALL, key("p (id)", "q (id)"), "foreign-key-changed"),
    (ALL, key("p (id) ON DELETE NO ACTION", "p (id)"), ""),
    ("sqlite postgres", key("p", "p (id)"), ""),
    ("sqlite postgres", key("p (id) DEFERRABLE INITIALLY DEFERRED", "p (id)"), "foreign-key-changed"),
    (ALL, table("a integer, CONSTRAINT c CHECK (a > 0)", "a integer, CONSTRAINT c CHECK (a > 1)"), "check-changed"),
    (ALL, table("a integer CHECK (a > 0)", "a integer"), "check-extra"),
    (ALL, table("a integer", "a integer CHECK (a > 0)"), "check-missing"),
    (ALL, table("a integer, CONSTRAINT c CHECK (a > 0)", "a integer, CONSTRAINT d CHECK ((A>0))"), "name"),
    (
        ALL,
        table(
            "a varchar(9), CONSTRAINT c CHECK (a IN ('x', 'it''s'))",
            "a varchar(9), CONSTRAINT c CHECK (a IN ('x', 'It''s'))",
        ),
        "check-changed",
    ),
    (
        ALL,
        table(
            "a varchar(9), CONSTRAINT c CHECK (a IN ('x', 'y'))", "a varchar(9), CONSTRAINT c CHECK (a IN ('y', 'x'))"
        ),
        "",
    ),
    (
        "postgres",
        beside(
            "ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID", "ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0)"
        ),
        "check-changed",
    ),
    (
        "postgres",
        table("a int, b int, CONSTRAINT c CHECK (a::text < b::text)", "a int, b int, CONSTRAINT c CHECK (a < b)"),
        "check-changed",
    ),
    (
        "mysql",
        table("a int, CONSTRAINT c CHECK (a > 0) NOT ENFORCED", "a int, CONSTRAINT c CHECK (a > 0)"),
        "check-changed",
    ),
]
OTHER_OBJECTS = [
    (ALL, beside("CREATE VIEW v AS SELECT a FROM t WHERE a > 1", "CREATE VIEW v AS SELECT a FROM t WHERE a > 2"), "view-changed"),
    (ALL, beside("CREATE VIEW v AS SELECT a FROM t", 'create view "v" as\n select "a" from t /* all */'), ""),
    (ALL, beside("CREATE VIEW v AS SELECT a FROM t", "CREATE VIEW w AS SELECT a FROM t"), "view-extra view-missing"),
    ("postgres", beside("CREATE MATERIALIZED VIEW v AS SELECT a FROM t", "CREATE VIEW v AS SELECT a FROM t"), "view-changed"),
    ("sqlite", beside("CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 'a'; END", "CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 'A'; END"), "trigger-changed"),
    ("sqlite", beside("CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END", NOTHING), "trigger-extra"),
    ("mysql", beside(f"CREATE TRIGGER g BEFORE INSERT {ROW} SET NEW.a = 1", f"CREATE TRIGGER g BEFORE UPDATE {ROW} SET NEW.a = 1"), "trigger-changed"),
    ("mysql", beside(f"CREATE TRIGGER g BEFORE INSERT {ROW} SET NEW.a = 1", f"CREATE TRIGGER h BEFORE INSERT {ROW} set new.A=1"), "name"),
    ("postgres", beside(f"{FIRED} g BEFORE INSERT {ROW} WHEN (NEW.a > 1) EXECUTE FUNCTION f()", f"{FIRED} g BEFORE INSERT {ROW} WHEN (NEW.a > 2) EXECUTE FUNCTION f()"), "trigger-changed"),
    ("postgres", beside(f"{FIRED} g BEFORE INSERT {ROW} EXECUTE FUNCTION f();\nALTER TABLE t DISABLE TRIGGER g", f"{FIRED} g BEFORE INSERT {ROW} EXECUTE FUNCTION f()"), "trigger-changed"),
    ("postgres", beside(function(body="SELECT x + 1"), function()), "routine-changed"),
    ("postgres", beside(function(options="LANGUAGE sql SECURITY DEFINER"), function()), "routine-changed"),
    ("postgres", beside(function(body="select  X -- itself\n"), function()), ""),
    ("postgres", beside(function("f(x bigint) RETURNS bigint"), function()), "routine-extra routine-missing"),
    ("mysql", beside("CREATE PROCEDURE p(x int) SELECT x", "CREATE PROCEDURE p(x bigint) SELECT x"), "routine-changed"),
    ("postgres", beside("CREATE TYPE e AS ENUM ('a', 'b')", "CREATE TYPE e AS ENUM ('b', 'a')"), "enum-changed"),
    ("postgres", beside("CREATE TYPE e AS ENUM ('a')", "CREATE TYPE f AS ENUM ('a')"), "enum-extra enum-missing"),
    ("postgres", beside("CREATE SEQUENCE s INCREMENT 2", "CREATE SEQUENCE s"), "sequence-changed"),
    ("postgres", beside("CREATE SEQUENCE s", "CREATE SEQUENCE r"), "sequence-extra sequence-missing"),
    ("postgres", after("CREATE TABLE t (a serial)", "ALTER SEQUENCE t_a_seq RENAME TO other", "SELECT nextval('t_a_seq')"), "name"),
    ("postgres", beside("CREATE POLICY p ON t USING (a > 1)", "CREATE POLICY p ON t USING (a > 2)"), "policy-changed"),
    ("postgres", beside("CREATE POLICY p ON t USING (a > 1)", "CREATE POLICY q ON t FOR SELECT USING (a > 1)"), "policy-extra policy-missing"),
    ("postgres", beside("CREATE DOMAIN d AS int CHECK (VALUE > 0)", "CREATE DOMAIN d AS int CHECK (VALUE > 1)"), "object-changed"),
    ("postgres", beside("CREATE TYPE c AS (a int)", "CREATE SCHEMA s"), "object-extra object-missing"),
    ("postgres", beside("CREATE EXTENSION citext", NOTHING), "object-extra"),
    ("postgres", beside("CREATE TYPE r AS RANGE (subtype = text)", "CREATE TYPE r AS RANGE (subtype = text)"), "not-compared"),
    ("mysql", beside("CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO SELECT 1", "CREATE EVENT e ON SCHEDULE EVERY 2 DAY DO SELECT 1"), "object-changed"),
]  # fmt: skip

CASES = [
    pytest.param(engine, schemas, what, id=f"{kind}-{number}-{engine}")
    for kind, cases in (
        ("table", TABLES),
        ("column", COLUMNS),
        ("index", INDEXES),
        ("constraint", CONSTRAINTS),
        ("other", OTHER_OBJECTS),
    )
    for number, (engines, schemas, what) in enumerate(cases, 1)
    for engine in engines.replace("sqlite", "sqlite libsql").split()
]


@pytest.mark.parametrize(("engine", "schemas", "what"), CASES)
def test_difference(lab, engine, schemas, what):
    if is_beyond_the_server(lab, engine, schemas[0]):
        return
    found = diff(*(lab.catalog(lab.database(engine, sql)) for sql in schemas))
    expected = set(what.split())
    # A key that the server numbers brings a sequence with it.
    extras = {"sequence-extra"} if engine == "postgres" and "SERIAL" in schemas[0] else set()
    assert {difference.what for difference in found} == expected | extras, [
        each.describe("one", "two") for each in found
    ]

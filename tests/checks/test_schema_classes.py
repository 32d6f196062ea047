"""Each class of difference between the old and the upgraded schema, on real engines, beside its harmless twins."""

from typing import NamedTuple

import pytest
from support.lab import in_dialect
from support.versions import is_beyond_the_server

from harness.checks.evidence import Evidence
from harness.checks.schema import SchemaCheck
from harness.checks.snapshot import snapshot
from harness.suite.intent import Intent

ALL, SERVERS, LITE, PG, MY = "sqlite postgres mysql", "postgres mysql", "sqlite", "postgres", "mysql"


class Step(NamedTuple):
    engines: str
    old: str
    upgrade: str
    warnings: str = ""  # each as "code object", with "; " between them
    declared: dict | None = None


def remade(engines, old, new, warnings="", before="", declared=None):
    """Each is the table's columns, and then after a bar whatever follows them."""

    def create(text):
        columns, _, rest = text.partition("|")
        return f"CREATE TABLE t ({columns}){rest}"

    return Step(engines, before + create(old), f"DROP TABLE t; {create(new)}", warnings, declared)


def retyped(engines, old, new, warnings=""):
    return remade(engines, f"a {old}", f"a {new}", warnings and f"{warnings} a")


def reindexed(engines, old, new, warnings=""):
    columns = "a int, b int, c int|; CREATE "
    return remade(engines, columns + old, columns + new, warnings and f"{warnings} i")


def rechecked(old, new, warnings=""):
    check = "a int, s varchar(9), CONSTRAINT c CHECK ({})"
    return remade(ALL, check.format(old), check.format(new), warnings and f"{warnings} c")


def dropped(*columns, table="t"):
    return {"drop": [{"table": table, "columns": list(columns) or None}]}


T = "CREATE TABLE t (id int PRIMARY KEY, a int, s varchar(9)); "
PARENT = "CREATE TABLE p (id int PRIMARY KEY); "
KEY = "a int, CONSTRAINT k FOREIGN KEY (a) REFERENCES p (id)"
WIDER_PARENT = "CREATE TABLE p (id int PRIMARY KEY, b int, UNIQUE (id, b)); "
WIDER_KEY = "a int, CONSTRAINT k FOREIGN KEY (a, b) REFERENCES p (id, b)"
STAMPED = "timestamp NULL ON UPDATE CURRENT_TIMESTAMP"
FUNCTION = "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.a := 1;RETURN NEW;END$$; "
FIRED = (
    T
    + FUNCTION
    + "CREATE TRIGGER g BEFORE INSERT OR UPDATE OF a ON t FOR EACH ROW WHEN (NEW.a > 0) EXECUTE FUNCTION f()"
)
REFIRE = "CREATE OR REPLACE TRIGGER g BEFORE {} ON t FOR EACH ROW WHEN (NEW.a > {}) EXECUTE FUNCTION f()"
LITE_TRIGGER = "CREATE TRIGGER g AFTER {} BEGIN UPDATE t SET a = {} WHERE id = NEW.id;END"
MY_TRIGGER = "CREATE TRIGGER {} BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1; "
SECURED = T + "ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (a > 0)"
ENABLE, FORCE = "ALTER TABLE t ENABLE ROW LEVEL SECURITY; ", "ALTER TABLE t FORCE ROW LEVEL SECURITY; "
AGGREGATE = "CREATE OR REPLACE AGGREGATE total(int) (sfunc = {}, stype = int, initcond = '{}')"
INVOKED = T + "CREATE VIEW v WITH (security_barrier) AS SELECT a FROM t"
GRANTED = T + "GRANT SELECT, UPDATE (a) ON t TO pg_monitor"
ROUTINE = "CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE sql {} AS 'SELECT {}'; "
EVENT = T + "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO DELETE FROM t"
SERIAL = "CREATE TABLE t (id serial, a int)"
MOOD = "CREATE TYPE mood AS ENUM ('low', 'high'); CREATE TABLE t (id int, m mood)"
PARTED = (
    "CREATE TABLE t (a int, b int) PARTITION BY RANGE (a); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (9)"
)
RENAMES = {"rename": [{"table": "t", "column": "a", "to": "z"}, {"table": "t", "to": "u"}]}
RENAME = "ALTER TABLE t RENAME COLUMN a TO z; ALTER TABLE t RENAME TO u"

TYPES = [
    retyped(SERVERS, "int", "bigint"),
    retyped(SERVERS, "bigint", "int", "column-type"),
    retyped(SERVERS, "int", "decimal(12,2)"),
    retyped(SERVERS, "int", "decimal(10,2)", "column-type"),
    retyped(SERVERS, "decimal(6,2)", "decimal(7,3)"),
    retyped(SERVERS, "decimal(6,2)", "decimal(6,3)", "column-type"),
    retyped(ALL, "varchar(9)", "text"),
    retyped(SERVERS, "varchar(9)", "varchar(10)"),
    retyped(SERVERS, "varchar(9)", "varchar(8)", "column-type"),
    retyped(SERVERS, "varchar(9)", "char(9)", "column-type"),
    retyped(SERVERS, "time(0)", "time(3)"),
    retyped(SERVERS, "time(3)", "time(0)", "column-type"),
    retyped(ALL, "int", "text", "column-type"),
    retyped(LITE, "varchar(9)", "varchar(2)"),
    retyped(LITE, "int", "boolean"),
    retyped(SERVERS, "int", "double precision"),
    retyped(SERVERS, "bigint", "double precision", "column-type"),
    retyped(PG, "int[]", "bigint[]"),
    retyped(PG, "timestamptz", "timestamp", "column-type"),
    retyped(PG, "float8", "float4", "column-type"),
    retyped(MY, "int", "int unsigned", "column-type"),
    retyped(MY, "varchar(100)", "tinytext", "column-type"),
    retyped(MY, "enum('x','y')", "enum('x','y','z')"),
    retyped(MY, "enum('x','y')", "enum('y','x')", "column-type"),
    retyped(MY, "text CHARSET latin1", "mediumtext CHARSET utf8mb4"),
    retyped(MY, "text CHARSET latin1", "text COLLATE utf8mb4_bin", "column-collation"),
    retyped(MY, "text CHARSET utf8mb4", "text CHARSET latin1", "column-collation"),
    retyped(LITE, "text COLLATE NOCASE", "text", "column-collation"),
    retyped(PG, 'varchar(9) COLLATE "POSIX"', "text", "column-collation"),
    remade(PG, "a positive", "a int", "column-type a", "CREATE DOMAIN positive AS int CHECK (VALUE > 0); "),
    remade(PG, "a int", "a positive", "", "CREATE DOMAIN positive AS int CHECK (VALUE > 0); "),
    remade(PG, "a citext", "a text", "column-type a", "CREATE EXTENSION citext; "),
    Step(
        PG,
        T + "ALTER TABLE t ADD CHECK (s IN ('x', 'y') AND a <> 3); CREATE UNIQUE INDEX ON t (lower(s)) WHERE s <> ''",
        "ALTER TABLE t ALTER s TYPE text, ALTER a TYPE numeric",
    ),
]
COLUMNS = [
    retyped(ALL, "int DEFAULT 1", "int NOT NULL DEFAULT 2"),
    retyped(MY, STAMPED, "timestamp NULL", "column-changed"),
    retyped(MY, "timestamp NULL", STAMPED),
    retyped(MY, STAMPED, STAMPED.replace("timestamp", "timestamp(3)") + "(3)"),
    retyped(MY, "int, b int", "int INVISIBLE, b int", "column-changed"),
    retyped(ALL, "int GENERATED ALWAYS AS (b + 1) STORED, b int", "int, b int", "column-generated"),
    retyped(LITE, "integer PRIMARY KEY AUTOINCREMENT", "integer PRIMARY KEY", "column-identity"),
    retyped(LITE, "integer PRIMARY KEY", "integer PRIMARY KEY AUTOINCREMENT"),
    retyped(PG, "int GENERATED ALWAYS AS IDENTITY", "serial", "column-identity"),
    retyped(PG, "serial", "bigint GENERATED BY DEFAULT AS IDENTITY"),
    remade(LITE, "é int, É int", "é int", "column-dropped É"),
    remade(LITE, "Ab int CHECK (AB > 0)", "aB INTEGER CHECK ((ab)>0)"),
]
TABLES = [
    remade(LITE, "a int| STRICT", "a int", "table-changed"),
    remade(LITE, "a int", "a int| STRICT"),
    remade(LITE, "a int UNIQUE", "a int UNIQUE ON CONFLICT REPLACE", "table-changed"),
    remade(LITE, "a int UNIQUE ON CONFLICT IGNORE, b int", "b int", declared=dropped("a")),
    remade(MY, "a int", "a int| ENGINE MyISAM CHARSET latin1", "table-changed; table-changed"),
    remade(MY, "a int| ENGINE MyISAM CHARSET latin1", "a int"),
    remade(MY, "a int| ROW_FORMAT COMPACT", "a int| ROW_FORMAT DYNAMIC"),
    remade(MY, "a int", "a int| MAX_ROWS 5", "table-changed"),
    Step(PG, T, "ALTER TABLE t SET UNLOGGED", "table-changed"),
    Step(PG, T, "ALTER TABLE t SET (autovacuum_enabled = false)", "table-changed"),
    Step(PG, T, "ALTER TABLE t SET (fillfactor = 70)"),
    Step(PG, PARTED, "ALTER TABLE t DETACH PARTITION t1", "table-changed; table-changed"),
    Step(LITE, "CREATE VIRTUAL TABLE t USING fts5(a)", "DROP TABLE t; CREATE VIRTUAL TABLE t USING fts5(a, b)"),
    Step(
        LITE,
        "CREATE VIRTUAL TABLE t USING fts5(a, tokenize = porter)",
        "DROP TABLE t; CREATE VIRTUAL TABLE t USING fts5(a)",
        "table-changed",
    ),
]
DROPS = [
    Step(PG, PARTED, "DROP TABLE t1", "table-dropped"),
    Step(PG, PARTED, "DROP TABLE t1; CREATE TABLE rest PARTITION OF t DEFAULT"),
    Step(ALL, T, "ALTER TABLE t DROP COLUMN a", "column-dropped a"),
    Step(ALL, T, "ALTER TABLE t DROP COLUMN a", declared=dropped("a")),
    Step(
        LITE, T + "INSERT INTO t VALUES (1, 2, NULL)", "ALTER TABLE t DROP a; ALTER TABLE t DROP s", "column-dropped s"
    ),
    Step(ALL, T, "DROP TABLE t", "table-dropped"),
    Step(LITE, T + "INSERT INTO t VALUES (1, 2, NULL)", "DROP TABLE t"),
    Step(LITE, "CREATE TABLE alembic_version (version_num text)", "DROP TABLE alembic_version"),
    remade(ALL, f"b int, {KEY}, UNIQUE (a, b), CHECK (a > b)", "b int", "", PARENT, dropped("a")),
    Step(PG, FIRED + "; CREATE VIEW v AS SELECT s FROM t", "DROP TABLE t CASCADE; DROP FUNCTION f", "", dropped()),
    Step(PG, FIRED, "ALTER TABLE t DROP a CASCADE", "", dropped("a")),
    Step(PG, T + "CREATE VIEW v AS SELECT a, s FROM t", "ALTER TABLE t DROP a CASCADE", "view-lost v", dropped("a")),
    Step(PG, MOOD, "ALTER TABLE t DROP m; DROP TYPE mood", "", dropped("m")),
    Step(PG, SERIAL, "ALTER TABLE t DROP id", "", dropped("id")),
    Step(PG, GRANTED, "ALTER TABLE t DROP a", "", dropped("a")),
    Step(PG, PARTED, "ALTER TABLE t DROP b", "", dropped("b")),
    Step(PG, PARTED, "DROP TABLE t", "", dropped()),
    Step(LITE, T + LITE_TRIGGER.format("INSERT ON t", 1), "DROP TRIGGER g; ALTER TABLE t DROP a", "", dropped("a")),
    Step(
        LITE,
        T + LITE_TRIGGER.format("INSERT ON t", 1),
        "DROP TRIGGER g; ALTER TABLE t DROP s",
        "trigger-lost g",
        dropped("s"),
    ),
]
RENAMED = [
    Step(PG, T + "CREATE FUNCTION f(x t) RETURNS SETOF t LANGUAGE sql AS 'SELECT x'", RENAME, "", RENAMES),
    Step(
        LITE,
        T + "ALTER TABLE t ADD after int; " + LITE_TRIGGER.format("UPDATE OF after ON t WHEN NEW.after > 0", 0),
        "ALTER TABLE t RENAME after TO later",
        declared={"rename": [{"table": "t", "column": "after", "to": "later"}]},
    ),
    Step(
        PG, FIRED + "; CREATE POLICY p ON t USING (t.a > 0); GRANT UPDATE (a) ON t TO pg_monitor", RENAME, "", RENAMES
    ),
    Step(
        PG,
        "CREATE TABLE t (a serial, b int GENERATED ALWAYS AS (a + 1) STORED, UNIQUE (b) INCLUDE (a))",
        RENAME,
        "",
        RENAMES,
    ),
    Step(PG, PARTED, RENAME, "", RENAMES),
    Step(PG, T + "CREATE TABLE o (n int); CREATE POLICY p ON o USING (n IN (SELECT a FROM t))", RENAME, "", RENAMES),
    Step(
        LITE,
        T + "CREATE VIEW v AS SELECT a FROM t; " + LITE_TRIGGER.format("UPDATE OF a ON t WHEN NEW.a > 0", 0),
        RENAME,
        "",
        RENAMES,
    ),
    Step(LITE, "CREATE TABLE t (a int UNIQUE ON CONFLICT IGNORE CHECK (a > 0), b int AS (a + 1))", RENAME, "", RENAMES),
    Step(ALL, PARENT + f"CREATE TABLE t ({KEY}, UNIQUE (a))", RENAME, "", RENAMES),
    Step(LITE, T, "ALTER TABLE t ADD never_renamed int", "", RENAMES),
]
HASHED = "a varchar(9) {}, b varchar(9), h binary(32) AS (UNHEX(SHA2(CONCAT({}), 256))) STORED, UNIQUE i (h)"
CONSTRAINTS = [
    remade(MY, HASHED.format("", "COALESCE(a, ''), 0x1f, b"), HASHED.format("NOT NULL", "a, 0x1f, b")),
    remade(MY, HASHED.format("", "a, 0x1f, b"), HASHED.format("", "a")),
    remade(MY, HASHED.format("", "a"), HASHED.format("", "a, 0x1f, b"), "column-generated h"),
    reindexed(ALL, "INDEX i ON t (a)", "INDEX j ON t (a, b)"),
    reindexed(ALL, "INDEX i ON t (a)", "INDEX j ON t (b, a)", "index-lost"),
    reindexed(ALL, "INDEX i ON t (a)", "UNIQUE INDEX i ON t (a)"),
    reindexed(ALL, "UNIQUE INDEX i ON t (a)", "INDEX i ON t (a)", "index-lost"),
    reindexed(ALL, "UNIQUE INDEX i ON t (a)", "UNIQUE INDEX i ON t (a, b)", "index-lost"),
    reindexed(ALL, "UNIQUE INDEX i ON t (a, b)", "UNIQUE INDEX j ON t (a)"),
    reindexed("sqlite postgres", "UNIQUE INDEX i ON t (a)", "UNIQUE INDEX i ON t (a) WHERE b > 0", "index-lost"),
    reindexed(PG, "INDEX i ON t (a) INCLUDE (b)", "INDEX i ON t (a)", "index-lost"),
    reindexed(PG, "INDEX i ON t (a) INCLUDE (b)", "INDEX i ON t (a) INCLUDE (b, c)"),
    reindexed(MY, "INDEX i ON t (a)", "INDEX i ON t (a) INVISIBLE", "index-lost"),
    remade(PG, "a int CONSTRAINT i UNIQUE", "a int|; CREATE UNIQUE INDEX i ON t (a)", "index-constraint i"),
    remade(PG, "a int|; CREATE UNIQUE INDEX i ON t (a)", "a int CONSTRAINT i UNIQUE"),
    remade(LITE, "a int UNIQUE", "a int|; CREATE UNIQUE INDEX i ON t (a)"),
    remade(PG, "a int CONSTRAINT i UNIQUE", "a int CONSTRAINT i UNIQUE DEFERRABLE", "index-lost i"),
    remade(LITE, "a int NOT NULL PRIMARY KEY, b int", "a int NOT NULL, b int, PRIMARY KEY (a, b)", "key-widened a"),
    remade(LITE, KEY + " ON DELETE CASCADE", KEY, "foreign-key-lost a", PARENT),
    remade(SERVERS, KEY + " ON DELETE CASCADE", KEY, "foreign-key-lost k", PARENT),
    remade(ALL, f"b int NOT NULL, {KEY}", f"b int NOT NULL, {WIDER_KEY}", "", WIDER_PARENT),
    remade(SERVERS, f"b int, {KEY}", f"b int, {WIDER_KEY}", "foreign-key-lost k", WIDER_PARENT),
    remade(
        PG,
        f"b int NOT NULL, {KEY} ON DELETE SET NULL",
        f"b int NOT NULL, {WIDER_KEY} ON DELETE SET NULL",
        "foreign-key-lost k",
        WIDER_PARENT,
    ),
    remade(PG, KEY, f"a int|; ALTER TABLE t ADD {KEY[7:]} NOT VALID", "foreign-key-lost k", PARENT),
    remade(
        PG, f"a int|; ALTER TABLE t ADD {KEY[7:]} ON DELETE CASCADE NOT VALID", KEY + " ON DELETE CASCADE", "", PARENT
    ),
    rechecked("a > 0", "a >= 0", "check-changed"),
    rechecked("a > 0", "a > 0 OR s = 'x'", "check-changed"),
    rechecked("a BETWEEN 0 AND 9", "a > 0 AND s <> '' AND a <= 5"),
    rechecked("a BETWEEN 0 AND 9", "a BETWEEN 0 AND 10", "check-changed"),
    rechecked("s IN ('x', 'y')", "s IN ('x', 'y', 'z')", "check-changed"),
    rechecked("s IN ('x', 'y', 'z')", "s IN ('x', 'y')"),
    remade(ALL, "a int CHECK (a IS NOT NULL)", "a int NOT NULL"),
    remade(LITE, "a int CHECK (a IS NOT NULL)", "a int", "check-lost a"),
    remade(
        MY, "a int, CONSTRAINT c CHECK (a > 0)", "a int, CONSTRAINT c CHECK (a > 0) NOT ENFORCED", "check-changed c"
    ),
    Step(PG, T + "ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID", "ALTER TABLE t VALIDATE CONSTRAINT c"),
]
OTHERS = [
    Step(PG, FIRED, "ALTER TABLE t DISABLE TRIGGER g", "trigger-changed g"),
    Step(PG, FIRED + "; ALTER TABLE t DISABLE TRIGGER g", "ALTER TABLE t ENABLE TRIGGER g"),
    Step(PG, FIRED, REFIRE.format("INSERT", 0), "trigger-changed g"),
    Step(PG, FIRED, REFIRE.format("INSERT OR UPDATE OF a", 5), "trigger-changed g"),
    Step(PG, FIRED, REFIRE.format("INSERT OR UPDATE", 0)),
    Step(
        LITE,
        T + LITE_TRIGGER.format("INSERT ON t", 1),
        "DROP TRIGGER g; " + LITE_TRIGGER.format("INSERT ON t FOR EACH ROW", 2),
    ),
    Step(
        LITE,
        T + LITE_TRIGGER.format("UPDATE ON t", 1),
        "DROP TRIGGER g; " + LITE_TRIGGER.format("UPDATE OF s ON t", 1),
        "trigger-changed g",
    ),
    Step(
        LITE,
        T + LITE_TRIGGER.format("INSERT ON t", 1),
        "DROP TRIGGER g; " + LITE_TRIGGER.format("INSERT ON t WHEN 0", 1),
        "trigger-changed g",
    ),
    Step(MY, T + MY_TRIGGER.format("g") + MY_TRIGGER.format("h"), "DROP TRIGGER g", "trigger-lost g"),
    Step(
        MY,
        T + MY_TRIGGER.format("g") + MY_TRIGGER.format("h"),
        "DROP TRIGGER g; " + MY_TRIGGER.format("g"),
        "trigger-changed g; trigger-changed h",
    ),
    Step(ALL, T + "CREATE VIEW v AS SELECT a FROM t", "DROP VIEW v; CREATE VIEW v AS SELECT a, s FROM t WHERE a > 0"),
    Step(
        ALL,
        T + "CREATE VIEW v AS SELECT a, s FROM t",
        "DROP VIEW v; CREATE VIEW v AS SELECT a FROM t",
        "view-changed v",
    ),
    Step(
        ALL,
        T + "CREATE VIEW v AS SELECT a, s FROM t",
        "DROP VIEW v; ALTER TABLE t DROP s; CREATE VIEW v AS SELECT a FROM t",
        declared=dropped("s"),
    ),
    Step(PG, INVOKED, "CREATE OR REPLACE VIEW v AS SELECT a FROM t", "view-changed v"),
    Step(PG, INVOKED, "ALTER VIEW v SET (security_barrier = on, check_option = local)"),
    Step(
        PG,
        T + "CREATE MATERIALIZED VIEW v AS SELECT a FROM t; CREATE INDEX i ON v (a)",
        "DROP INDEX i",
        "view-changed v",
    ),
    Step(PG, T + "CREATE MATERIALIZED VIEW v AS SELECT a FROM t; CREATE INDEX i ON v (a)", "ALTER INDEX i RENAME TO j"),
    Step(PG, SECURED, "ALTER TABLE t DISABLE ROW LEVEL SECURITY", "policy-lost"),
    Step(PG, SECURED, "ALTER TABLE t NO FORCE ROW LEVEL SECURITY", "table-changed"),
    Step(PG, SECURED, "ALTER POLICY p ON t USING (true)", "policy-changed p"),
    Step(PG, SECURED, "ALTER POLICY p ON t USING (a > 0 AND s <> '')"),
    Step(PG, SECURED, "CREATE POLICY q ON t USING (true)", "policy-added q"),
    Step(PG, SECURED, "CREATE POLICY q ON t AS RESTRICTIVE USING (a < 9)"),
    Step(PG, T, SECURED.removeprefix(T)),
    Step(PG, T, ENABLE, "rows-hidden"),
    Step(PG, T + ENABLE, FORCE, "rows-hidden"),
    Step(PG, T, FORCE),  # it does nothing until row security is enabled
    Step(PG, T + ENABLE + FORCE, "ALTER TABLE t ADD b int"),
    Step(PG, T, ENABLE + "CREATE POLICY p ON t FOR SELECT USING (a > 0)"),
    Step(PG, T, ENABLE + "CREATE POLICY p ON t FOR UPDATE USING (a > 0)", "rows-hidden"),
    Step(PG, T, ENABLE + "CREATE POLICY p ON t WITH CHECK (a > 0)", "rows-hidden"),
    Step(PG, T, ENABLE + "CREATE POLICY p ON t AS RESTRICTIVE USING (a > 0)", "rows-hidden"),
    Step(PG, T, ENABLE + "CREATE POLICY p ON t USING (false)", "rows-hidden"),
    Step(PG, SECURED, "CREATE POLICY q ON t AS RESTRICTIVE USING (false)", "rows-hidden"),
    Step(PG, PARENT, T + ENABLE + FORCE, "rows-hidden"),
    Step(PG, PARENT, T + ENABLE),
    Step(PG, T, "REVOKE ALL ON t FROM CURRENT_USER", "grant-lost the owner"),
    Step(PG, T, "REVOKE DELETE ON t FROM CURRENT_USER", "grant-lost the owner"),
    Step(PG, T, "REVOKE DELETE ON t FROM CURRENT_USER; GRANT DELETE ON t TO PUBLIC"),
    Step(PG, T + "REVOKE DELETE ON t FROM CURRENT_USER", "GRANT DELETE ON t TO CURRENT_USER"),
    Step(PG, PARENT, T + "REVOKE DELETE ON t FROM CURRENT_USER"),
    Step(PG, INVOKED, "REVOKE SELECT ON v FROM CURRENT_USER", "grant-lost the owner"),
    Step(PG, "CREATE SEQUENCE s", "REVOKE ALL ON SEQUENCE s FROM CURRENT_USER", "grant-lost the owner"),
    Step(PG, AGGREGATE.format("int4pl", 0), AGGREGATE.format("int4larger", 0), "object-changed total(integer)"),
    Step(PG, AGGREGATE.format("int4pl", 0), AGGREGATE.format("int4pl", 1), "object-changed total(integer)"),
    Step(PG, AGGREGATE.format("int4pl", 0), T + "DROP AGGREGATE total(int); " + AGGREGATE.format("int4pl", 0)),
    Step(PG, GRANTED, "REVOKE ALL ON t FROM pg_monitor", "grant-lost pg_monitor; grant-lost pg_monitor"),
    Step(
        PG,
        GRANTED,
        "REVOKE ALL ON t FROM pg_monitor; GRANT ALL ON t TO pg_monitor; REVOKE TRUNCATE ON t FROM CURRENT_USER",
    ),
    Step(
        PG,
        ROUTINE.format("", 1) + "REVOKE ALL ON FUNCTION f FROM PUBLIC",
        "DROP FUNCTION f; " + ROUTINE.format("", 1),
        "revoke-lost PUBLIC",
    ),
    Step(PG, ROUTINE.format("", 1), "DROP FUNCTION f", "routine-lost f()"),
    Step(PG, ROUTINE.format("", 1), ROUTINE.format("", 2)),
    Step(PG, ROUTINE.format("SET search_path = public", 1), ROUTINE.format("", 1), "routine-changed f()"),
    Step(MY, "CREATE PROCEDURE p() SELECT 1", "DROP PROCEDURE p", "routine-lost p"),
    Step(MY, EVENT, "DROP EVENT e", "event-lost e"),
    Step(MY, EVENT, "ALTER EVENT e ON SCHEDULE EVERY 1 YEAR DISABLE", "event-changed e; event-changed e"),
    Step(MY, EVENT, "ALTER EVENT e DO DELETE FROM t WHERE a > 0"),
    Step(PG, "CREATE SEQUENCE n", "DROP SEQUENCE n", "sequence-lost n"),
    Step(PG, "CREATE SEQUENCE n", "ALTER SEQUENCE n MAXVALUE 99 CYCLE", "sequence-changed n; sequence-changed n"),
    Step(PG, T + "CREATE SEQUENCE n", "ALTER SEQUENCE n CACHE 5 OWNED BY t.a"),
    Step(PG, SERIAL, "ALTER TABLE t ALTER id TYPE bigint", "sequence-narrow id"),
    Step(PG, SERIAL, "ALTER TABLE t ALTER id TYPE bigint; ALTER SEQUENCE t_id_seq AS bigint"),
    Step(PG, "CREATE SEQUENCE s", "DROP SEQUENCE s; CREATE UNLOGGED SEQUENCE s", "sequence-changed s"),
    Step(PG, "CREATE UNLOGGED SEQUENCE s", "ALTER SEQUENCE s SET LOGGED"),
    Step(PG, SERIAL, "ALTER TABLE t SET UNLOGGED", "table-changed"),
    Step(PG, MOOD, "ALTER TYPE mood ADD VALUE 'middle' BEFORE 'high'"),
    Step(PG, MOOD, "ALTER TYPE mood RENAME VALUE 'low' TO 'down'", "enum-changed mood"),
    Step(PG, "CREATE TYPE mood AS ENUM ('low')", "DROP TYPE mood", "enum-lost mood"),
    Step(
        PG,
        "CREATE DOMAIN d AS int CONSTRAINT c CHECK (VALUE > 0)",
        "ALTER DOMAIN d DROP CONSTRAINT c",
        "object-changed d",
    ),
    Step(PG, "CREATE DOMAIN d AS int CHECK (VALUE > 0)", "ALTER DOMAIN d ADD CHECK (VALUE < 9)"),
    Step(PG, "CREATE EXTENSION citext", "DROP EXTENSION citext", "object-lost citext"),
]

GROUPS = {
    "type": TYPES,
    "column": COLUMNS,
    "table": TABLES,
    "drop": DROPS,
    "rename": RENAMED,
    "constraint": CONSTRAINTS,
    "other": OTHERS,
}
STEPS = [
    pytest.param(name, step, id=f"{group}-{number}-{name}")
    for group, steps in GROUPS.items()
    for number, step in enumerate(steps, 1)
    for name in step.engines.split()
]


def lines(sql):
    """The lab takes a statement to end where a line ends in a semicolon."""
    return sql.strip("; ").replace("; ", ";\n") + ";"


@pytest.mark.parametrize(("name", "step"), STEPS)
def test_the_class_of_a_change(lab, name, step):
    if is_beyond_the_server(lab, name, lines(f"{step.old}; {step.upgrade}")):
        return
    old, new = (lab.database(name, lines(step.old)) for _ in range(2))
    lab.run(new, in_dialect(lines(step.upgrade), name))
    if name == PG:  # a cell reads as the server's user, whom no policy binds
        old, new = (lab.shared.host(name).admin.named(each.name) for each in (old, new))
    with snapshot(old, None) as before, snapshot(new, None) as after:
        evidence = Evidence(before, after, None, Intent.model_validate(step.declared or {}))
        found = list(SchemaCheck().run(evidence, None))
        assert evidence.reshaped or before.catalog.grants != after.catalog.grants
    named = [f"{each.code.removeprefix('schema.')} {each.object or ''}".strip() for each in found]
    assert "; ".join(sorted(named)) == step.warnings, [each.message for each in found]
    assert all(each.fails_if_strict for each in found)
    assert len({(each.code, each.table, each.object, each.fingerprint) for each in found}) == len(found)

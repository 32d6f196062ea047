"""Rows and values that an upgrade loses: each case with exactly the findings that it must give."""

from support.cases import REPLAY, TENANT, Case, each, judge_correct, judge_fault
from support.stores import (
    FAMILY,
    MYSQL,
    POSTGRES,
    SQLITE,
    USERS,
    rebuild,
)

RETYPED_AND_CHANGED = {"rows.changed t", "schema.column-type t"}

FAULTS = [
    Case(
        "a rebuild cascades into children",
        FAMILY,
        "    BEGIN;\n    PRAGMA foreign_keys = OFF;"
        + rebuild("parent", "id integer PRIMARY KEY, name varchar(20) NOT NULL")
        + "    COMMIT;",
        {"rows.lost child"},
        SQLITE,
        REPLAY,
        "[postures.enforcing]\nforeign_keys = true",
        ("SELECT COUNT(*) FROM child", [(0,)]),
        says="2 rows lost: id=10; id=20",
    ),
    Case(
        "libSQL has foreign keys on from the start, so a rebuild cascades",
        FAMILY,
        rebuild("parent", "id integer PRIMARY KEY, name varchar(20) NOT NULL"),
        {"rows.lost child"},
        ("libsql",),
        proof=("SELECT COUNT(*) FROM child", [(0,)]),
    ),
    Case(
        "text changes after a NUL, or in bytes that are not UTF-8",
        "CREATE TABLE t (id integer PRIMARY KEY, s text);\nINSERT INTO t VALUES (1, 'a' || char(0) || 'b'), (2, CAST(x'ff' AS text));",
        "UPDATE t SET s = iif(id = 1, 'a' || char(0) || 'c', CAST(x'fe' AS text));",
        {"rows.changed t"},
        SQLITE,
        says="changed in 2 rows",
    ),
    Case(
        "AUTO_INCREMENT renumbers id 0",
        "CREATE TABLE t (id integer PRIMARY KEY, a text);\nINSERT INTO t VALUES (0, 'zero'), (5, 'five');",
        "ALTER TABLE t MODIFY id integer AUTO_INCREMENT;",
        {"rows.lost t", "rows.inserted t"},
        MYSQL,
        proof=("SELECT COUNT(*), MIN(id) FROM t", [(2, 1)]),
    ),
    Case(
        "a narrowing cast truncates silently",
        USERS,
        "ALTER TABLE users ALTER email TYPE varchar(14) USING email::varchar(14);",
        {"rows.changed users", "schema.column-type users"},
        POSTGRES,
        REPLAY,
        says="column email changed in 2 rows: id=1 was 'ann@example.com', is 'ann@example.co'",
    ),
    Case(
        "a narrower column truncates outside strict mode",
        USERS,
        "ALTER TABLE users MODIFY email varchar(14);",
        {"rows.changed users", "schema.column-type users"},
        MYSQL,
        suite='[postures.lax]\nsql_mode = ""',
    ),
    Case(
        "a double becomes a float",
        "CREATE TABLE t (id integer PRIMARY KEY, x double precision);\nINSERT INTO t VALUES (1, 0.123456789), (2, 0.5);",
        "TRY ALTER TABLE t ALTER x TYPE real;\nTRY ALTER TABLE t MODIFY x float;",
        RETYPED_AND_CHANGED,
        POSTGRES + MYSQL,
        says="changed in 1 row",
    ),
    Case(
        "text with leading zeros becomes a number",
        "CREATE TABLE t (id integer PRIMARY KEY, zip varchar(5));\nINSERT INTO t VALUES (1, '01234'), (2, '98765');",
        rebuild("t", "id integer PRIMARY KEY, zip integer", "id, CAST(zip AS decimal)"),
        RETYPED_AND_CHANGED,
        says="changed in 1 row: id=1 was '01234', is 1234",
    ),
    Case(
        "timestamptz shifts values outside UTC",
        "CREATE TABLE t (id integer PRIMARY KEY, at timestamp);\nINSERT INTO t VALUES (1, '2024-06-01 12:00');",
        "ALTER TABLE t ALTER at TYPE timestamptz;",
        RETYPED_AND_CHANGED,
        POSTGRES,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
        proof=("SELECT extract(hour FROM at AT TIME ZONE 'UTC')::int FROM t", [(3,)]),
    ),
    Case(
        "a TIMESTAMP shifts values outside UTC",
        "CREATE TABLE t (id integer PRIMARY KEY, at datetime);\nINSERT INTO t VALUES (1, '2024-06-01 12:00');",
        "ALTER TABLE t MODIFY at timestamp;",
        RETYPED_AND_CHANGED,
        MYSQL,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
    ),
    Case(
        "a row is lost and another added",
        USERS,
        "UPDATE users SET id = 9 WHERE id = 2;",
        {"rows.lost users", "rows.inserted users"},
    ),
    Case("a value becomes NULL", USERS, "UPDATE users SET age = NULL;", {"rows.changed users"}, says="was 30, is NULL"),
    Case("two rows swap a value", USERS, "UPDATE users SET age = 37 - age;", {"rows.changed users"}),
    Case("only the case changes", USERS, "UPDATE users SET email = upper(email);", {"rows.changed users"}),
    Case(
        "a trailing space is added",
        USERS,
        "UPDATE users SET email = 'cy@example.com ' WHERE id = 3;",
        {"rows.changed users"},
    ),
    Case(
        "a key changes only in case",
        "CREATE TABLE t (k varchar(9) PRIMARY KEY, v integer);\nINSERT INTO t VALUES ('ann', 1);",
        "UPDATE t SET k = 'Ann';",
        {"rows.lost t", "rows.inserted t"},
    ),
    Case(
        "a value changes under a case-blind collation",
        "CREATE TABLE t (id integer PRIMARY KEY, v text COLLATE NOCASE);\nINSERT INTO t VALUES (1, 'ann');",
        "UPDATE t SET v = 'ANN';",
        {"rows.changed t"},
        SQLITE,
    ),
    Case(
        "a keyless table loses one of two twins",
        "CREATE TABLE t (a integer, b varchar(9));\nINSERT INTO t VALUES (1, 'x'), (1, 'x'), (2, NULL);",
        rebuild("t", "a integer, b varchar(9)", "DISTINCT *"),
        {"rows.lost t"},
        says="1 row lost: a=1, b='x'",
    ),
    Case("a filled column is dropped", USERS, "ALTER TABLE users DROP COLUMN age;", {"rows.column-dropped users"}),
    Case("a filled table is dropped", FAMILY, "DROP TABLE child;", {"rows.table-dropped child"}),
]
BACKFILL = '[[backfill]]\ntable = "{}"\ncolumns = "{}"\n'
CORRECT = [
    Case(
        "a NULL is backfilled",
        USERS,
        "UPDATE users SET age = 0 WHERE age IS NULL;",
        suite=BACKFILL.format("users", "age"),
        says="filled in 1 row",
    ),
    Case(
        "rows are seeded, as a fresh install's are",
        USERS,
        "INSERT INTO users VALUES (4, 'di@example.com', 1);",
        fresh=REPLAY,
        says="1 row added",
    ),
    Case(
        "a rebuild switches foreign keys off in time",
        FAMILY,
        "    PRAGMA foreign_keys = OFF;\n    BEGIN;"
        + rebuild("parent", "id integer PRIMARY KEY, name text NOT NULL")
        + "    COMMIT;",
        engines=SQLITE,
        fresh=REPLAY,
        suite="[postures.enforcing]\nforeign_keys = true",
    ),
    Case(
        "the key is widened",
        USERS,
        rebuild(
            "users",
            "org varchar(9) NOT NULL, id integer NOT NULL, email varchar(50), age integer, PRIMARY KEY (org, id)",
            "'a', users.*",
        ),
        suite=TENANT
        + '[[alter]]\ntable = "users"\nobjects = "*"\ncode = ["schema.key-widened", "schema.column-identity"]',
    ),
    Case(
        "a keyless table is backfilled and gains a key",
        "CREATE TABLE t (a integer, b varchar(9));\nINSERT INTO t VALUES (1, NULL), (1, NULL), (1, 'x'), (NULL, NULL);",
        "CREATE TABLE copy (id SERIAL, a integer, b varchar(9));\nINSERT INTO copy (a, b) SELECT a, COALESCE(b, 'x') FROM t;\n"
        "DROP TABLE t;\nALTER TABLE copy RENAME TO t;",
        suite=BACKFILL.format("t", "b"),
        says="filled in 3 rows",
    ),
    Case(
        "a primary key holds NULLs",
        "CREATE TABLE t (k text PRIMARY KEY, v);\nINSERT INTO t VALUES (NULL, 1), (NULL, 2), ('a', x'00ff');",
        "ALTER TABLE t ADD COLUMN n;",
        engines=SQLITE,
    ),
    Case(
        "names have quotes, spaces, dots, keywords and other scripts",
        """
        CREATE TABLE "it's a.table %s" ("select" SERIAL, "名 前" varchar(9), "a""b :c" integer, org varchar(9) NOT NULL);
        CREATE TABLE "order" ("from" integer, org varchar(9) NOT NULL, CONSTRAINT "f k" FOREIGN KEY ("from") REFERENCES "it's a.table %s" ("select"));
        CREATE UNIQUE INDEX "ин декс" ON "it's a.table %s" (org, "名 前");
        INSERT INTO "it's a.table %s" ("名 前", "a""b :c", org) VALUES ('é😀', NULL, 'a');
        INSERT INTO "order" VALUES (1, 'a');
        """,
        """UPDATE "it's a.table %s" SET "a""b :c" = 1;""",
        fresh=REPLAY,
        suite=TENANT + BACKFILL.format("it's a.table %s", "a*b :c"),
        says='column a"b :c was NULL and is filled in 1 row',
    ),
    Case(
        "tables live in other schemas and partitions",
        """
        CREATE SCHEMA sales;
        CREATE TABLE sales.t (id integer, at date) PARTITION BY RANGE (id);
        CREATE TABLE sales.low PARTITION OF sales.t FOR VALUES FROM (0) TO (10);
        CREATE TABLE "sales.t" (id integer);
        INSERT INTO sales.t VALUES (1, 'infinity'), (7, '0044-03-15 BC');
        """,
        """
        ALTER TABLE sales.t DETACH PARTITION sales.low;
        CREATE TABLE sales.rest PARTITION OF sales.t DEFAULT;
        INSERT INTO sales.t SELECT * FROM sales.low;
        DROP TABLE sales.low;
        ALTER TABLE sales.t ADD COLUMN n integer;
        """,
        engines=POSTGRES,
        fresh=REPLAY,
    ),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

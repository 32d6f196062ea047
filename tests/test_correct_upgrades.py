"""Upgrades that are right, many of them the twin of a fault. None may give an error, or even a warning."""

from support.cases import REPLAY, TENANT, Case, each, judge
from support.lab import codes
from test_faults import FAMILY, MYSQL, NEW_USERS, OWNED, POSTGRES, REBUILD_USERS, SQLITE, TRIGGER, USERS, rebuild

ADD_NOTE = "ALTER TABLE users ADD COLUMN note text;"


def retyped(name, before, values, after, engines):
    """A change of type that keeps every value."""
    rows = ", ".join(f"({number}, {value})" for number, value in enumerate(values))
    alter = f"MODIFY x {after}" if engines == MYSQL else f"ALTER x TYPE {after} USING x::{after}"
    upgrade = rebuild("t", f"id integer PRIMARY KEY, x {after}") if engines == SQLITE else f"ALTER TABLE t {alter};"
    old = f"CREATE TABLE t (id integer PRIMARY KEY, x {before});\nINSERT INTO t VALUES {rows}, (99, NULL);"
    return Case(name, old, upgrade, engines=engines)


CORRECT = [
    Case("a column is added", USERS, ADD_NOTE, fresh=NEW_USERS),
    Case("a NULL is backfilled", USERS, "UPDATE users SET age = 0 WHERE age IS NULL;", says="filled in 1 row"),
    Case("rows are seeded", USERS, "INSERT INTO users VALUES (4, 'di@example.com', 1);", says="1 row added"),
    Case(
        "a table and an index are added",
        USERS,
        "CREATE TABLE t (a integer);\nCREATE INDEX i ON users (age);",
        fresh=REPLAY,
    ),
    Case("an empty column is dropped", USERS + "    " + ADD_NOTE, "ALTER TABLE users DROP COLUMN note;"),
    Case(
        "an empty table is dropped",
        USERS + "    CREATE TABLE spare (a integer);",
        f"DROP TABLE spare;\n{ADD_NOTE}",
        says="coverage.untested",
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
        "a rebuild restores its trigger, spelt otherwise",
        USERS + TRIGGER,
        REBUILD_USERS
        + '    create trigger "lower_email" after insert on [users] begin update users set EMAIL=LOWER(email); end;',
        engines=SQLITE,
        fresh=NEW_USERS + TRIGGER,
    ),
    Case(
        "a rebuild keeps the AUTOINCREMENT mark",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x'), ('y');\nDELETE FROM t WHERE id = 2;",
        rebuild("t", "id SERIAL, a text NOT NULL") + "    UPDATE sqlite_sequence SET seq = 2;",
        engines=SQLITE,
    ),
    Case(
        "a rebuild sets the sequence",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x'), ('y');",
        rebuild("t", "id SERIAL, a text NOT NULL") + "    SELECT setval(pg_get_serial_sequence('t', 'id'), 2);",
        engines=POSTGRES,
    ),
    Case(
        "a numbered table gains a column",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x'), ('y');\nDELETE FROM t WHERE id = 2;",
        "ALTER TABLE t ADD COLUMN b integer;",
        fresh="CREATE TABLE t (id SERIAL, a text, b integer);",
    ),
    Case(
        "the last row of a plain rowid table goes, as declared",
        USERS,
        "DELETE FROM users WHERE age < 18;",
        suite='[[delete]]\ntable = "users"\nwhere = "age < 18"',
    ),
    Case(
        "a check survives a restore that respells it",
        """
        CREATE TABLE t (s varchar(9), CONSTRAINT c CHECK (((s)::text = ANY (ARRAY[('a'::character varying)::text, ('b'::character varying)::text]))));
        INSERT INTO t VALUES ('a');
        """,
        "ALTER TABLE t ADD COLUMN n integer;",
        engines=POSTGRES,
        fresh="CREATE TABLE t (s varchar(9), n integer, CONSTRAINT c CHECK (s IN ('a', 'b')));",
    ),
    Case(
        "a restore has made a foreign key's index permanent",
        """
        CREATE TABLE p (id integer PRIMARY KEY);
        CREATE TABLE c (p integer, n integer, KEY p (p), CONSTRAINT c_ibfk_1 FOREIGN KEY (p) REFERENCES p (id));
        INSERT INTO c VALUES (NULL, 1);
        """,
        "CREATE INDEX both_columns ON c (p, n);",
        engines=MYSQL,
        fresh="""
        CREATE TABLE p (id integer PRIMARY KEY);
        CREATE TABLE c (p integer, n integer, FOREIGN KEY (p) REFERENCES p (id));
        CREATE INDEX both_columns ON c (p, n);
        """,
    ),
    Case(
        "views, triggers and routines come through a clone",
        USERS
        + """
    CREATE FUNCTION twice(x integer) RETURNS integer DETERMINISTIC RETURN x * 2;
    CREATE VIEW z_inner AS SELECT id, twice(age) AS doubled FROM users;
    CREATE VIEW a_outer AS SELECT doubled FROM z_inner;
    CREATE TRIGGER grown BEFORE INSERT ON users FOR EACH ROW SET NEW.age = NEW.age + 1;
    """,
        ADD_NOTE,
        engines=MYSQL,
        fresh=REPLAY,
    ),
    Case(
        "an owner is backfilled from the parent",
        OWNED,
        """
        ALTER TABLE line ADD COLUMN org varchar(9) NOT NULL DEFAULT '';
        UPDATE line SET org = (SELECT org FROM orders WHERE orders.id = order_id);
        """,
        suite=TENANT + 'parents = { "line.order_id" = "orders" }',
    ),
    Case(
        "a row differed from its parent before",
        OWNED + "    ALTER TABLE line ADD COLUMN org varchar(9) NOT NULL DEFAULT 'a';",
        "ALTER TABLE line ADD COLUMN note text;",
        suite=TENANT + 'parents = { "line.order_id" = "orders" }',
    ),
    Case(
        "a foreign key dangled before",
        "CREATE TABLE p (id integer PRIMARY KEY);\nCREATE TABLE c (p integer REFERENCES p);\nINSERT INTO c VALUES (7);",
        "ALTER TABLE c ADD COLUMN n integer;",
        engines=SQLITE,
    ),
    Case(
        "the key is widened",
        USERS,
        rebuild(
            "users",
            "org varchar(9) NOT NULL, id integer NOT NULL, email varchar(50), age integer, PRIMARY KEY (org, id)",
            "'a', users.*",
        ),
        suite=TENANT,
    ),
    Case(
        "the key is widened, and each row copied to a second tenant",
        USERS,
        rebuild(
            "users",
            "org varchar(9), id integer NOT NULL, email varchar(50), age integer, PRIMARY KEY (org, id)",
            "'b', users.*",
        )
        + "    INSERT INTO users SELECT 'a', id, 'other', 1 FROM users;\n    UPDATE users SET age = 5 WHERE age IS NULL;",
        says="3 rows added",
    ),
    Case(
        "a keyless table is backfilled and gains a key",
        "CREATE TABLE t (a integer, b varchar(9));\nINSERT INTO t VALUES (1, NULL), (1, NULL), (1, 'x'), (NULL, NULL);",
        "CREATE TABLE copy (id SERIAL, a integer, b varchar(9));\nINSERT INTO copy (a, b) SELECT a, COALESCE(b, 'x') FROM t;\n"
        "DROP TABLE t;\nALTER TABLE copy RENAME TO t;",
        says="filled in 3 rows",
    ),
    Case(
        "a keyless table is rewritten as declared",
        "CREATE TABLE t (a integer, b varchar(9));\nINSERT INTO t VALUES (1, 'x'), (1, 'y'), (2, 'z');",
        "UPDATE t SET b = upper(b) WHERE a = 1;",
        suite='[[rewrite]]\ntable = "t"\ncolumns = "b"\nwhere = "a = 1"',
    ),
    Case(
        "a primary key holds NULLs",
        "CREATE TABLE t (k text PRIMARY KEY, v);\nINSERT INTO t VALUES (NULL, 1), (NULL, 2), ('a', x'00ff');",
        "ALTER TABLE t ADD COLUMN n;",
        engines=SQLITE,
    ),
    Case(
        "the key is rewritten as declared",
        USERS,
        "UPDATE users SET id = id + 100;",
        suite='[[rewrite]]\ntable = "users"\ncolumns = "id"',
    ),
    Case(
        "a table and a column are renamed",
        USERS + "    CREATE INDEX by_age ON users (age);\n    CREATE UNIQUE INDEX doubled ON users ((id * 2));",
        "ALTER TABLE users RENAME COLUMN age TO years;\nALTER TABLE users RENAME TO people;",
        suite='[[rename]]\ntable = "users"\nto = "people"\n[[rename]]\ntable = "users"\ncolumn = "age"\nto = "years"',
    ),
    Case(
        "a column moves to a table of its own",
        USERS,
        "CREATE TABLE contact AS SELECT id, email AS address FROM users;\nALTER TABLE users DROP COLUMN email;",
        suite="""
        [[drop]]
        table = "users"
        columns = "email"
        [[move]]
        name = "addresses"
        old = "SELECT id, email FROM users ORDER BY id DESC"
        new = "SELECT id, address FROM contact;"
        [[assert]]
        name = "three contacts"
        sql = "SELECT COUNT(*) FROM contact"
        equals = 3
        [[assert]]
        name = "the first two"
        sql = "SELECT id, address FROM contact WHERE id < 3 ORDER BY id"
        equals = [[1, "ann@example.com"], [2, "bob@example.com"]]
        """,
    ),
    Case("a table is dropped as declared", FAMILY, "DROP TABLE child;", suite='[[drop]]\ntable = "child"'),
    Case(
        "a finding is accepted",
        USERS,
        "ALTER TABLE users DROP COLUMN age;",
        suite='[[accept]]\ncode = "rows.column-dropped"\ntable = "users"\nsays = "age"\nreason = "Unused."',
    ),
    Case(
        "a ledger is rewritten on every run",
        USERS + "    CREATE TABLE alembic_version (v varchar(9));\n    INSERT INTO alembic_version VALUES ('a');"
        "\n    CREATE TABLE runs (n integer);\n    INSERT INTO runs VALUES (1);",
        "UPDATE alembic_version SET v = 'b';\nUPDATE runs SET n = n + 1;\nUPDATE users SET age = 0 WHERE age IS NULL;",
        suite='[[ledger]]\ntable = "runs"',
        ledger=False,
    ),
    Case(
        "an expected refusal leaves the store whole",
        USERS,
        "SELECT * FROM unowned_rows;",
        suite=TENANT + '[[refusal]]\nexit = 1\nsays = "unowned_rows"\nunchanged = true',
        ledger=False,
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
        suite=TENANT,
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
    Case(
        "the character set is widened",
        "CREATE TABLE t (id varchar(9) PRIMARY KEY, s text);\nINSERT INTO t VALUES ('é', 'Zürich');",
        "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4;",
        engines=MYSQL,
        suite='[postures.legacy]\ncharacter_set = "latin1"',
        proof=("SELECT @@character_set_database, s FROM t", [("latin1", "Zürich")]),
    ),
    Case(
        "the database is not in UTF-8",
        "SET client_encoding = 'UTF8';\nCREATE TABLE t (s text);\nINSERT INTO t VALUES ('Zürich');",
        "ALTER TABLE t ADD COLUMN n integer;",
        engines=POSTGRES,
        suite='[postures.legacy]\ncharacter_set = { postgres = "LATIN1" }',
        proof=("SELECT current_setting('server_encoding'), s FROM t", [("LATIN1", "Zürich")]),
    ),
    Case(
        "timestamptz is given its zone",
        "CREATE TABLE t (id integer PRIMARY KEY, at timestamp);\nINSERT INTO t VALUES (1, '2024-06-01 12:00');",
        "ALTER TABLE t ALTER at TYPE timestamptz USING at AT TIME ZONE 'UTC';",
        engines=POSTGRES,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
    ),
    Case(
        "the key changes type",
        "CREATE TABLE t (id varchar(9) PRIMARY KEY, v integer);\nINSERT INTO t VALUES ('10', 1), ('9', 2);",
        rebuild("t", "id bigint PRIMARY KEY, v integer", "CAST(id AS decimal), v"),
    ),
    Case("a unique meets no duplicates", USERS, "CREATE UNIQUE INDEX by_email ON users (email);", fresh=REPLAY),
    Case(
        "NOT NULL follows a backfill",
        USERS,
        rebuild(
            "users", "id integer PRIMARY KEY, email varchar(50), age integer NOT NULL", "id, email, COALESCE(age, 0)"
        ),
        fresh=REPLAY,
    ),
    Case(
        "a partial index is rebuilt with its predicate",
        USERS + "    CREATE UNIQUE INDEX adults ON users (email) WHERE age > 17;",
        f"DROP INDEX adults;\nCREATE UNIQUE INDEX adults ON users (EMAIL) WHERE (AGE>17);\n{ADD_NOTE}",
        engines=SQLITE + POSTGRES,
        fresh=REPLAY,
    ),
    Case(
        "a COALESCE unique becomes plain once its column is NOT NULL",
        "CREATE TABLE t (org varchar(9), n integer);\nCREATE UNIQUE INDEX u ON t ((COALESCE(org, '')), n);\nINSERT INTO t VALUES ('a', 1);",
        rebuild("t", "org varchar(9) NOT NULL, n integer") + "    CREATE UNIQUE INDEX u ON t (org, n);",
        suite=TENANT,
    ),
    Case(
        "a concurrent index is built",
        USERS,
        "CREATE UNIQUE INDEX CONCURRENTLY by_email ON users (email);",
        engines=POSTGRES,
        fresh=REPLAY,
    ),
    Case(
        "forced row security is lifted for the backfill",
        "CREATE TABLE t (org text);\nINSERT INTO t VALUES (NULL);\nALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;",
        "ALTER TABLE t NO FORCE ROW LEVEL SECURITY;\nUPDATE t SET org = 'a';\nALTER TABLE t ALTER org SET NOT NULL, FORCE ROW LEVEL SECURITY;",
        engines=POSTGRES,
        suite=TENANT,
    ),
    Case(
        "AUTO_INCREMENT keeps id 0",
        "CREATE TABLE t (id integer PRIMARY KEY);\nINSERT INTO t VALUES (0), (5);",
        "ALTER TABLE t MODIFY id integer AUTO_INCREMENT;",
        engines=MYSQL,
        suite='[postures.careful]\nsql_mode = "NO_AUTO_VALUE_ON_ZERO"',
    ),
    Case(
        "libSQL sets NOT NULL after a backfill, and restates the default",
        "CREATE TABLE t (org text DEFAULT 'a');\nINSERT INTO t VALUES (NULL);",
        "UPDATE t SET org = 'a';\nALTER TABLE t ALTER COLUMN org TO org text NOT NULL DEFAULT 'a';",
        engines=("libsql",),
        fresh="CREATE TABLE t (org text NOT NULL DEFAULT 'a');",
        suite=TENANT,
    ),
    Case(
        "an index is added beside a view",
        USERS + "    CREATE VIEW v AS SELECT id FROM users;",
        "CREATE INDEX i ON users (age);",
        fresh=REPLAY,
    ),
    Case("a second run finds nothing to do", USERS, "UPDATE users SET age = 0 WHERE age IS NULL;", ledger=False),
    retyped("integer to text", "integer", [1, -20], "text", SQLITE),
    retyped("real to text", "real", [0.5, 2.0], "text", SQLITE),
    retyped("text to bytea", "text", ["'é'"], "bytea", POSTGRES),
    retyped("varchar grows", "varchar(2)", ["'ab'"], "varchar(200)", POSTGRES),
    retyped("decimal gains places", "decimal(5, 1)", [1.5], "decimal(9, 4)", MYSQL),
    retyped("integer to real", "integer", [1, 2**40], "real", SQLITE),
    retyped("text to integer", "text", ["'12'", "'-3'"], "integer", SQLITE),
    retyped("integer to bigint", "integer", [1, -20], "bigint", POSTGRES),
    retyped("integer to numeric", "integer", [1, -20], "numeric(9, 2)", POSTGRES),
    retyped("real to double", "real", [0.1, "'NaN'", "'Infinity'"], "double precision", POSTGRES),
    retyped("double to numeric", "double precision", [0.1, 1e20], "numeric", POSTGRES),
    retyped("integer to boolean", "integer", [0, 1], "boolean", POSTGRES),
    retyped("char to text", "char(5)", ["'ab'", r"E'a\tb\\'"], "text", POSTGRES),
    retyped("text to uuid", "text", ["'A0EEBC999C0B4EF8BB6D6BB9BD380A11'"], "uuid", POSTGRES),
    retyped("text to jsonb", "text", ["""'{"b": 1.0,  "a": [null]}'"""], "jsonb", POSTGRES),
    retyped("json to jsonb", "json", ["""'{"b":1,"a":"é"}'"""], "jsonb", POSTGRES),
    retyped("text to timestamptz", "text", ["'2024-06-01T14:00:00+02:00'"], "timestamptz", POSTGRES),
    retyped("date to timestamp", "date", ["'2024-06-01'"], "timestamp", POSTGRES),
    retyped("int to bigint", "int", [1, -20], "bigint", MYSQL),
    retyped("float to double", "float", [0.1, 1234567.9], "double", MYSQL),
    retyped("varchar to text", "varchar(9)", ["'a '", "'é'"], "text", MYSQL),
    retyped("text to blob", "text", ["'é'"], "blob", MYSQL),
    retyped("text to json", "text", ["'[1,  2]'"], "json", MYSQL),
    retyped("datetime gains fractions", "datetime", ["'2024-06-01 12:00'"], "datetime(6)", MYSQL),
    retyped("varchar to enum", "varchar(9)", ["'a'"], "enum('b', 'a')", MYSQL),
    retyped("bit to tinyint", "bit(1)", [0, 1], "tinyint", MYSQL),
]


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    assert {result.verdict for result in judge(lab, case, engine)} == {"pass"}


def test_a_fresh_install_without_the_ledger_is_only_a_warning(lab):
    lab.suite("sqlite", USERS + "    CREATE TABLE alembic_version (v text);", ADD_NOTE, NEW_USERS)
    (run,) = lab.cells()
    assert (run.result.verdict, codes(run.result)) == ("pass", {"drift.table-extra alembic_version"})

"""Ways in which real upgrades went wrong, each with exactly the findings that it must give."""

from support.cases import REPLAY, TENANT, Case, each, judge

SQLITE, POSTGRES, MYSQL = ("sqlite", "libsql"), ("postgres",), ("mysql",)

USERS = """
    CREATE TABLE users (id integer PRIMARY KEY, email varchar(50), age integer);
    INSERT INTO users VALUES (1, 'ann@example.com', 30), (2, 'bob@example.com', NULL), (3, 'cy@example.com', 7);
"""
FAMILY = """
    CREATE TABLE parent (id integer PRIMARY KEY, name varchar(20));
    CREATE TABLE child (id integer PRIMARY KEY, parent_id integer, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
    INSERT INTO parent VALUES (1, 'a'), (2, 'b');
    INSERT INTO child VALUES (10, 1), (20, 2);
"""
OWNED = """
    CREATE TABLE orders (id integer PRIMARY KEY, org varchar(9) NOT NULL);
    CREATE TABLE line (id integer PRIMARY KEY, order_id integer);
    INSERT INTO orders VALUES (1, 'a'), (2, 'b');
    INSERT INTO line VALUES (10, 1), (20, 2);
"""


def rebuild(table, columns, copied="*"):
    return f"""
    CREATE TABLE copy ({columns});
    INSERT INTO copy SELECT {copied} FROM {table};
    DROP TABLE {table};
    ALTER TABLE copy RENAME TO {table};
"""


REBUILD_USERS = rebuild("users", "id integer PRIMARY KEY, email varchar(50), age integer, note text", "*, NULL")
TRIGGER = "    CREATE TRIGGER lower_email AFTER INSERT ON users BEGIN UPDATE users SET email = lower(email); END;\n"
NEW_USERS = "CREATE TABLE users (id integer PRIMARY KEY, email varchar(50), age integer, note text);\n"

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
        "a rebuild loses a trigger",
        USERS + TRIGGER,
        REBUILD_USERS,
        {"drift.trigger-missing users", "schema.trigger-lost users"},
        SQLITE,
        NEW_USERS + TRIGGER,
        proof=("SELECT name FROM sqlite_master WHERE type = 'trigger'", []),
    ),
    Case("so does the replay", USERS + TRIGGER, REBUILD_USERS, {"schema.trigger-lost users"}, SQLITE, REPLAY),
    Case(
        "a partial index loses its predicate",
        USERS + "    CREATE UNIQUE INDEX adults ON users (email) WHERE age > 17;",
        "DROP INDEX adults;\nCREATE UNIQUE INDEX adults ON users (email);",
        {"drift.index-changed users", "schema.predicate-lost users"},
        SQLITE + POSTGRES,
        USERS + "    CREATE UNIQUE INDEX adults ON users (email) WHERE age > 17;",
    ),
    Case(
        "an expression index becomes plain",
        USERS + "    CREATE UNIQUE INDEX by_email ON users (lower(email));",
        "DROP INDEX by_email;\nCREATE UNIQUE INDEX by_email ON users (email);",
        {"drift.index-changed users", "schema.index-lost users"},
        SQLITE + POSTGRES,
        USERS + "    CREATE UNIQUE INDEX by_email ON users (lower(email));",
    ),
    Case(
        "a functional index becomes plain",
        USERS + "    CREATE UNIQUE INDEX by_email ON users ((lower(email)));",
        "ALTER TABLE users DROP INDEX by_email, ADD UNIQUE by_email (email);",
        {"schema.index-lost users"},
        MYSQL,
        REPLAY,
    ),
    Case(
        "a rebuild loses an expression index",
        USERS + "    CREATE INDEX by_email ON users (lower(email));",
        REBUILD_USERS,
        {"schema.index-lost users"},
        SQLITE,
        REPLAY,
    ),
    Case(
        "a rebuild loses a check, a default, a key and NOT NULL",
        """
        CREATE TABLE p (id integer PRIMARY KEY);
        CREATE TABLE t (a integer NOT NULL CHECK (a > 0), b integer DEFAULT 3, c integer, FOREIGN KEY (c) REFERENCES p (id));
        CREATE VIEW v AS SELECT id FROM p;
        INSERT INTO t VALUES (1, 2, NULL);
        """,
        "    DROP VIEW v;" + rebuild("t", "a integer, b integer, c integer"),
        {f"schema.{lost}-lost t" for lost in ("check", "default", "foreign-key", "not-null")} | {"schema.view-lost v"},
    ),
    Case(
        "a rebuild lowers the AUTOINCREMENT mark",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x'), ('y'), ('z');\nDELETE FROM t WHERE id = 3;",
        rebuild("t", "id SERIAL, a text NOT NULL"),
        {"sequence.lowered t"},
        SQLITE + MYSQL,
        proof=("INSERT INTO t (a) VALUES ('new');\nSELECT MAX(id) FROM t", [(3,)]),
    ),
    Case(
        "a rebuild leaves the sequence behind the rows",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x'), ('y');",
        rebuild("t", "id SERIAL, a text NOT NULL"),
        {"sequence.behind t"},
        POSTGRES,
        proof=("SELECT nextval(pg_get_serial_sequence('t', 'id'))", [(1,)]),
    ),
    Case(
        "a sequence of its own restarts",
        USERS + "    CREATE SEQUENCE invoice_number;\n    SELECT setval('invoice_number', 40);",
        "ALTER SEQUENCE invoice_number RESTART;\nALTER TABLE users ADD COLUMN note text;",
        {"sequence.lowered invoice_number"},
        POSTGRES,
    ),
    Case(
        "NOT NULL is declared over existing NULLs",
        "CREATE TABLE t (id integer PRIMARY KEY, org text);\nINSERT INTO t VALUES (1, NULL), (2, 'a');",
        "PRAGMA writable_schema = ON;\nUPDATE sqlite_master SET sql = replace(sql, 'org text', 'org text NOT NULL');",
        {"integrity.null t", "tenant.null-rows t"},
        SQLITE,
        suite=TENANT,
        proof=("SELECT COUNT(*), (SELECT typeof(org) FROM t WHERE id = 1) FROM t WHERE org IS NULL", [(0, "null")]),
    ),
    Case(
        "libSQL sets NOT NULL over existing NULLs",
        "CREATE TABLE t (id integer PRIMARY KEY, org text);\nINSERT INTO t VALUES (1, NULL), (2, 'a');",
        "ALTER TABLE t ALTER COLUMN org TO org text NOT NULL;",
        {"integrity.null t", "tenant.null-rows t"},
        ("libsql",),
        suite=TENANT,
        proof=("SELECT COUNT(*), (SELECT typeof(org) FROM t WHERE id = 1) FROM t WHERE org IS NULL", [(0, "null")]),
    ),
    Case(
        "libSQL drops a default that is not restated",
        "CREATE TABLE t (id integer PRIMARY KEY, n integer DEFAULT 3);\nINSERT INTO t VALUES (1, 1);",
        "ALTER TABLE t ALTER COLUMN n TO n integer NOT NULL;",
        {"schema.default-lost t"},
        ("libsql",),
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
        "a check is declared over rows that break it",
        USERS,
        "PRAGMA ignore_check_constraints = ON;"
        + rebuild("users", "id integer PRIMARY KEY, email text, age integer CHECK (age > 17)"),
        {"integrity.damaged users"},
        SQLITE,
    ),
    Case(
        "NULL silently becomes the empty text",
        "CREATE TABLE t (id integer PRIMARY KEY, org varchar(9));\nINSERT INTO t VALUES (1, NULL), (2, 'a');",
        "ALTER TABLE t MODIFY org varchar(9) NOT NULL;",
        {"tenant.blank-owner t"},
        MYSQL,
        suite=TENANT + '[postures.lax]\nsql_mode = ""',
        proof=("SELECT org FROM t WHERE id = 1", [("",)]),
    ),
    Case(
        "a new NOT NULL owner is zero",
        USERS,
        "ALTER TABLE users ADD COLUMN org integer NOT NULL DEFAULT 0;",
        {"tenant.blank-owner users"},
        suite=TENANT,
    ),
    Case(
        "AUTO_INCREMENT renumbers id 0",
        "CREATE TABLE t (id integer PRIMARY KEY, a text);\nINSERT INTO t VALUES (0, 'zero'), (5, 'five');",
        "ALTER TABLE t MODIFY id integer AUTO_INCREMENT;",
        {"rows.lost t"},
        MYSQL,
        proof=("SELECT COUNT(*), MIN(id) FROM t", [(2, 1)]),
    ),
    Case(
        "a new collation makes two unique values equal",
        "CREATE TABLE t (name varchar(9) COLLATE utf8mb4_bin UNIQUE);\nINSERT INTO t VALUES ('Ann'), ('ann');",
        "ALTER TABLE t MODIFY name varchar(9) COLLATE utf8mb4_0900_ai_ci;",
        {"upgrade.failed"},
        MYSQL,
        REPLAY,
        says="Duplicate entry",
    ),
    Case(
        "a utf8mb4 table cannot reference a utf8mb3 key",
        "CREATE TABLE p (id varchar(9) PRIMARY KEY) CHARSET utf8mb3;\nINSERT INTO p VALUES ('a');",
        "CREATE TABLE c (p varchar(9), FOREIGN KEY (p) REFERENCES p (id));",
        {"upgrade.failed"},
        MYSQL,
        "CREATE TABLE p (id varchar(9) PRIMARY KEY);\nCREATE TABLE c (p varchar(9), FOREIGN KEY (p) REFERENCES p (id));",
        says="3780",
    ),
    Case(
        "a narrowing cast truncates silently",
        USERS,
        "ALTER TABLE users ALTER email TYPE varchar(14) USING email::varchar(14);",
        {"rows.changed users"},
        POSTGRES,
        REPLAY,
        says="column email changed in 2 rows: id=1 was 'ann@example.com', is 'ann@example.co'",
    ),
    Case(
        "a narrower column truncates outside strict mode",
        USERS,
        "ALTER TABLE users MODIFY email varchar(14);",
        {"rows.changed users"},
        MYSQL,
        suite='[postures.lax]\nsql_mode = ""',
    ),
    Case(
        "a double becomes a float",
        "CREATE TABLE t (id integer PRIMARY KEY, x double precision);\nINSERT INTO t VALUES (1, 0.123456789), (2, 0.5);",
        "TRY ALTER TABLE t ALTER x TYPE real;\nTRY ALTER TABLE t MODIFY x float;",
        {"rows.changed t"},
        POSTGRES + MYSQL,
        says="changed in 1 row",
    ),
    Case(
        "text with leading zeros becomes a number",
        "CREATE TABLE t (id integer PRIMARY KEY, zip varchar(5));\nINSERT INTO t VALUES (1, '01234'), (2, '98765');",
        rebuild("t", "id integer PRIMARY KEY, zip integer", "id, CAST(zip AS decimal)"),
        {"rows.changed t"},
        says="changed in 1 row: id=1 was '01234', is 1234",
    ),
    Case(
        "an interrupted concurrent index stays invalid",
        USERS,
        """
        TRY CREATE UNIQUE INDEX CONCURRENTLY by_domain ON users (split_part(email, '@', 2));
        CREATE UNIQUE INDEX IF NOT EXISTS by_domain ON users (split_part(email, '@', 2));
        """,
        {"integrity.invalid-index users"},
        POSTGRES,
        proof=("SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_domain'::regclass", [(False,)]),
    ),
    Case(
        "timestamptz shifts values outside UTC",
        "CREATE TABLE t (id integer PRIMARY KEY, at timestamp);\nINSERT INTO t VALUES (1, '2024-06-01 12:00');",
        "ALTER TABLE t ALTER at TYPE timestamptz;",
        {"rows.changed t"},
        POSTGRES,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
        proof=("SELECT extract(hour FROM at AT TIME ZONE 'UTC')::int FROM t", [(3,)]),
    ),
    Case(
        "a TIMESTAMP shifts values outside UTC",
        "CREATE TABLE t (id integer PRIMARY KEY, at datetime);\nINSERT INTO t VALUES (1, '2024-06-01 12:00');",
        "ALTER TABLE t MODIFY at timestamp;",
        {"rows.changed t"},
        MYSQL,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
    ),
    Case(
        "forced row security hides rows from the backfill",
        """
        CREATE TABLE t (id integer PRIMARY KEY, org text);
        INSERT INTO t VALUES (1, NULL);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY own ON t USING (org = current_setting('app.org', true));
        """,
        "UPDATE t SET org = 'a' WHERE org IS NULL;",
        {"tenant.null-rows t", "tenant.nullable t", "coverage.none"},
        POSTGRES,
        suite=TENANT,
        proof=("SELECT org FROM t", [(None,)]),
    ),
    Case(
        "and then NOT NULL fails, for the owner's role alone",
        """
        CREATE TABLE t (id integer PRIMARY KEY, org text);
        INSERT INTO t VALUES (1, NULL);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        """,
        "UPDATE t SET org = 'a';\nALTER TABLE t ALTER org SET NOT NULL;",
        {"upgrade.failed"},
        POSTGRES,
        suite=TENANT + "[postures.owner]\n[postures.super]\nsuperuser = true",
        proof=("SELECT org FROM t", [("a",)]),
    ),
    Case(
        "row security is switched off",
        USERS + "    ALTER TABLE users ENABLE ROW LEVEL SECURITY;\n    CREATE POLICY adults ON users USING (age > 17);",
        "DROP POLICY adults ON users;\nALTER TABLE users DISABLE ROW LEVEL SECURITY;",
        {"schema.policy-lost users"},
        POSTGRES,
    ),
    Case(
        "NOT NULL is added with no backfill",
        USERS,
        rebuild("users", "id integer PRIMARY KEY, email varchar(50), age integer NOT NULL"),
        {"upgrade.failed"},
        fresh=REPLAY,
    ),
    Case(
        "the upgrade fails in one posture only",
        USERS,
        "IF POSTURE walled SELECT * FROM missing;\nALTER TABLE users ADD COLUMN note text;",
        {"upgrade.failed"},
        suite='[postures.walled]\nenv = { POSTURE = "walled" }\n[postures.open]',
        proof=("SELECT note FROM users WHERE id = 1", [(None,)]),
    ),
    Case(
        "a NULL tenant voids a composite unique",
        USERS,
        "ALTER TABLE users ADD COLUMN org varchar(9);\nCREATE UNIQUE INDEX scoped ON users (org, email);",
        {"tenant.null-rows users", "tenant.nullable users"},
        suite=TENANT,
        proof=("INSERT INTO users (id, email) VALUES (4, 'ann@example.com');\nSELECT COUNT(*) FROM users", [(4,)]),
    ),
    Case(
        "the backfill ignores a declared parent",
        OWNED,
        "ALTER TABLE line ADD COLUMN org varchar(9) NOT NULL DEFAULT 'a';",
        {"tenant.parent-differs line"},
        suite=TENANT + 'parents = { "line.order_id" = "orders" }',
        says="1 row with another owner than the orders of order_id: id=20 has 'a'",
    ),
    Case(
        "the backfill ignores a foreign key",
        OWNED.replace("order_id integer", "order_id integer, FOREIGN KEY (order_id) REFERENCES orders (id)"),
        "ALTER TABLE line ADD COLUMN org varchar(9) NOT NULL DEFAULT 'A';",
        {"tenant.parent-differs line"},
        suite=TENANT,
        says="2 rows with another owner",
    ),
    Case("an owner changes", OWNED, "UPDATE orders SET org = 'a';", {"tenant.owner-changed orders"}, suite=TENANT),
    Case(
        "the tenant column never comes",
        USERS,
        "ALTER TABLE users ADD COLUMN ogr text;",
        {"tenant.absent"},
        suite=TENANT,
    ),
    Case(
        "a new unique meets old duplicates",
        USERS + "    INSERT INTO users VALUES (4, 'ann@example.com', 1);",
        "CREATE UNIQUE INDEX by_email ON users (email);",
        {"upgrade.failed"},
        fresh=REPLAY,
    ),
    Case(
        "the version is stamped and nothing ran",
        USERS,
        NEW_USERS.replace("TABLE", "TABLE IF NOT EXISTS"),
        {"drift.column-missing users"},
        fresh=NEW_USERS,
    ),
    Case(
        "a column is nullable only when upgraded",
        USERS,
        "ALTER TABLE users ADD COLUMN note text;\nUPDATE users SET note = '';",
        {"drift.column-nullability users"},
        fresh=NEW_USERS.replace("note text", "note text NOT NULL"),
    ),
    Case("the version is stamped, and there is no fresh install", USERS, "SELECT 1;", {"coverage.none"}),
    Case(
        "a rebuild forgets that the key numbers itself",
        "CREATE TABLE t (id SERIAL, a text);\nINSERT INTO t (a) VALUES ('x');",
        rebuild("t", "id int NOT NULL PRIMARY KEY, a text"),
        {"schema.default-lost t"},
    ),
    Case(
        "secrets stay out of findings",
        "CREATE TABLE t (id integer PRIMARY KEY, password text, link text);\nINSERT INTO t VALUES (1, 'hunter2', 'db://a:hunter2@b');",
        "UPDATE t SET password = '', link = '';",
        {"rows.changed t", "rows.move-differs"},
        SQLITE,
        suite='[[move]]\nname = "hashes"\nold = "SELECT password FROM t"\nnew = "SELECT password FROM t"',
        says="was 'db://a:***@b'",
    ),
    Case("a row is lost and another added", USERS, "UPDATE users SET id = 9 WHERE id = 2;", {"rows.lost users"}),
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
        {"rows.lost t"},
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
    Case(
        "a delete takes more than it declares",
        USERS,
        "DELETE FROM users WHERE id > 1;",
        {"rows.lost users"},
        suite='[[delete]]\ntable = "users"\nwhere = "age < 18"',
        says="1 row lost: id=2",
    ),
    Case(
        "a declared delete does not happen",
        USERS,
        "ALTER TABLE users ADD COLUMN note text;",
        {"rows.not-deleted users"},
        suite='[[delete]]\ntable = "users"\nwhere = "age < 18"',
    ),
    Case(
        "a rewrite reaches other rows than it declares",
        USERS,
        "UPDATE users SET email = 'hidden';",
        {"rows.changed users"},
        suite='[[rewrite]]\ntable = "users"\ncolumns = "email"\nwhere = "age < 18"',
        says="changed in 2 rows",
    ),
    Case(
        "a rename loses values",
        USERS,
        "ALTER TABLE users ADD COLUMN years integer;\nALTER TABLE users DROP COLUMN age;",
        {"rows.changed users"},
        suite='[[rename]]\ntable = "users"\ncolumn = "age"\nto = "years"',
    ),
    Case(
        "a move cuts its values short",
        USERS,
        "CREATE TABLE contact AS SELECT id, substr(email, 1, 14) AS address FROM users;\nALTER TABLE users DROP COLUMN email;",
        {"rows.move-differs"},
        suite="""
        [[drop]]
        table = "users"
        columns = "email"
        [[move]]
        name = "addresses"
        old = "SELECT id, email FROM users"
        new = "SELECT id, address FROM contact"
        """,
        says="addresses: 2 rows of the old query not in the new one",
    ),
    Case(
        "a move's queries each name a table that only the other store has",
        USERS + "    CREATE TABLE kept (id integer PRIMARY KEY, n integer);\n    INSERT INTO kept VALUES (1, NULL);",
        "CREATE TABLE contact AS SELECT id FROM users;\nDROP TABLE users;\nUPDATE kept SET n = 1;",
        {"rows.query-failed users", "rows.query-failed contact"},
        SQLITE,
        suite="""
        [[drop]]
        table = "users"
        [[move]]
        name = "both old"
        table = "users"
        old = "SELECT id FROM users"
        new = "SELECT id FROM users"
        [[move]]
        name = "both new"
        table = "contact"
        old = "SELECT id FROM contact"
        new = "SELECT id FROM contact"
        """,
    ),
    Case(
        "an assertion fails, and a query cannot run",
        USERS,
        "ALTER TABLE users ADD COLUMN note text;",
        {"rows.assertion-failed", "rows.query-failed users"},
        suite="""
        [[assert]]
        name = "every user has a note"
        sql = "SELECT id FROM users WHERE note IS NULL"
        [[assert]]
        name = "a typing error"
        table = "users"
        sql = "SELECT COUNT(nope) FROM users"
        equals = 3
        """,
    ),
    Case(
        "foreign keys are left dangling",
        FAMILY,
        "DELETE FROM parent WHERE id = 1;",
        {"integrity.foreign-key child"},
        suite='[postures.loose]\nforeign_keys = false\n[[delete]]\ntable = "parent"\nwhere = "id = 1"',
        proof=("SELECT COUNT(*) FROM child", [(2,)]),
    ),
    Case(
        "a view is left over a dropped table",
        USERS + "    CREATE TABLE spare (a integer);\n    CREATE VIEW v AS SELECT a FROM spare;",
        "DROP TABLE spare;",
        {"integrity.broken-view v", "coverage.none"},
        SQLITE + MYSQL,
    ),
    Case("a second run fails", USERS, "ALTER TABLE users ADD COLUMN note text;", {"rerun.failed"}, ledger=False),
    Case(
        "a second run changes the rows again",
        USERS,
        "UPDATE users SET age = age * 12;",
        {"rerun.rows-changed users"},
        suite='[[rewrite]]\ntable = "users"\ncolumns = "age"',
        ledger=False,
    ),
    Case(
        "a second run seeds again",
        USERS,
        "CREATE TABLE IF NOT EXISTS role (name text);\nINSERT INTO role VALUES ('admin');",
        {"rerun.rows-changed role"},
        ledger=False,
    ),
    Case(
        "a second run adds the index again",
        USERS,
        "TRY CREATE INDEX ON users (age);\nTRY ALTER TABLE users ADD INDEX (age);",
        {"rerun.schema-changed users"},
        POSTGRES + MYSQL,
        ledger=False,
    ),
    Case(
        "a refusal comes after the damage",
        USERS,
        "DELETE FROM users WHERE id = 1;\nSELECT * FROM unowned_rows;",
        {"rows.lost users", "upgrade.refusal-changed users"},
        suite='[[refusal]]\nexit = 1\nsays = "unowned_rows"\nunchanged = "rows"',
    ),
    Case(
        "a refusal is for another reason",
        USERS,
        "SELECT * FROM missing;",
        {"upgrade.failed"},
        SQLITE,
        suite='[[refusal]]\nexit = 1\nsays = "unowned_rows"',
    ),
    Case(
        "an expected refusal does not come",
        USERS,
        "ALTER TABLE users ADD COLUMN note text;",
        {"upgrade.failed"},
        SQLITE,
        suite='[[refusal]]\nexit = 1\nsays = "unowned_rows"',
        says="the upgrade succeeded; expected it to refuse",
    ),
    Case("the fresh install fails", USERS, "SELECT 1;", {"upgrade.fresh-failed"}, SQLITE, "SELECT * FROM missing;"),
    Case(
        "an object is met and not compared",
        USERS,
        "CREATE STATISTICS related ON email, age FROM users;",
        {"schema.not-compared public.related"},
        POSTGRES,
    ),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    results = judge(lab, case, engine)
    has_error = any(found.severity == "error" for result in results for found in result.findings)
    assert ("fail" in {result.verdict for result in results}) == has_error

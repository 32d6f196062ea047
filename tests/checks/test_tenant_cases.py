"""The owners of rows: each case with exactly the findings that it must give."""

from support.cases import TENANT, Case, each, judge_correct, judge_fault
from support.stores import (
    MYSQL,
    OWNED,
    POSTGRES,
    SQLITE,
    USERS,
    rebuild,
)

PARENTS = TENANT + 'parents = { "line.order_id" = "orders" }\n'
ASTRAY = OWNED + "    ALTER TABLE line ADD COLUMN org varchar(9) NOT NULL DEFAULT 'a';"

FAULTS = [
    Case("a declared parent is dropped", ASTRAY, "DROP TABLE orders;", {"rows.table-dropped orders"}, suite=PARENTS),
    Case(
        "the owner is in the parent's key, in another case",
        OWNED.replace(
            "id integer PRIMARY KEY, org varchar(9) NOT NULL",
            "id integer, Org varchar(9) NOT NULL, PRIMARY KEY (Org, id)",
        ),
        "ALTER TABLE line ADD COLUMN ORG varchar(9) NOT NULL DEFAULT 'a';",
        {"tenant.parent-differs line"},
        SQLITE + MYSQL,
        suite=PARENTS,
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
        "the key is widened, and each row copied to a second tenant",
        USERS.replace("id integer", "id bigint"),
        rebuild(
            "users",
            "org varchar(9), id bigint NOT NULL, email varchar(50), age integer, PRIMARY KEY (org, id)",
            "'b', users.*",
        )
        + "    INSERT INTO users SELECT 'a', id, 'other', 1 FROM users;\n    UPDATE users SET age = 5 WHERE age IS NULL;",
        {"rows.inserted users", "rows.backfilled users", "schema.key-widened users"},
        says="3 rows added",
    ),
]
CORRECT = [
    Case(
        "a row differed from its parent before the renames",
        ASTRAY,
        "ALTER TABLE orders RENAME TO sale;\nALTER TABLE line RENAME COLUMN order_id TO sale_id;",
        suite=TENANT
        + 'parents = { "line.sale_id" = "sale" }\n[[rename]]\ntable = "orders"\nto = "sale"\n'
        + '[[rename]]\ntable = "line"\ncolumn = "order_id"\nto = "sale_id"',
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
        "forced row security is lifted for the backfill",
        "CREATE TABLE t (org text);\nINSERT INTO t VALUES (NULL);\nALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;",
        "ALTER TABLE t NO FORCE ROW LEVEL SECURITY;\nUPDATE t SET org = 'a';\nALTER TABLE t ALTER org SET NOT NULL, FORCE ROW LEVEL SECURITY;",
        engines=POSTGRES,
        suite=TENANT,
    ),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

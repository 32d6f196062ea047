"""Id counters, keys and indexes that an upgrade breaks: each case with exactly the findings that it must give."""

from support.cases import REPLAY, TENANT, Case, each, judge_correct, judge_fault
from support.stores import (
    FAMILY,
    MYSQL,
    POSTGRES,
    SQLITE,
    USERS,
    rebuild,
)

FAULTS = [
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
        "a check is declared over rows that break it",
        USERS,
        "PRAGMA ignore_check_constraints = ON;"
        + rebuild("users", "id integer PRIMARY KEY, email text, age integer CHECK (age > 17)"),
        {"integrity.damaged users"},
        SQLITE,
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
]
CORRECT = [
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
        "a foreign key dangled before",
        "CREATE TABLE p (id integer PRIMARY KEY);\nCREATE TABLE c (p integer REFERENCES p);\nINSERT INTO c VALUES (7);",
        "ALTER TABLE c ADD COLUMN n integer;",
        engines=SQLITE,
    ),
    Case(
        "a concurrent index is built",
        USERS,
        "CREATE UNIQUE INDEX CONCURRENTLY by_email ON users (email);",
        engines=POSTGRES,
        fresh=REPLAY,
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
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

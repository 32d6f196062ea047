"""A suite's declarations: each case with exactly the findings that it must give."""

from support.cases import Case, each, judge_correct, judge_fault
from support.stores import (
    FAMILY,
    SQLITE,
    USERS,
)

FAULTS = [
    Case(
        "secrets stay out of findings",
        "CREATE TABLE t (id integer PRIMARY KEY, password text, link text);\nINSERT INTO t VALUES (1, 'hunter2', 'db://a:hunter2@b');",
        "UPDATE t SET password = '', link = '';",
        {"rows.changed t", "rows.move-differs"},
        SQLITE,
        suite='[[move]]\nname = "hashes"\nold = "SELECT password FROM t"\nnew = "SELECT password FROM t"\n[[move]]\nname = "all"\nold = "SELECT * FROM t"\nnew = "SELECT * FROM t"',
        says="column link changed in 1 row: id=1 was ***",
    ),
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
        {"rows.query-failed users", "rows.query-failed contact", "rows.move-partial users", "rows.backfilled kept"},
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
]
CORRECT = [
    Case(
        "the last row of a plain rowid table goes, as declared",
        USERS,
        "DELETE FROM users WHERE age < 18;",
        suite='[[delete]]\ntable = "users"\nwhere = "age < 18"',
    ),
    Case(
        "a keyless table is rewritten as declared",
        "CREATE TABLE t (a integer, b varchar(9));\nINSERT INTO t VALUES (1, 'x'), (1, 'y'), (2, 'z');",
        "UPDATE t SET b = upper(b) WHERE a = 1;",
        suite='[[rewrite]]\ntable = "t"\ncolumns = "b"\nwhere = "a = 1"',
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
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

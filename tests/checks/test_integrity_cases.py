"""Id counters, keys and indexes that an upgrade breaks: each case with exactly the findings that it must give."""

import pytest
from support.cases import REPLAY, TENANT, Case, each, judge_correct, judge_fault
from support.lab import codes
from support.stores import (
    FAMILY,
    MYSQL,
    POSTGRES,
    SQLITE,
    USERS,
    rebuild,
)

LOOSE = "[postures.loose]\nforeign_keys = false\n"
UNLINKED = """
    CREATE TABLE team (id integer PRIMARY KEY);
    CREATE TABLE member (id integer PRIMARY KEY, team integer);
    INSERT INTO team VALUES (1), (2);
    INSERT INTO member VALUES (5, 1), (6, 2), (7, 40);
"""
LINK = "FOREIGN KEY (team) REFERENCES team (id)"
ORPHANED = UNLINKED.replace("team integer)", f"team integer, {LINK})")
ORPHANED_BY_ENGINE = {
    SQLITE: ORPHANED,
    MYSQL: "SET foreign_key_checks = 0;" + ORPHANED,
    POSTGRES: UNLINKED + f"    ALTER TABLE member ADD {LINK} NOT VALID;",
}
RENAMES = """
[[rename]]
table = "team"
to = "squad"
[[rename]]
table = "member"
column = "team"
to = "squad_id"
"""
NOTES = "CREATE TABLE t (id integer PRIMARY KEY, x text);\nINSERT INTO t VALUES (1, 'plain'), (2, '[1]'), (3, NULL);"

FAULTS = [
    *(
        Case(
            "one orphan is mended and another made",
            old,
            "INSERT INTO team VALUES (40);\nDELETE FROM team WHERE id = 2;",
            {"integrity.foreign-key member", "rows.inserted team"},
            engines,
            suite=LOOSE + '[[delete]]\ntable = "team"\nwhere = "id = 2"',
            says="team points at no row of team: 1 row",
        )
        for engines, old in ORPHANED_BY_ENGINE.items()
    ),
    Case(
        "a new key is declared over an old orphan",
        UNLINKED,
        rebuild("member", f"id integer PRIMARY KEY, team integer, {LINK}"),
        {"integrity.key-over-orphans member"},
        SQLITE + MYSQL,
        suite=LOOSE,
    ),
    Case(
        "a new key finds an orphan that the upgrade made",
        UNLINKED,
        f"DELETE FROM team WHERE id = 2;\nALTER TABLE member ADD {LINK} NOT VALID;",
        {"integrity.foreign-key member"},
        POSTGRES,
        suite='[[delete]]\ntable = "team"\nwhere = "id = 2"',
        says="1 row, besides 1 of the old store",
    ),
    Case(
        "a column claims JSON and holds none",
        NOTES,
        rebuild("t", "id integer PRIMARY KEY, x json"),
        {"integrity.not-json t", "schema.column-type t"},
        SQLITE,
        proof=("SELECT json_valid(x) FROM t WHERE id = 1", [(0,)]),
        says="column x is declared json, and holds other text in 1 row",
    ),
    Case(
        "a new JSON column is blank",
        USERS,
        "ALTER TABLE users ADD x json DEFAULT '';",
        {"integrity.not-json users"},
        SQLITE,
    ),
    Case(
        "a new time is a word",
        USERS,
        "ALTER TABLE users ADD x datetime DEFAULT 'now';",
        {"integrity.wrong-type users"},
        SQLITE,
    ),
    Case(
        "a new number is blank",
        USERS,
        "ALTER TABLE users ADD x integer DEFAULT '';",
        {"integrity.wrong-type users"},
        SQLITE,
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
        "a row breaks a check that over a hundred old rows broke",
        """
        PRAGMA ignore_check_constraints = ON;
        CREATE TABLE t (id integer PRIMARY KEY, a integer CHECK (a > 0));
        INSERT INTO t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120) SELECT i, 0 FROM n;
        INSERT INTO t VALUES (500, NULL);
        """,
        "PRAGMA ignore_check_constraints = ON;\nUPDATE t SET a = 0;",
        {"integrity.damaged t"},
        SQLITE,
        suite='[[backfill]]\ntable = "t"\ncolumns = "a"',
        says="(120 in the old store)",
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
        {"integrity.broken-view v", "schema.table-dropped spare", "coverage.none"},
        SQLITE + MYSQL,
    ),
]
CORRECT = [
    *(
        Case(
            "an old orphan's table and column are renamed",
            old,
            "ALTER TABLE team RENAME TO squad;\nALTER TABLE member RENAME COLUMN team TO squad_id;",
            engines=engines,
            suite=RENAMES,
        )
        for engines, old in ORPHANED_BY_ENGINE.items()
    ),
    Case(
        "an old orphan is renumbered",
        ORPHANED,
        "UPDATE member SET id = id + 100;",
        engines=SQLITE,
        suite='[[rewrite]]\ntable = "member"\ncolumns = "id"',
    ),
    Case("a new key spares old rows", UNLINKED, f"ALTER TABLE member ADD {LINK} NOT VALID;", engines=POSTGRES),
    Case(
        "a JSON column held other text before",
        NOTES.replace("x text", "x json"),
        "ALTER TABLE t ADD y json DEFAULT '{}';\nALTER TABLE t ADD z integer DEFAULT '4';",
        engines=SQLITE,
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


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("until", "findings"), [("2024-09-01", set()), ("2025-02-01", {"integrity.foreign-key lease"})]
)
def test_a_period_must_be_covered_by_its_parents(lab, until, findings):
    old = """
        CREATE EXTENSION btree_gist;
        CREATE TABLE flat (id integer, open daterange, PRIMARY KEY (id, open WITHOUT OVERLAPS));
        INSERT INTO flat VALUES (1, '[2024-01-01,2024-07-01)'), (1, '[2024-07-01,2025-01-01)');
    """
    upgrade = f"""
        CREATE TABLE lease (flat integer, term daterange);
        INSERT INTO lease VALUES (1, '[2024-05-01,{until})');
        ALTER TABLE lease ADD FOREIGN KEY (flat, PERIOD term) REFERENCES flat (id, PERIOD open) NOT VALID;
        ALTER TABLE flat ADD floor integer;
    """
    suite = lab.suite("postgres", old, upgrade)
    suite.write_text(suite.read_text().replace('["postgres"]', '["postgres@18"]'))
    (run,) = lab.cells()
    assert codes(run.result) == findings

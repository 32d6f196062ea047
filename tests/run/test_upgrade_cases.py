"""Upgrades that fail, refuse or test nothing: each case with exactly the findings that it must give."""

from support.cases import REPLAY, TENANT, Case, each, judge_correct, judge_fault
from support.stores import (
    MYSQL,
    POSTGRES,
    SQLITE,
    USERS,
    rebuild,
)

FAULTS = [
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
        "a new unique meets old duplicates",
        USERS + "    INSERT INTO users VALUES (4, 'ann@example.com', 1);",
        "CREATE UNIQUE INDEX by_email ON users (email);",
        {"upgrade.failed"},
        fresh=REPLAY,
    ),
    Case("the version is stamped, and there is no fresh install", USERS, "SELECT 1;", {"coverage.none"}),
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
]
CORRECT = [
    Case(
        "an expected refusal leaves the store whole",
        USERS,
        "SELECT * FROM unowned_rows;",
        suite=TENANT + '[[refusal]]\nexit = 1\nsays = "unowned_rows"\nunchanged = true',
        ledger=False,
    ),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

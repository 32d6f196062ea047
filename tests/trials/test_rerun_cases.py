"""A second run of the upgrade: each case with exactly the findings that it must give."""

from support.cases import Case, each, judge_correct, judge_fault
from support.stores import MYSQL, POSTGRES, USERS

FAULTS = [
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
        "a second run only sets a sequence back",
        USERS + "    CREATE SEQUENCE numbers START 100 MINVALUE 1;",
        "CREATE TABLE IF NOT EXISTS note (id integer);\n"
        "SELECT setval('numbers', CASE WHEN is_called THEN 150 ELSE 200 END) FROM numbers;",
        {"rerun.schema-changed numbers"},
        POSTGRES,
        ledger=False,
    ),
]
FILL = "UPDATE users SET age = 0 WHERE age IS NULL;"
FILL_IS_MEANT = '[[backfill]]\ntable = "users"\ncolumns = "age"\n'
CORRECT = [
    Case(
        "a ledger is rewritten on every run",
        USERS
        + "    CREATE TABLE alembic_version (version_num varchar(9));\n    INSERT INTO alembic_version VALUES ('a');"
        "\n    CREATE TABLE runs (n integer);\n    INSERT INTO runs VALUES (1);",
        f"UPDATE alembic_version SET version_num = 'b';\nUPDATE runs SET n = n + 1;\n{FILL}",
        suite=f'{FILL_IS_MEANT}[[ledger]]\ntable = "runs"',
        ledger=False,
    ),
    Case("a second run finds nothing to do", USERS, FILL, suite=FILL_IS_MEANT, ledger=False),
]


@each(FAULTS)
def test_fault(lab, case, engine):
    judge_fault(lab, case, engine)


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

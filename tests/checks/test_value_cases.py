"""Changes of type that keep every value under a posture, or in a key. The rest are in test_conversions.py."""

from support.cases import Case, each, judge_correct
from support.stores import (
    MYSQL,
    POSTGRES,
    rebuild,
)

CORRECT = [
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
        {"schema.column-type t"},
        engines=POSTGRES,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
    ),
    Case(
        "the key changes type",
        "CREATE TABLE t (id varchar(9) PRIMARY KEY, v integer);\nINSERT INTO t VALUES ('10', 1), ('9', 2);",
        rebuild("t", "id bigint PRIMARY KEY, v integer", "CAST(id AS decimal), v"),
        {"schema.column-type t"},
    ),
]


@each(CORRECT)
def test_correct_upgrade(lab, case, engine):
    judge_correct(lab, case, engine)

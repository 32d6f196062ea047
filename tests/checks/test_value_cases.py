"""Changes of type that keep every value: each case with exactly the findings that it must give."""

from support.cases import Case, each, judge_correct
from support.stores import (
    MYSQL,
    POSTGRES,
    SQLITE,
    rebuild,
)


def retyped(name, before, values, after, engines):
    """A change of type that keeps every value."""
    rows = ", ".join(f"({number}, {value})" for number, value in enumerate(values))
    alter = f"MODIFY x {after}" if engines == MYSQL else f"ALTER x TYPE {after} USING x::{after}"
    upgrade = rebuild("t", f"id integer PRIMARY KEY, x {after}") if engines == SQLITE else f"ALTER TABLE t {alter};"
    old = f"CREATE TABLE t (id integer PRIMARY KEY, x {before});\nINSERT INTO t VALUES {rows}, (99, NULL);"
    return Case(name, old, upgrade, engines=engines)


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
        engines=POSTGRES,
        suite='[postures.tokyo]\ntime_zone = "Asia/Tokyo"',
    ),
    Case(
        "the key changes type",
        "CREATE TABLE t (id varchar(9) PRIMARY KEY, v integer);\nINSERT INTO t VALUES ('10', 1), ('9', 2);",
        rebuild("t", "id bigint PRIMARY KEY, v integer", "CAST(id AS decimal), v"),
    ),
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
    judge_correct(lab, case, engine)

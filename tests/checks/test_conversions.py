"""The changes of type that migrations make, each with values that it keeps and values that it loses.

One upgrade makes all of an engine's, each in a table of its own.
"""

from typing import NamedTuple

import pytest
from support.lab import codes
from support.stores import rebuild


class Conversion(NamedTuple):
    before: str
    after: str
    kept: str | None  # a value, in SQL
    lost: str | None = None
    using: str | None = None  # an expression of x, where a cast will not do


ID = "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'"
POSTGRES = [
    Conversion("integer", "bigint", "-20"),
    Conversion("integer", "numeric(9,2)", "-20"),
    Conversion("real", "double precision", "0.1"),
    Conversion("real", "double precision", "'NaN'"),
    Conversion("real", "double precision", "'Infinity'"),
    Conversion("double precision", "numeric", "1e20"),
    Conversion("varchar(2)", "varchar(200)", "'ab'"),
    Conversion("char(5)", "text", r"E'a\tb\\'"),
    Conversion("text", "bytea", "'é'"),
    Conversion("text", "uuid", ID.replace("-", "")),
    Conversion("text", "timestamptz", "'2024-06-01T14:00:00+02:00'"),
    Conversion("date", "timestamp", "'2024-06-01'"),
    Conversion("real", "numeric(10,2)", "19.99", "19.994"),
    Conversion("real", "numeric", "0.1", "1234.5677"),
    Conversion("real", "text", "19.99"),
    Conversion("double precision", "real", "0.5", "0.1"),
    Conversion("double precision", "numeric", "0.1", "0.1::float8 + 0.2"),
    Conversion("double precision", "text", "1e20"),
    Conversion("numeric", "double precision", "19.99", "0.12345678901234567890"),
    Conversion("numeric(6,2)", "integer", "12", "12.5"),
    Conversion("bigint", "double precision", "9007199254740992", "9007199254740993"),
    Conversion("integer", "boolean", "1", "2"),
    Conversion("integer", "text", "100", "7", "lpad(x::text, 3, '0')"),
    Conversion("boolean", "text", "false"),
    Conversion("boolean", "integer", "true"),
    Conversion("money", "numeric(10,1)", "-1234.5", "12.55"),
    Conversion("money", "text", "12.5"),
    Conversion("numeric", "money", "1234.5", "0.125"),
    Conversion("text", "integer", "'-7'", "'007'"),
    Conversion("text", "numeric(8,3)", "'19.90'", "'19.9001'"),
    Conversion("text", "boolean", "'t'", "'maybe'", "x = 't'"),
    Conversion("text", "boolean", "'No'"),
    Conversion("text", "varchar(2)", "'ab'", "'abc'"),
    Conversion("text", "char(4)", "'ab'", "'ab '"),
    Conversion("text", "bytea", "'ab'", r"'\x61'"),
    Conversion("bytea", "text", None, "'ab'"),
    Conversion("text", "uuid", ID),
    Conversion("uuid", "text", ID),
    Conversion("uuid", "bytea", ID, using="uuid_send(x)"),
    Conversion("text", "inet", "'2001:DB8:0:0::1'"),
    Conversion("inet", "text", "'10.0.0.1'"),
    Conversion("inet", "cidr", "'10.0.0.0/8'", "'10.0.0.1/8'"),
    Conversion("text", "macaddr", "'08-00-2B-01-02-03'"),
    Conversion("text", "interval", "'90 minutes'"),
    Conversion("text", "interval(0)", "'P1M2DT3S'", "'1.5 seconds'"),
    Conversion("interval", "time", "'10:00'", "'1 day 10:00'"),
    Conversion("text", "time(0)", "'9:30'", "'09:30:00.4'"),
    Conversion("timetz", "time", "'10:00+00'", "'10:00+02'"),
    Conversion("time", "timetz", "'10:00'"),
    Conversion("text", "date", "'2024/6/1'", "'2024-06-01 10:00'"),
    Conversion("text", "timestamp", "'2024-06-01T10:00:00Z'", "'2024-06-01T10:00:00+02:00'"),
    Conversion("timestamp", "date", "'2024-06-01'", "'2024-06-01 10:00'"),
    Conversion("timestamp", "timestamp(0)", "'infinity'", "'2024-06-01 10:00:00.4'"),
    Conversion("timestamptz", "text", "'2024-06-01 10:00+02'"),
    Conversion("timestamp", "jsonb", "'2024-06-01 10:00'", using="to_jsonb(x)"),
    Conversion("text", "jsonb", "'plain'", """'{"seats": 5}'""", "to_jsonb(x)"),
    Conversion("text", "jsonb", "'12'", "'[1, 2]'", "to_jsonb(x)"),
    Conversion("text", "jsonb", """'{"b":1e2,"a":1}'""", """'{"a":1,"a":2}'"""),
    Conversion("json", "jsonb", """'[{"a":1,"a":1}]'""", """'[{"a":1,"a":2}]'"""),
    Conversion("jsonb", "text", """'"a"'""", "'null'", "x #>> '{}'"),
    Conversion("hstore", "jsonb", """'a=>1, "b c"=>NULL'""", using="hstore_to_jsonb(x)"),
    Conversion("numeric(6,2)[]", "numeric(6,1)[]", "'{1.50,NULL}'", "'{1.50,1.55}'"),
    Conversion("real[]", "numeric(6,2)[]", "'{19.99}'", "'{19.994}'"),
    Conversion("timestamp[]", "timestamptz[]", "'{2020-01-01}'"),
    Conversion("timestamp[]", "date[]", "'{{2020-01-01}}'", "'{{2020-01-01 10:00}}'"),
    Conversion("text[]", "integer[]", "'{1,2}'", "'{1,02}'"),
    Conversion("text[]", "uuid[]", f"ARRAY[{ID}]"),
    Conversion("char(3)[]", "text[]", "'{a}'"),
    Conversion("integer[]", "boolean[]", "'{0,1}'", "'{0,2}'"),
    Conversion("text[]", "jsonb", """ARRAY['a b', NULL, 'NULL', '"', '1']""", using="to_jsonb(x)"),
    Conversion("integer[]", "jsonb", "'{}'", "'{1,2}'", "to_jsonb(x[1:1])"),
    Conversion("jsonb[]", "jsonb", """ARRAY['{"a": 1}'::jsonb]""", using="to_jsonb(x)"),
    Conversion("mood[]", "jsonb", "'{glad}'", using="to_jsonb(x)"),
    Conversion("mood", "text", "'glad'"),
    Conversion("tsrange", "tstzrange", "'[2020-01-01,)'", "'(2020-01-01,)'", "tstzrange(lower(x), upper(x))"),
]
MYSQL = [
    Conversion("int", "bigint", "-20"),
    Conversion("decimal(5,1)", "decimal(9,4)", "1.5"),
    Conversion("float", "double", "1234567.9"),
    Conversion("bit(1)", "tinyint", "1"),
    Conversion("varchar(9)", "text", "'a '"),
    Conversion("varchar(9)", "enum('b','a')", "'a'", "'A'"),
    Conversion("text", "blob", "'é'"),
    Conversion("datetime", "datetime(6)", "'2024-06-01 12:00'"),
    Conversion("float", "decimal(10,2)", "19.99", "19.994"),
    Conversion("float", "varchar(20)", "19.99", "1234.5677"),
    Conversion("double", "float", "0.5", "0.1"),
    Conversion("double", "decimal(10,2)", "0.1", "0.125"),
    Conversion("double", "varchar(30)", "1e20"),
    Conversion("decimal(30,20)", "double", "19.99", "0.12345678901234567891"),
    Conversion("int", "tinyint", "127", "128"),
    Conversion("int", "int unsigned", "1", "-1"),
    Conversion("int(5) zerofill", "int", "7"),
    Conversion("int", "int(5) zerofill", "7"),
    Conversion("bit(8)", "tinyint", "5", "200"),
    Conversion("varchar(9)", "int", "'7'", "'007'"),
    Conversion("varchar(9)", "boolean", "'true'", "'maybe'", "x = 'true'"),
    Conversion("enum('N','Y')", "boolean", "'Y'", using="x = 'Y'"),
    Conversion("enum('0','1')", "tinyint", None, "'0'"),
    Conversion("enum('a','b')", "enum('c','a')", "'a'", "'b'"),
    Conversion("set('a','b','c')", "set('b','a')", "'a,b'", "'a,c'"),
    Conversion("varchar(9)", "varchar(2)", "'ab'", "'abc'"),
    Conversion("varchar(9)", "char(9)", "'ab'", "'ab '"),
    Conversion("varchar(9)", "varchar(9) CHARSET latin1", "'é'", "'ж'"),
    Conversion("varbinary(3)", "binary(3)", "'abc'", "'ab'"),
    Conversion("char(36)", "binary(16)", ID, using="UUID_TO_BIN(x)"),
    Conversion("binary(16)", "char(36)", f"UUID_TO_BIN({ID})", using="BIN_TO_UUID(x)"),
    Conversion("time", "varchar(8)", "'09:00:00'", "'100:00:01'"),
    Conversion("time(3)", "varchar(20)", "'-30:00:00.5'"),
    Conversion("varchar(20)", "time", "'9:30'", "'09:30:00.4'"),
    Conversion("time(3)", "time(1)", "'10:00:00.5'", "'10:00:00.55'"),
    Conversion("varchar(30)", "datetime", "'2024-06-01T10:00'", "'soon'"),
    Conversion("datetime", "date", "'2024-06-01'", "'2024-06-01 10:00'"),
    Conversion("datetime", "timestamp NULL", "'2024-06-01 10:00'", "'2040-06-01 10:00'"),
    Conversion("datetime(3)", "varchar(30)", "'2024-06-01 10:00:00.5'"),
    Conversion("year", "smallint", "2024"),
    Conversion("text", "json", """'{"b":1.50,"a":1}'""", """'{"a":1,"a":2}'"""),
    Conversion("text", "json", "'[9007199254740993]'", "'[0.12345678901234567891]'"),
    Conversion("text", "json", "'plain'", "'[1]'", "JSON_QUOTE(x)"),
    Conversion("json", "text", """'{"a":1}'"""),
]
SQLITE = [
    Conversion("integer", "text", "-20"),
    Conversion("real", "text", "2.0"),
    Conversion("", "", "100", "7", "printf('%03d', x)"),
    Conversion("integer", "text", None, "1", "'true'"),
    Conversion("integer", "real", "9007199254740992", "9007199254740993"),
    Conversion("real", "text", "1e20"),
    Conversion("real", "text", "0.1", "0.1 + 0.2", "printf('%.15g', x)"),  # a newer SQLite's own cast keeps all digits
    Conversion("real", "integer", "2.0", "2.5", "CAST(x AS integer)"),
    Conversion("text", "integer", "'7'", "'007'"),
    Conversion("text", "real", "'1.5'", "'1.10'"),
    Conversion("text", "blob", "'é'", using="CAST(x AS blob)"),
    Conversion("text", "boolean", "'t'", "'maybe'", "x = 't'"),
    Conversion("boolean", "text", "1", "2", "CASE WHEN x THEN 'true' END"),
    Conversion("text", "datetime", "'2024-06-01T12:00:00+02:00'", "'2024-06-01 10:00:00.4'", "datetime(x)"),
    Conversion("date", "datetime", "'2024-06-01'", using="datetime(x)"),
    Conversion("datetime", "date", "'2024-06-01 00:00:00'", "'2024-06-01 10:00:00'", "date(x)"),
    Conversion("text", "time", "'09:30'", "'09:30:00.4'", "time(x)"),
    Conversion("text", "uuid", ID, using="lower(x)"),
    Conversion("text", "text", None, ID, "lower(x)"),
    Conversion("text", "text", None, "'plain'", "CAST(x AS blob)"),
    Conversion("text", "json", "'plain'", """'{"seats": 5}'""", "json_quote(x)"),
    Conversion("text", "json", """'{"a":  1}'""", using="json(x)"),
    Conversion("text", "json", "'1.10'", "'007'"),
    Conversion("json", "text", """'"a"'""", "'null'", "json_extract(x, '$')"),
    Conversion("text", "text", None, """'{"a":  1}'""", "json(x)"),
]
# MariaDB has no UUID_TO_BIN, and keeps a document as it was written.
MARIADB = [each for each in MYSQL if "UUID" not in (each.using or "") and (each.after != "json" or each.using)] + [
    Conversion("char(36)", "uuid", ID, "'nobody'"),
    Conversion("uuid", "char(36)", ID),
    Conversion("varchar(40)", "inet6", "'2001:db8::1'", "'nowhere'"),
    Conversion("text", "json", """'{"b":1.50,"a":1}'"""),
]
CONVERSIONS = {"postgres": POSTGRES, "mysql": MYSQL, "mariadb": MARIADB, "sqlite": SQLITE, "libsql": SQLITE}
BEFORE_ALL = {"postgres": "CREATE EXTENSION hstore;\nCREATE TYPE mood AS ENUM ('glad');\n"}


def converting(engine, table, key, conversion):
    after, using = conversion.after, conversion.using
    if engine == "postgres":
        return f"ALTER TABLE {table} ALTER x TYPE {after} USING {using or f'x::{after}'};\n"
    if engine == "mysql" and not using:
        return f"SET sql_mode = '';\nALTER TABLE {table} MODIFY x {after};\n"
    return rebuild(table, f"id integer {key}, x {after}", f"id, {using or 'x'}")


def failing_conversions(lab, engine, examples, key):
    old, upgrade = BEFORE_ALL.get(engine, ""), ""
    for table, (conversion, value) in examples.items():
        old += f"CREATE TABLE {table} (id integer {key}, x {conversion.before});\n"
        old += f"INSERT INTO {table} VALUES (1, {value}), (2, NULL);\n"
        upgrade += converting(engine, table, key, conversion)
    if engine == "mysql":  # where a case's lone quote is that of a name
        old = old.replace('"', '""')
    lab.suite(engine, old, upgrade)
    (run,) = lab.cells()
    assert "upgrade.failed" not in codes(run.result), run.result.findings
    return {each.table for each in run.result.findings if each.code in ("rows.changed", "rows.lost")}


@pytest.mark.parametrize("key", ["PRIMARY KEY", pytest.param("", marks=pytest.mark.nightly, id="no key")])
def test_only_the_values_that_a_conversion_loses_are_reported(lab, engine, key):
    conversions = CONVERSIONS[lab.serving(engine)]
    kept = {f"kept{n}": (each, each.kept) for n, each in enumerate(conversions) if each.kept}
    lost = {f"lost{n}": (each, each.lost) for n, each in enumerate(conversions) if each.lost}
    failing = failing_conversions(lab, engine, kept | lost, key)
    false_alarms = [kept[table] for table in kept if table in failing]
    false_passes = [lost[table] for table in lost if table not in failing]
    assert (false_alarms, false_passes) == ([], [])

"""Each engine's column types, read from a real table into kinds with their limits."""

import pytest

from harness.schema import ColumnType as Kind

INT = {"minimum": -(2**31), "maximum": 2**31 - 1}
BEFORE = {
    "postgres": """
        CREATE TYPE mood AS ENUM ('so so', 'it''s');
        CREATE DOMAIN code AS varchar(4);
        CREATE DOMAIN short_code AS code;
        """
}
KINDS = {
    "postgres": {
        "int": Kind("integer", "integer", **INT),
        "numeric": Kind("decimal", "numeric"),
        "numeric(7,2)": Kind("decimal", "numeric", precision=7, scale=2),
        "float4": Kind("float", "real", precision=24),
        "char(3)": Kind("text", "char", length=3, padded=True),
        "timestamptz(3)": Kind("timestamp", "timestamptz", fraction_digits=3, zone=True),
        "time": Kind("time", "time", fraction_digits=6),
        "interval day to second(2)": Kind("interval", "interval day to second", fraction_digits=2),
        "varbit(5)": Kind("bit", "varbit", length=5),
        "inet": Kind("other", "inet"),
        "mood[]": Kind("array", "array", element=Kind("enum", "mood", labels=("so so", "it's"))),
        "short_code": Kind("text", "varchar", length=4, domain="short_code"),
    },
    "mysql": {
        "int": Kind("integer", "int", **INT),
        "tinyint(3) zerofill": Kind("integer", "tinyint", minimum=0, maximum=255),
        "decimal(7,2)": Kind("decimal", "decimal", precision=7, scale=2),
        "double": Kind("float", "double", precision=53),
        "varchar(9) CHARSET latin1": Kind("text", "varchar", length=9, charset="latin1"),
        "tinytext CHARSET ascii": Kind("text", "tinytext", length=255, length_in_bytes=True, charset="ascii"),
        "binary(16)": Kind("bytes", "binary", length=16, padded=True),
        "datetime(3)": Kind("timestamp", "datetime", fraction_digits=3),
        "timestamp": Kind("timestamp", "timestamp", fraction_digits=0, zone=True),
        r"enum('it''s', 'a,b', 'c\\d') CHARSET ascii": Kind(
            "enum", "enum", labels=("it's", "a,b", "c\\d"), charset="ascii"
        ),
        "json": Kind("json", "json"),
        "point": Kind("other", "point"),
    },
    "sqlite": {
        "int": Kind("integer", "int", minimum=-(2**63), maximum=2**63 - 1, enforced=False),
        "VARCHAR ( 9 )": Kind("text", "varchar", length=9, enforced=False),
        "decimal(7, 2)": Kind("decimal", "decimal", precision=7, scale=2, enforced=False),
        "datetime": Kind("timestamp", "datetime", enforced=False),
        "bool": Kind("boolean", "bool", enforced=False),
        "": Kind("other", "", enforced=False),
    },
}


@pytest.mark.parametrize("name", KINDS)
def test_a_column_has_its_kind_and_limits(lab, name):
    columns = ", ".join(f"c{number} {declared}" for number, declared in enumerate(KINDS[name]))
    catalog = lab.catalog(lab.database(name, BEFORE.get(name, "") + f"CREATE TABLE t ({columns});"))
    assert [column.kind for column in catalog.tables["t"].columns] == list(KINDS[name].values())

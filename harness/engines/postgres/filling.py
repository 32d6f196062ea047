"""What generating rows asks of PostgreSQL."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from typing import TYPE_CHECKING

from harness.engines.filling import Filling
from harness.engines.postgres.statements import without_only
from harness.schema import Catalog, Column, Table
from harness.schema.types import ColumnType

if TYPE_CHECKING:
    from harness.engines.driver import Driver
    from harness.engines.session import Session

_READ_AS_THEY_ARE = ("integer", "decimal", "float", "boolean", "bytes")
_NEXTVAL = re.compile(r"nextval\(('(?:[^']|'')+')::regclass\)")
_SETTING = re.compile(r"current_setting\(('\w+\.[\w.]+')")  # with a dot, it is the application's own
_ENABLED_TRIGGERS = """
    SELECT tgrelid::regclass::text, quote_ident(tgname), CASE tgenabled WHEN 'A' THEN 'ALWAYS' ELSE '' END
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
    WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND c.relkind = 'r' AND pg_has_role(c.relowner, 'USAGE')"""
_MOST_FIELDS = 12  # of a composite type


class PostgresFilling(Filling):
    refusal_aborts = True

    def prepare(self, session: Session) -> None:
        session.execute("SET row_security = on")

    def prepare_scratch(self, session: Session, seed: int) -> None:
        session.execute(f"SET synchronous_commit = off; SELECT setseed({seed % 1000 / 1000})")

    def act_for(self, session: Session, catalog: Catalog, table: Table, tenant: object) -> None:
        if "forced row security" not in table.options:
            return
        for policy in catalog.of_kind("policy"):
            if policy.table == table.name:
                for name in _SETTING.findall(" ".join(map(str, policy.attributes.values()))):
                    session.execute(f"SELECT set_config({name}, {session.literal(str(tenant))}, false)")

    def readable(self, engine: Driver, column: Column) -> str:
        name = engine.quote(column.name)
        if column.kind.family in _READ_AS_THEY_ARE and column.kind.name != "money":
            return name
        return f"{name}::text"

    def other_values(self, kind: ColumnType, number: int) -> list[object]:
        name, _, modifiers = kind.name.rpartition(".")[2].rstrip(")").partition("(")
        day = date(2021, 1, 1) + timedelta(number % 1400)
        address = f"10.{number // 256 % 256}.{number % 256}"
        ranges = [f"[{number},{number + 1})", f"[{day},{day + timedelta(1)})"]
        span = ranges[1] if name.startswith(("date", "ts")) else ranges[0]
        corners = f"(({number},0),({number + 1},1))"
        known = {
            "inet": f"{address}.1",
            "cidr": f"{address}.0/24",
            "macaddr": f"0200{number % 2**32:08x}",
            "macaddr8": f"02000000{number % 2**32:08x}",
            "xml": f"<item>{number}</item>",
            "point": f"({number},1)",
            "line": f"{{1,1,{number}}}",
            "circle": f"<({number},0),1>",
            "pg_lsn": f"0/{number:X}",
            "jsonpath": "$.item",
            "hstore": f"item=>{number}",
            **dict.fromkeys(("tsvector", "tsquery", "ltree"), f"item{number}"),
            **dict.fromkeys(("box", "lseg", "path", "polygon"), corners),
            **dict.fromkeys(("vector", "halfvec"), str([number] * (int(modifiers) if modifiers.isdecimal() else 3))),
        }
        if name in known:
            return [known[name]]
        if name in ("geometry", "geography"):
            ring = f"({number % 80} 0,81 0,81 1,{number % 80} 0)"
            points = [f"POINT({number % 80} 1)", f"LINESTRING{ring}", f"POLYGON({ring})"]
            return [*points, f"MULTIPOINT{ring}", f"MULTILINESTRING({ring})", f"MULTIPOLYGON(({ring}))"]
        if name.endswith("multirange"):
            return [f"{{{span}}}", "{}"]
        if name.endswith("range"):
            return [span, *ranges, "empty"]
        return [str(number), *ranges, *(f"({',' * commas})" for commas in range(_MOST_FIELDS))]

    def bits(self, number: int, length: int) -> object:
        return f"{number:0{length}b}"

    def partitioning(self, catalog: Catalog, table: Table) -> tuple[str, str]:
        keys, bounds = [], []
        below = [table]
        for member in below:
            keys.append(member.options.get("partition by"))
            bounds.append(member.options.get("bounds"))
            if "partition by" in member.options:
                below += [other for other in catalog.tables.values() if other.partition_of == member.name]
        while table.partition_of:
            table = catalog.tables[table.partition_of]
            keys.append(table.options.get("partition by"))
            bounds.append(table.options.get("bounds"))
        return " ".join(map(str, filter(None, keys))), " ".join(map(str, filter(None, bounds)))

    def insert(self, engine: Driver, table: Table, values: Mapping[str, object]) -> str:
        if not values:
            return f"INSERT INTO {without_only(table.source)} DEFAULT VALUES"
        is_always = any(column.identity == "generated always" for column in table.columns)
        overriding = "OVERRIDING SYSTEM VALUE " if is_always else ""
        return f"INSERT INTO {without_only(table.source)} {self.columns_and_values(engine, values, overriding)}"

    def together(self, inserts: Sequence[str]) -> list[str]:
        """Keys are checked when a statement ends, so one statement needs no key to be deferrable."""
        earlier = ", ".join(f"row_{number} AS ({insert})" for number, insert in enumerate(inserts[:-1], 1))
        return [f"WITH {earlier} {inserts[-1]}"]

    def advance(self, engine: Driver, table: Table, column: Column, value: object) -> str | None:
        if not isinstance(value, int):
            return None
        if column.identity:
            owner = engine.literal(without_only(table.source))
            sequence = f"pg_get_serial_sequence({owner}, {engine.literal(column.name)})"
        elif column.default and (drawn := _NEXTVAL.search(column.default.text)):
            sequence = drawn[1]
        else:
            return None
        return (
            f"SELECT setval(seqrelid, {value}) FROM pg_sequence WHERE seqrelid = {sequence}::regclass "
            f"AND {value} BETWEEN seqmin AND seqmax AND sign(seqincrement::numeric) * "
            f"({value}::numeric - coalesce(pg_sequence_last_value(seqrelid), seqstart)) >= 0"
        )

    @contextmanager
    def without_triggers(self, session: Session, catalog: Catalog) -> Iterator[None]:
        triggers = session.rows(_ENABLED_TRIGGERS)
        with session.transaction():
            session.execute("SET CONSTRAINTS ALL IMMEDIATE")  # a table with checks pending cannot be altered
            for table, name, _ in triggers:
                session.execute(f"ALTER TABLE {table} DISABLE TRIGGER {name}")
            yield
            for table, name, mode in triggers:
                session.execute(f"ALTER TABLE {table} ENABLE {mode} TRIGGER {name}")

"""The ceremony on MySQL. A unique that MySQL cannot key sits on a shadow: a stored hash of the real key."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import ClassVar

from harness.engines import DatabaseError, Session
from harness.ownership.dialects.base import BUSY_SECONDS, Dialect
from harness.ownership.naming import shadow_name
from harness.ownership.registry import CLOCKS, ColumnSpec, IndexSpec, TableSpec
from harness.ownership.terms import TENANT
from harness.schema import Column, Index, Table
from harness.schema.keys import shadow_of

_KEY_CHARACTERS = 768  # 3,072 bytes of utf8mb4
_UNKEYABLE = ("text", "json", "blob", "document")
_COLLATION = "utf8mb4_0900_bin"  # the default would refuse 'a' beside 'A', and a shadow would admit both


class MysqlDialect(Dialect):
    types: ClassVar[Mapping[str, str]] = {
        "float": "double",
        "datetime": "datetime(3)",
        "time": "time(3)",
        "document": "text",
    }
    current_time = "CURRENT_TIMESTAMP(3)"
    dump_preamble = "/*!40101 SET NAMES utf8mb4 */;\nSET time_zone = '+00:00';\n"
    character_set: ClassVar[Mapping[str, str]] = {"character_set": "utf8mb4", "collation": _COLLATION}

    def take_turn(self, session: Session, seconds: int) -> bool:
        return bool(session.value(f"SELECT GET_LOCK(SHA2(CONCAT('ownership ', DATABASE()), 256), {seconds})"))

    def is_busy(self, session: Session, tables: Sequence[Table]) -> bool:
        session.rows(f"SET lock_wait_timeout = {BUSY_SECONDS}")
        try:
            session.rows(f"LOCK TABLES {', '.join(f'{table.source} WRITE' for table in tables)}")
        except DatabaseError as error:
            if "(1205)" not in str(error):
                raise
            return True
        session.rows("UNLOCK TABLES")
        session.rows("SET lock_wait_timeout = DEFAULT")
        return False

    def time(self, iso: str) -> str:
        moment = datetime.fromisoformat(iso)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).replace(tzinfo=None).isoformat(" ", "milliseconds")

    def type_of(self, table: TableSpec, column: ColumnSpec) -> str:
        return "varchar(255)" if column.kind == "text" and column.name in table.key else super().type_of(table, column)

    def default_of(self, column: ColumnSpec) -> str:
        if column.kind not in _UNKEYABLE:
            return super().default_of(column)
        return f"({'CURRENT_TIMESTAMP' if column.default in CLOCKS else self.literal(column.default)})"

    def create_table(self, table: TableSpec) -> list[str]:
        clauses = []
        for index in table.indexes:
            clauses += self._index(table, index)
        return [self._create_table(table, clauses, f" ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE={_COLLATION}")]

    def create_index(self, table: TableSpec, index: IndexSpec, physical: Table | None) -> list[str]:
        return self._alter(table.name, self._adding(table, index, physical))

    def drop_index(self, table: Table, index: Index) -> list[str]:
        return self._alter(table.name, self._dropping(table, index))

    def replace_index(self, physical: Table, old: Index, table: TableSpec, new: IndexSpec) -> list[str]:
        # One statement, for DDL cannot be rolled back here.
        clauses = [*self._dropping(physical, old), *self._adding(table, new, physical)]
        return self._alter(table.name, list(dict.fromkeys(clauses)))

    def drop_column(self, table: Table, column: str, indexes: Sequence[Index]) -> list[str]:
        shadows = [
            c.name for c in table.columns if c.generated and c.name.endswith("__hash") and column in c.generated.columns
        ]
        clauses = []
        for index in indexes:
            clauses += self._dropping(table, index)
        clauses += [f"DROP COLUMN {self.quote(name)}" for name in (*shadows, column)]
        return self._alter(table.name, list(dict.fromkeys(clauses)))

    def resize(self, table: Table, column: Column, length: int) -> list[str]:
        return self._modify(table, replace(column, declared_type=f"varchar({length})"))

    def set_nullable(self, session: Session, table: Table, column: Column, *, nullable: bool) -> None:
        session.execute(*self._modify(table, replace(column, nullable=nullable)))

    def copy_owners(self, table: str, staged: str) -> str:
        return f"UPDATE {table} t JOIN {staged} s ON s.id = t.id SET t.{TENANT} = s.owner WHERE t.{TENANT} IS NULL"

    def drop_temporary(self, name: str) -> str:
        return f"DROP TEMPORARY TABLE {name}"  # without that word, it would commit

    def _modify(self, table: Table, column: Column) -> list[str]:
        # MODIFY resets whatever it does not restate.
        definition = f"{self.quote(column.name)} {column.declared_type}"
        if column.collation:
            definition += f" COLLATE {column.collation}"
        if column.default:
            is_bare = column.kind.name not in _UNKEYABLE
            definition += f" DEFAULT {column.default}" if is_bare else f" DEFAULT ({column.default})"
        return [f"ALTER TABLE {table.source} MODIFY {definition} {'NULL' if column.nullable else 'NOT NULL'}"]

    def _adding(self, table: TableSpec, index: IndexSpec, physical: Table | None) -> list[str]:
        # A shadow that outlived its index may hash another key, so it is made again.
        clauses = []
        if physical and (stale := physical.column(shadow_name(index.name))):
            clauses.append(f"DROP COLUMN {self.quote(stale.name)}")
        return clauses + [f"ADD {definition}" for definition in self._index(table, index)]

    def _dropping(self, table: Table, index: Index) -> list[str]:
        clauses = [f"DROP INDEX {self.quote(index.name)}"]
        if shadow := shadow_of(table, index):
            clauses.append(f"DROP COLUMN {self.quote(shadow.name)}")
        return clauses

    def _index(self, table: TableSpec, index: IndexSpec) -> list[str]:
        """The definitions of an index, and of its shadow if it needs one."""
        name, widths = self.quote(index.name), [_width(table, column) for column in index.columns]
        fits = sum(widths) <= _KEY_CHARACTERS
        if index.unique and (index.where or not fits):
            shadow = self.quote(shadow_name(index.name))
            parts = [self.part(part) for part in index.parts]
            key = parts[0] if len(parts) == 1 else f"CONCAT({', 0x1f, '.join(parts)})"
            hashed = f"UNHEX(SHA2({key}, 256))"
            if index.where:
                hashed = f"CASE WHEN {index.where} THEN {hashed} END"
            return [f"{shadow} varbinary(32) AS ({hashed}) STORED", f"UNIQUE KEY {name} ({shadow})"]
        # An index that only speeds reads can make do with prefixes.
        share, parts = _KEY_CHARACTERS // len(widths), []
        for part, width in zip(index.parts, widths, strict=True):
            if not fits and width > share:
                parts.append(f"{self.part(replace(part, fallback=None))}({share})")
            else:
                parts.append(self.part(part) if part.fallback is None else f"({self.part(part)})")
        kind = "UNIQUE KEY" if index.unique else "KEY"
        return [f"{kind} {name} ({', '.join(parts)})"]


def _width(table: TableSpec, name: str) -> int:
    """In characters of four bytes."""
    column = table.column(name)
    assert column
    if column.kind in _UNKEYABLE:
        return 255 if name in table.key else _KEY_CHARACTERS + 1
    return column.length or 2

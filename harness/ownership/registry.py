"""What the application's code declares: tables, indexes and names."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from harness.ownership.naming import index_name
from harness.ownership.terms import SENTINEL, TENANT, RefusalError

DATA = Path(__file__).with_name("data")
NOW, NOW_IN_SECONDS = CLOCKS = ("now", "current_timestamp")  # as defaults; only SQLite tells them apart
# A document is json on PostgreSQL, as the recordings show, and text elsewhere.
KINDS = (
    "varchar",
    "text",
    "float",
    "integer",
    "bigint",
    "boolean",
    "datetime",
    "date",
    "time",
    "json",
    "blob",
    "document",
)

_COLUMN = re.compile(r"(\S+) (\w+)(?:\((\d+)\))?( not null)?(?: = (.*))?")
_STANDARD = ("id varchar(255)", "created_at datetime = now", "updated_at datetime = now")


@dataclass(frozen=True)
class ColumnSpec:
    name: str
    kind: str
    length: int | None = None
    nullable: bool = True
    default: str | None = None


@dataclass(frozen=True)
class Part:
    column: str
    fallback: str | None = None  # the literal of COALESCE(column, literal)


@dataclass(frozen=True)
class IndexSpec:
    name: str
    parts: tuple[Part, ...]
    unique: bool = False
    where: str | None = None
    scoped: bool = False  # an organization unique, which 18.0.0 and earlier built with COALESCE
    runtime: bool = False  # the boot builds it, and the differ leaves it alone

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(part.column for part in self.parts)

    def with_tenant(self, fallback: str | None) -> "IndexSpec":
        return replace(self, parts=tuple(Part(TENANT, fallback) if p.column == TENANT else p for p in self.parts))


@dataclass(frozen=True)
class TableSpec:
    name: str
    columns: tuple[ColumnSpec, ...]
    key: tuple[str, ...]
    indexes: tuple[IndexSpec, ...] = ()

    def column(self, name: str) -> ColumnSpec | None:
        return next((column for column in self.columns if column.name == name), None)

    def named(self, name: str) -> "TableSpec":
        """Under another name, as a shard is. Generated index names follow."""

        def follows(index: IndexSpec) -> IndexSpec:
            generated = index.name == index_name(self.name, index.columns, unique=index.unique)
            return replace(index, name=index_name(name, index.columns, unique=index.unique)) if generated else index

        return self if name == self.name else replace(self, name=name, indexes=tuple(map(follows, self.indexes)))

    def in_old_form(self) -> "TableSpec":
        """As 18.0.0 and earlier built it: a nullable tenant column, and COALESCE in the organization uniques."""
        return replace(
            self,
            columns=tuple(replace(c, nullable=True) if c.name == TENANT else c for c in self.columns),
            indexes=tuple(index.with_tenant(SENTINEL) if index.scoped else index for index in self.indexes),
        )


@dataclass(frozen=True)
class Registry:
    tables: Mapping[str, TableSpec]
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def declared(self, kind: str) -> Sequence[str]:
        return self.names.get(kind, ())


@cache
def load_registry(application: Path | None = None) -> Registry:
    """The platform's declarations, and an application's: by default, the workshop app's."""
    return _extended(platform_registry(), application or DATA / "workshop.toml")


@cache
def platform_registry() -> Registry:
    return _extended(Registry({}), DATA / "platform.toml")


def _extended(base: Registry, path: Path) -> Registry:
    tables, names = dict(base.tables), dict(base.names)
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _allow(data, "format", "names", "tables")
        _allow(data.get("names", {}), "permission_sets", "positions", "bindings", "webhooks", "sharing_rules")
        if data.get("format", 1) != 1:
            raise ValueError("this release reads format 1")
        tables |= {name: _table(name, declared) for name, declared in data.get("tables", {}).items()}
        for kind, listed in data.get("names", {}).items():
            names[kind] = list(names.get(kind, ())) + listed
    except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise RefusalError("registry-unusable", f"Cannot use the registry {path}: {error}.") from None
    return Registry(tables, names)


def _allow(data: Mapping[str, Any], *keys: str) -> None:
    unknown = [key for key in data if key not in keys]
    if unknown:
        raise ValueError(f"unknown key {unknown[0]!r}; valid: {', '.join(keys)}")


def _table(name: str, declared: dict[str, Any]) -> TableSpec:
    _allow(declared, "columns", "key", "tenancy", "index", "unique", "organization_unique", "named")
    standard = () if "key" in declared else _STANDARD
    columns = [_column(text) for text in (*standard, *declared.get("columns", ()))]
    if declared.get("tenancy", True):
        columns = [replace(column, nullable=False) if column.name == TENANT else column for column in columns]
    spec = TableSpec(name, tuple(columns), tuple(declared.get("key", ["id"])), tuple(_indexes(name, declared)))
    indexed = list(spec.key)
    for index in spec.indexes:
        indexed += index.columns
    for column in indexed:
        if spec.column(column) is None:
            raise ValueError(f"{name} has no column {column!r} to index")
    return spec


def _column(text: str) -> ColumnSpec:
    found = _COLUMN.fullmatch(text)
    if not found or found[2] not in KINDS:
        raise ValueError(f"write the column {text!r} as 'NAME TYPE [not null] [= DEFAULT]', with a type of {KINDS}")
    name, kind, length, not_null, default = found.groups()
    return ColumnSpec(name, kind, int(length or 255) if kind == "varchar" else None, not not_null, default)


def _indexes(table: str, declared: dict[str, Any]) -> Iterator[IndexSpec]:
    for kind in ("organization_unique", "unique", "index"):
        for key in declared.get(kind, ()):
            columns, scoped, unique = key.split(), kind == "organization_unique", kind != "index"
            if scoped and TENANT not in columns:
                columns.insert(0, TENANT)
            yield IndexSpec(index_name(table, columns, unique=unique), tuple(map(Part, columns)), unique, scoped=scoped)
    for name, index in declared.get("named", {}).items():
        # "column?" keys a NULL as the empty text, so that NULLs collide.
        parts = tuple(Part(word.rstrip("?"), "" if word.endswith("?") else None) for word in index["key"].split())
        yield IndexSpec(name, parts, **{option: value for option, value in index.items() if option != "key"})

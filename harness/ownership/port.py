"""Write a SQLite store's dumps for the servers, with the DDL writer that fresh installs use."""

import hashlib
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from harness.engines import InputError, Session, get_engine
from harness.engines.script import Script
from harness.ownership.dialects import Dialect, dialect_of
from harness.ownership.indexes import described
from harness.ownership.naming import object_of
from harness.ownership.private import private_database
from harness.ownership.registry import KINDS, NOW, NOW_IN_SECONDS, ColumnSpec, TableSpec, platform_registry
from harness.schema import Column, Index, Table

_ROWS_A_STATEMENT = 100
_ALIASES = {"int": "integer", "real": "float", "double": "float", "timestamp": "datetime"}
_CLOCKS = {"CURRENT_TIMESTAMP": NOW_IN_SECONDS, "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')": NOW}


def port(store: Path, out: Path, engines: Sequence[str], *, overwrite: bool) -> None:
    """`out` becomes the store with the new dumps. It may be `store` itself."""
    manifest = _manifest(store)
    targets = {name: out / get_engine(name).dump_name for name in engines}
    replaced = list(targets.values())
    if out.resolve() != store.resolve():
        replaced += [out / "database.sql", out / "manifest.json"]
    if not overwrite and (existing := [path for path in replaced if path.exists()]):
        raise InputError(f"{existing[0]} exists. Give --force to replace it, or another --out.")
    with tempfile.TemporaryDirectory() as name, _restored(store / "database.sql") as session:
        staged, objects = Path(name), _objects(session)
        counts = session.counts(session.catalog().base_tables)
        for engine, target in targets.items():
            dialect, digest = dialect_of(get_engine(engine)), hashlib.sha256()
            with (staged / target.name).open("w", encoding="utf-8", newline="") as file:
                for text in _dump(session, objects, dialect):
                    digest.update(text.encode())
                    file.write(text)
            tables = {}
            for spec, parts in objects:
                tables[spec.name] = sum(counts[table.name][0] for table in parts)
            entry = {"source": "ported", **dialect.character_set, "sha256": digest.hexdigest(), "tables": tables}
            manifest["dumps"][engine] = entry
        (staged / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
        out.mkdir(parents=True, exist_ok=True)
        if out.resolve() != store.resolve():
            kept = (get_engine(engine).dump_name for engine in manifest["dumps"] if engine not in targets)
            for dump in kept:
                shutil.copyfile(store / dump, out / dump)
        for path in (*targets.values(), out / "manifest.json"):
            shutil.move(staged / path.name, path)


def _manifest(store: Path) -> dict[str, Any]:
    try:
        found: dict[str, Any] = json.loads((store / "manifest.json").read_bytes())
        if "format" not in found:  # ObjectStack's own
            made = f"Recorded by ObjectStack from {found['ref']} {found.get('sha', '')}".strip()
            dumps = {"sqlite": {"source": "recorded", "tables": found["tables"]}}
            return {"format": 1, "release": found["ref"], "made": f"{made}, and ported.", "dumps": dumps}
        found.setdefault("dumps", {}).setdefault("sqlite", {})
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{store} is no store folder with a manifest and a database.sql: {error!r}.") from None
    return found


@contextmanager
def _restored(dump: Path) -> Iterator[Session]:
    with private_database() as database:
        try:
            with dump.open(encoding="utf-8-sig", newline="\n") as lines:
                database.engine.restore(database, Script(str(dump), lines))
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {dump} as UTF-8 text: {error}.") from None
        with database.connect(read_only=True) as session:
            yield session


def _objects(session: Session) -> list[tuple[TableSpec, list[Table]]]:
    """A server has one plain table where SQLite has shards and a view over them."""
    catalog, parts = session.catalog(), defaultdict(list)
    for table in catalog.base_tables:
        parts[object_of(table.name)].append(table)
    for definition in catalog.definitions:
        if definition.name not in parts:
            raise InputError(
                f"Cannot port the {definition.kind} {definition.name}: only tables and indexes are ported."
            )
    return [(_spec(tables[-1]).named(name), tables) for name, tables in sorted(parts.items())]


def _spec(table: Table) -> TableSpec:
    indexes = [described(table, index) for index in table.indexes if not index.primary]
    if None in indexes or any(map(_has_modifiers, table.indexes)) or table.foreign_keys or table.checks:
        raise InputError(
            f"Cannot port {table.name}: it has a key, check or index of a kind that ObjectStack never makes."
        )
    key = next((index.columns for index in table.indexes if index.primary), None)
    return TableSpec(
        table.name, tuple(_column(table, c) for c in table.columns), key or (), tuple(filter(None, indexes))
    )


def _has_modifiers(index: Index) -> bool:
    return any(part.modifiers for part in index.parts)


def _column(table: Table, column: Column) -> ColumnSpec:
    kind = _ALIASES.get(column.kind.name, column.kind.name)
    default = column.default.text if column.default else None
    is_constant = default is None or default.startswith("'") or default.lstrip("-").replace(".", "").isdigit()
    if kind not in KINDS or column.generated or column.collation or not (is_constant or default in _CLOCKS):
        raise InputError(f"Cannot port {table.name}.{column.name}: ObjectStack makes no column like it.")
    if default is not None:
        default = default[1:-1].replace("''", "'") if default[0] == "'" else _CLOCKS.get(default, default)
    declared = platform_registry().tables.get(object_of(table.name))
    if declared and (twin := declared.column(column.name)) and twin.kind == "document":
        kind = twin.kind
    length = None
    if kind == "varchar":
        length = column.kind.length or 255
    return ColumnSpec(column.name, kind, length, column.nullable, default)


def _dump(session: Session, objects: Sequence[tuple[TableSpec, list[Table]]], dialect: Dialect) -> Iterator[str]:
    yield "-- Ported from database.sql by upgrade-harness. No release of ObjectStack wrote this file.\n"
    yield dialect.dump_preamble
    for spec, tables in objects:
        for statement in dialect.create_table(spec):
            yield f"{statement};\n"
        for table in tables:
            if extra := [column.name for column in table.columns if not spec.column(column.name)]:
                raise InputError(f"Cannot port {table.name}: the newest shard lacks its column {extra[0]}.")
            columns = [column for column in spec.columns if table.column(column.name)]
            names = [column.name for column in columns]
            into = f"{dialect.quote(spec.name)} ({', '.join(map(dialect.quote, names))})"
            rows = session.stream(
                f"SELECT {session.names(names)} FROM {table.source} ORDER BY {session.names(spec.key or names)}"
            )
            while batch := list(islice(rows, _ROWS_A_STATEMENT)):
                listed = ",\n".join(_row(dialect, table, columns, row) for row in batch)
                yield f"INSERT INTO {into} VALUES\n{listed};\n"


def _row(dialect: Dialect, table: Table, columns: Sequence[ColumnSpec], row: Sequence[object]) -> str:
    values = [_value(dialect, table, column, value) for column, value in zip(columns, row, strict=True)]
    return f"({', '.join(values)})"


def _value(dialect: Dialect, table: Table, column: ColumnSpec, value: object) -> str:
    """SQLite keeps whatever it is given, and the servers take only what fits the column."""
    try:
        if value is not None and column.kind == "boolean":
            value = {0: False, 1: True}[value]  # type: ignore[index]
        elif value is not None and column.kind == "datetime":
            moment = (
                datetime.fromtimestamp(value / 1000, UTC)
                if isinstance(value, int | float)
                else datetime.fromisoformat(str(value))
            )
            value = dialect.time(moment.isoformat())
        elif value is not None and dialect.types.get(column.kind, column.kind) == "json":
            value = _as_json(value)
        elif column.length and len(str(value or "")) > column.length:
            raise ValueError
    except (KeyError, ValueError, OverflowError):
        raise InputError(
            f"Cannot port {table.name}.{column.name}: it holds a value that does not fit its type."
        ) from None
    return dialect.literal(value)


def _as_json(value: object) -> str:
    """On SQLite, 17.0.0 kept a document that is one text without its quotes."""
    try:
        json.loads(str(value))
    except ValueError:
        return json.dumps(str(value))
    return str(value)

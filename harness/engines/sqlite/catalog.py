"""SQLite's catalog, from a few bulk queries over its pragmas."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from harness.engines.bulk import by_first, group, present
from harness.engines.session import DatabaseError, Row, Session
from harness.engines.sqlite import ddl
from harness.engines.sqlite.column_types import affinity_of, parse_type
from harness.engines.sqlite.virtual_tables import VirtualTable
from harness.schema import Catalog, CheckConstraint, Column, Definition, Expression, ForeignKey, Index, KeyPart, Table
from harness.schema.limits import check_size
from harness.schema.names import fold_ascii
from harness.schema.tokens import UnreadableError, tokenize

_TABLES = r"""
    SELECT name, type, wr, strict FROM pragma_table_list
    WHERE schema = 'main' AND type IN ('table', 'virtual', 'shadow') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
    ORDER BY name"""
_STORED = "(SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name IN {}) t"
_COLUMNS = f"""
    SELECT t.name, c.name, c.type, c."notnull", c.dflt_value, c.pk, c.hidden
    FROM {_STORED} CROSS JOIN pragma_table_xinfo(t.name, 'main') c ORDER BY t.name, c.cid"""
_INDEXES = f"""
    SELECT t.name, i.name, i."unique", i.origin, i.partial, x.name, x."desc", x.coll
    FROM {_STORED} CROSS JOIN pragma_index_list(t.name, 'main') i CROSS JOIN pragma_index_xinfo(i.name, 'main') x
    WHERE x.key ORDER BY t.name, i.name, x.seqno"""
_FOREIGN_KEYS = f"""
    SELECT t.name, f.id, f."table", f.on_update, f.on_delete, f."from", f."to"
    FROM {_STORED} CROSS JOIN pragma_foreign_key_list(t.name, 'main') f ORDER BY t.name, f.id DESC, f.seq"""
_GENERATION = {2: "virtual", 3: "stored"}
_NOT_TEXT = ("NULL", "TRUE", "FALSE", "CURRENT_TIME", "CURRENT_DATE", "CURRENT_TIMESTAMP")
_MOST_KNOWN = 20_000

logger = logging.getLogger(__name__)

# SQLite builds a table from its text and that of its indexes alone, so the same text is the same table.
_known: dict[tuple[object, ...], Table] = {}


def read(session: Session) -> Catalog:
    objects = session.rows("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    for kind, name, _, sql in objects:
        check_size(sql, f"The {kind} {name}")  # before anything splits it into tokens
    parts = by_first((fold_ascii(table), sql) for kind, _, table, sql in objects if kind in ("table", "index"))
    listed = [row for row in session.rows(_TABLES) if row[1] != "shadow" or _is_only_named_as_shadow(row[0], parts)]
    texts = {name: (session.engine.name, name, *sorted(parts[fold_ascii(name)])) for name, *_ in listed}
    found: dict[str, Table | Definition | None] = {name: _known.get(text) for name, text in texts.items()}
    found |= _read_tables(session, [row for row in listed if found[row[0]] is None], objects)
    tables = {name: table for name, table in found.items() if isinstance(table, Table)}
    if len(_known) > _MOST_KNOWN:
        _known.clear()
    # A virtual table may take its columns from elsewhere.
    _known.update({texts[name]: table for name, table in tables.items() if "module" not in table.options})
    catalog, definitions = Catalog(tables, case_blind=True), [d for d in found.values() if isinstance(d, Definition)]
    for kind, name, table, sql in objects:
        if kind in ("view", "trigger"):
            attributes = {"": _statement(ddl.after_name(sql, kind))}
            owner = None
            if kind == "trigger":
                owning_table = catalog.table(table)
                owner = owning_table.name if owning_table else table
            definitions.append(Definition(kind, name, attributes, owner, source=session.quote(name)))
    resolved = {name: _with_targets(table, catalog) for name, table in tables.items()}
    return Catalog(resolved, tuple(definitions), case_blind=True)


def _is_only_named_as_shadow(name: str, parts: dict[str, list[Row]]) -> bool:
    """SQLite calls a table a shadow by its name alone, even where the search index keeps no such table."""
    owner, _, suffix = fold_ascii(name).rpartition("_")
    ((sql,),) = parts[owner]
    index = VirtualTable.parse(owner, sql)
    if suffix == "content":
        return "content" in index.options and index.options.get("contentless_unindexed") != "1"
    if suffix == "docsize":
        return index.module == "fts3" or index.options.get("columnsize") == "0" or "matchinfo" in index.options
    return False


def _read_tables(session: Session, listed: list[Row], objects: list[Row]) -> Iterator[tuple[str, Table | Definition]]:
    table_sql, index_sql = ({name: sql for kind, name, _, sql in objects if kind == of} for of in ("table", "index"))
    names = session.among(name for name, *_ in listed)
    columns, indexes, keys = (by_first(session.rows(sql.format(names))) for sql in (_COLUMNS, _INDEXES, _FOREIGN_KEYS))
    for name, kind, without_rowid, strict in listed:
        sql = table_sql[name]
        options = present(without_rowid=bool(without_rowid), strict=bool(strict))
        if kind == "virtual":
            options["module"] = _statement(ddl.after_name(sql, "table"))
            try:
                columns[name] = _virtual_columns(session, name)
            except DatabaseError as error:  # its module is not in this build
                logger.debug("The virtual table %s is not compared: %s", name, error)
                yield name, Definition("virtual table", name, options, compared=False)
                continue
            sql = ""
        try:
            bare = Table(name, session.quote(name), (), options=options, fold=fold_ascii)
            yield name, _table(bare, sql, columns[name], indexes[name], keys[name], index_sql)
        except UnreadableError as error:
            raise DatabaseError(f"Cannot read the table {name} or one of its indexes: {error}") from None


def _statement(text: str) -> Expression:
    return Expression(text, "sqlite", "statement")


def _virtual_columns(session: Session, table: str) -> list[Row]:
    session.rows(f"SELECT 1 FROM {session.quote(table)} LIMIT 1")  # a contentless FTS4 table cannot be read
    return session.rows(
        f"SELECT name, type, 0, NULL, 0, 0 FROM pragma_table_xinfo({session.literal(table)}) WHERE NOT hidden"
    )


def _table(
    bare: Table, sql: str, columns: list[Row], indexes: list[Row], keys: list[Row], index_sql: dict[str, str]
) -> Table:
    if not columns:
        raise UnreadableError("SQLite lists no column for it")
    text = ddl.read_table(sql, any(hidden in _GENERATION for *_, hidden in columns))
    # A primary key with no index of its own is the rowid.
    rowid = None if any(row[2] == "pk" for row in indexes) else next((c[0] for c in columns if c[4]), None)
    found = list(_indexes(indexes, text, index_sql))
    if rowid:
        part = KeyPart(Expression.of_column(rowid, "sqlite"))
        found.append(Index("", (part,), unique=True, primary=True, constraint=True, generated_name=True))
    conflicts = {"on conflict": "; ".join(sorted(text.conflicts))} if text.conflicts else {}
    return replace(
        bare,
        columns=tuple(_column(row, text, rowid, "strict" in bare.options) for row in columns),
        indexes=tuple(found),
        foreign_keys=tuple(_foreign_keys(keys, text)),
        checks=tuple(CheckConstraint(name, Expression(check, "sqlite")) for name, check in text.checks),
        options={**bare.options, **conflicts},
    )


def _column(row: Row, text: ddl.TableText, rowid: str | None, strict: bool) -> Column:
    name, *_, hidden = row
    identity = None
    if name == rowid:
        identity = "autoincrement" if text.autoincrement else "rowid"
    generated = text.generated[fold_ascii(name)] if hidden in _GENERATION else None
    return _shared_column(row, text.collations.get(fold_ascii(name), "binary"), generated, identity, strict)


@lru_cache(maxsize=2**14)
def _shared_column(row: Row, collation: str, generated: str | None, identity: str | None, strict: bool) -> Column:
    name, declared, not_null, default, _, hidden = row
    declared = " ".join(declared.lower().split()).replace(" (", "(").replace(", ", ",")
    affinity = declared if strict and declared in ("any", "blob") else affinity_of(declared)
    return Column(
        name,
        type=affinity,
        declared_type=declared or "no type",
        nullable=not (not_null or identity),
        default=_default(default, affinity),
        collation=None if collation == "binary" else collation,
        generated=Expression(generated, "sqlite") if generated else None,
        identity=identity,
        options={"generation": _GENERATION[hidden]} if hidden in _GENERATION else {},
        kind=parse_type(declared, strict),
    )


def _default(text: str | None, affinity: str) -> Expression | None:
    """As it will be stored: '0' is 0 in a numeric column, and "a" is 'a' anywhere."""
    if text is None or text.upper() == "NULL":
        return None
    if text[0] in '"`[' or (text.isidentifier() and text.upper() not in _NOT_TEXT):
        text = "'" + tokenize(text, "sqlite")[0].text.replace("'", "''") + "'"
    number = text.strip("'")
    if number.removeprefix("-").replace(".", "", 1).isdecimal() and number.isascii():
        if affinity == "text":
            text = f"'{number}'"
        elif affinity in ("integer", "real", "numeric"):
            text = number
            if "." in number:
                text = number.rstrip("0").removesuffix(".") or "0"
    return Expression(text, "sqlite")


def _indexes(rows: list[Row], text: ddl.TableText, index_sql: dict[str, str]) -> Iterator[Index]:
    for (name, unique, origin, partial), parts in group(rows, 4):
        sql = index_sql.get(name, "")
        needs_text = partial or any(column is None for column, *_ in parts)
        expressions, predicate = ddl.read_index(sql) if needs_text else ([""] * len(parts), None)
        if len(expressions) != len(parts):
            raise UnreadableError(f"{name} has {len(parts)} key parts, and its text shows {len(expressions)}")
        key = []
        for (column, descending, collation), written in zip(parts, expressions, strict=True):
            usual = text.collations.get(fold_ascii(column or ""), "binary")
            modifiers = []
            if collation.lower() != usual:
                modifiers.append(f"COLLATE {collation.lower()}")
            if descending:
                modifiers.append("DESC")
            expression = Expression(written, "sqlite") if column is None else Expression.of_column(column, "sqlite")
            key.append(KeyPart(expression, tuple(modifiers)))
        yield Index(
            name,
            tuple(key),
            unique=bool(unique),
            primary=origin == "pk",
            predicate=Expression(predicate, "sqlite") if predicate else None,
            constraint=origin != "c",
            generated_name=origin != "c",
            definition=sql,
        )


def _foreign_keys(rows: list[Row], text: ddl.TableText) -> Iterator[ForeignKey]:
    deferred = defaultdict(bool, enumerate(text.deferred))
    for position, ((_, target, on_update, on_delete), pairs) in enumerate(group(rows, 4)):
        actions = {"on update": on_update, "on delete": on_delete}
        options = {event: action for event, action in actions.items() if action != "NO ACTION"}
        if deferred[position]:
            options["initially"] = "deferred"
        targets = tuple(column for _, column in pairs if column is not None)
        yield ForeignKey("", tuple(column for column, _ in pairs), target, targets, options)


def _with_targets(table: Table, catalog: Catalog) -> Table:
    """Name each target as it names itself; a key that names no columns means the primary key."""
    keys = []
    for key in table.foreign_keys:
        if target := catalog.table(key.target):
            primary = next((index.columns for index in target.indexes if index.primary), None)
            key = replace(key, target=target.name, target_columns=key.target_columns or primary or ())
        keys.append(key)
    return replace(table, foreign_keys=tuple(keys)) if keys else table

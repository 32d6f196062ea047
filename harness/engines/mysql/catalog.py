"""MySQL's catalog, from bulk queries over information_schema."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from harness.engines.bulk import by_first, group, present
from harness.engines.mysql.column_types import parse_type
from harness.engines.session import Row, Session
from harness.schema import Catalog, CheckConstraint, Column, Definition, Expression, ForeignKey, Index, KeyPart, Table

logger = logging.getLogger(__name__)

_TABLES = """
    SELECT table_name, engine, table_collation, create_options FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' ORDER BY table_name"""
_COLUMNS = """
    SELECT table_name, column_name, column_type, is_nullable, column_default, collation_name, extra,
        generation_expression, srs_id
    FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position"""
_INDEXES = """
    SELECT table_name, index_name, non_unique, index_type, is_visible, column_name, expression, sub_part, collation
    FROM information_schema.statistics WHERE table_schema = DATABASE()
    ORDER BY table_name, index_name, seq_in_index"""
_FOREIGN_KEYS = """
    SELECT k.table_name, k.constraint_name,
        CONCAT_WS('.', NULLIF(k.referenced_table_schema, DATABASE()), k.referenced_table_name),
        r.update_rule, r.delete_rule, k.column_name, k.referenced_column_name
    FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k
        ON k.table_name = r.table_name AND k.constraint_name = r.constraint_name
    WHERE r.constraint_schema = DATABASE() AND k.table_schema = DATABASE() AND k.referenced_table_name IS NOT NULL
    ORDER BY k.table_name, k.constraint_name, k.ordinal_position"""
_HAS_FOREIGN_KEYS = (
    "SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() LIMIT 1"
)
_CHECKS = """
    SELECT constraint_name, check_clause FROM information_schema.check_constraints
    WHERE constraint_schema = DATABASE()"""
_CHECKED_TABLES = """
    SELECT table_name, constraint_name, enforced FROM information_schema.table_constraints
    WHERE table_schema = DATABASE() AND constraint_type = 'CHECK' ORDER BY constraint_name"""
_PARTITIONS = """
    SELECT table_name, CONCAT_WS(' ', partition_method, partition_expression, partition_name, partition_description,
        subpartition_method, subpartition_expression, subpartition_name)
    FROM information_schema.partitions WHERE table_schema = DATABASE() AND partition_name IS NOT NULL
    ORDER BY partition_ordinal_position, subpartition_ordinal_position"""
_VIEWS = """
    SELECT table_name, view_definition, NULLIF(check_option, 'NONE'), security_type
    FROM information_schema.views WHERE table_schema = DATABASE()"""
_TRIGGERS = """
    SELECT trigger_name, event_object_table, CONCAT(action_timing, ' ', event_manipulation), action_order,
        action_statement
    FROM information_schema.triggers WHERE trigger_schema = DATABASE()"""
_ROUTINES = """
    SELECT routine_name, routine_type, routine_definition, is_deterministic, sql_data_access, security_type
    FROM information_schema.routines WHERE routine_schema = DATABASE()"""
_PARAMETERS = """
    SELECT CONCAT(routine_type, specific_name), CONCAT_WS(' ', parameter_mode, parameter_name, dtd_identifier)
    FROM information_schema.parameters WHERE specific_schema = DATABASE() ORDER BY ordinal_position"""
_EVENTS = "SELECT event_name FROM information_schema.events WHERE event_schema = DATABASE()"

_ESCAPED = re.compile(r"\\(['\\])")
_DISPLAY_WIDTH = re.compile(r"(?<=int)\(\d+\)(?!.*zerofill)")


def read(session: Session) -> Catalog:
    listed = session.rows(_TABLES)
    columns, indexes = by_first(session.rows(_COLUMNS)), by_first(session.rows(_INDEXES))
    # Each of these is slow even when it finds nothing, so a quick question comes first.
    keys = by_first(session.rows(_FOREIGN_KEYS) if session.value(_HAS_FOREIGN_KEYS) else [])
    clauses: dict[str, str] = dict(session.rows(_CHECKS))
    checks = by_first(session.rows(_CHECKED_TABLES) if clauses else [])
    partitions = by_first(session.rows(_PARTITIONS) if any("partitioned" in row[3] for row in listed) else [])
    tables = {}
    for name, engine, collation, created_with in listed:
        foreign_keys = tuple(_foreign_keys(keys[name]))
        tables[name] = Table(
            name,
            session.quote(name),
            columns=tuple(_column(session.literal, row) for row in columns[name]),
            indexes=_without_leftovers(list(_indexes(indexes[name])), foreign_keys),
            foreign_keys=foreign_keys,
            checks=tuple(
                CheckConstraint(check, _expression(clauses[check]), present(not_enforced=enforced == "NO"))
                for check, enforced in checks[name]
            ),
            options=present(
                engine=engine,
                collation=collation,
                options=created_with.lower().replace("row_format=dynamic", "").strip(),
                partitions="; ".join(text for (text,) in partitions[name]),
            ),
            case_blind=True,
        )
    return Catalog(tables, tuple(_definitions(session)))


def _expression(text: str) -> Expression:
    """The server escapes the text once more than it needs, and takes its UTF-8 bytes for Latin-1."""
    try:
        text = text.encode("latin-1").decode()
    except UnicodeError:
        logger.debug("An expression is not UTF-8 read as Latin-1, so it is kept as the server gave it.")
    return Expression(_ESCAPED.sub(r"\1", text), "mysql")


@lru_cache(maxsize=2**14)
def _column(literal: Callable[[object], str], row: Row) -> Column:
    name, declared, nullable, default, collation, extra, generated, srid = row
    if default is not None:
        computed = "DEFAULT_GENERATED" in extra
        default = _expression(default) if computed else Expression(literal(default), "mysql")
    other = extra.replace("DEFAULT_GENERATED", "").replace("auto_increment", "").strip().lower()
    return Column(
        name,
        type=_DISPLAY_WIDTH.sub("", declared) if collation is None else declared,
        declared_type=declared,
        nullable=nullable == "YES",
        default=default,
        collation=collation,
        generated=_expression(generated) if generated else None,
        identity="auto_increment" if "auto_increment" in extra else None,
        options=present(extra=other, srid=None if srid is None else str(srid)),
        kind=parse_type(declared, collation),
    )


def _indexes(rows: list[Row]) -> Iterator[Index]:
    for (name, non_unique, method, visible), parts in group(rows, 4):
        key = tuple(
            KeyPart(
                _expression(text) if column is None else Expression.of_column(column, "mysql"),
                (f"({prefix})",) * (prefix is not None) + ("DESC",) * (order == "D"),
            )
            for column, text, prefix, order in parts
        )
        yield Index(
            name,
            key,
            unique=not non_unique,
            primary=name == "PRIMARY",
            options=present(using=method != "BTREE" and method, invisible=visible == "NO"),
            definition=", ".join(map(str, key)),
        )


def _without_leftovers(indexes: Sequence[Index], keys: Sequence[ForeignKey]) -> tuple[Index, ...]:
    """MySQL drops a foreign key's own index once another can serve, unless a restore has made it permanent."""
    kept: list[Index] = []
    for index in indexes:
        is_implicit = not index.unique and any(
            index.columns == key.columns and index.name in (key.name, key.columns[0]) for key in keys
        )
        others = [*kept, *indexes[indexes.index(index) + 1 :]] if is_implicit else []
        if not any(other.parts[: len(index.parts)] == index.parts for other in others):
            kept.append(replace(index, constraint=True) if is_implicit else index)
    return tuple(kept)


def _foreign_keys(rows: list[Row]) -> Iterator[ForeignKey]:
    for (name, target, *rules), pairs in group(rows, 4):
        # InnoDB checks at once, so these two are one rule.
        on_update, on_delete = (rule not in ("RESTRICT", "NO ACTION") and rule for rule in rules)
        columns, targets = zip(*pairs, strict=True)
        yield ForeignKey(name, columns, target, targets, present(on_update=on_update, on_delete=on_delete))


def _definitions(session: Session) -> Iterator[Definition]:
    own = re.compile(re.escape(f"{session.quote(session.database.name)}."))
    if session.database.is_scratch:  # no table or alias has such a name, so it is the database even when bare
        own = re.compile(rf"`?{session.database.name}`?\s*\.")

    def body(text: str | None) -> Expression | None:
        return Expression(own.sub("", text), "mysql", "statement") if text else None

    for name, text, check, security in session.rows(_VIEWS):
        query = body(text)
        attributes = present(query=query and replace(query, form="expression"), check=check, security=security)
        yield Definition("view", name, attributes, source=session.quote(name), compared=bool(text))
    for name, table, fires, order, text in session.rows(_TRIGGERS):
        yield Definition("trigger", name, present(fires=fires, order=order > 1 and str(order), does=body(text)), table)
    routines = session.rows(_ROUTINES)
    parameters = by_first(session.rows(_PARAMETERS) if routines else [])
    for name, kind, text, deterministic, access, security in routines:
        attributes = present(
            parameters=", ".join(parameter for (parameter,) in parameters[kind + name]).lower(),
            deterministic=deterministic == "YES",
            access=access,
            security=security,
            does=body(text),
        )
        yield Definition("routine", f"{name}()" if kind == "FUNCTION" else name, attributes, compared=bool(text))
    for name in session.values(_EVENTS):
        yield Definition("event", name, {}, compared=False)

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
from harness.schema.expressions import Form
from harness.schema.names import fold_all

logger = logging.getLogger(__name__)

_ESCAPED = re.compile(r"\\(['\\])")
_DISPLAY_WIDTH = re.compile(r"(?<=int)\(\d+\)(?!.*zerofill)")


class CatalogReader:
    """A subclass may replace any query with one that gives the same columns, or any method."""

    tables_query = """
        SELECT table_name, engine, table_collation, create_options FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' ORDER BY table_name"""
    columns_query = """
        SELECT table_name, column_name, column_type, is_nullable, column_default, collation_name, extra,
            generation_expression, srs_id
        FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position"""
    indexes_query = """
        SELECT table_name, index_name, non_unique, index_type, is_visible, column_name, expression, sub_part, collation
        FROM information_schema.statistics WHERE table_schema = DATABASE()
        ORDER BY table_name, index_name, seq_in_index"""
    foreign_keys_query = """
        SELECT k.table_name, k.constraint_name,
            CONCAT_WS('.', NULLIF(k.referenced_table_schema, DATABASE()), k.referenced_table_name),
            r.update_rule, r.delete_rule, k.column_name, k.referenced_column_name
        FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k
            ON k.table_name = r.table_name AND k.constraint_name = r.constraint_name
        WHERE r.constraint_schema = DATABASE() AND k.table_schema = DATABASE() AND k.referenced_table_name IS NOT NULL
        ORDER BY k.table_name, k.constraint_name, k.ordinal_position"""
    has_foreign_keys_query = (
        "SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() LIMIT 1"
    )
    checks_query = """
        SELECT constraint_name, check_clause FROM information_schema.check_constraints
        WHERE constraint_schema = DATABASE()"""
    checked_tables_query = """
        SELECT table_name, constraint_name, enforced FROM information_schema.table_constraints
        WHERE table_schema = DATABASE() AND constraint_type = 'CHECK' ORDER BY constraint_name"""
    partitions_query = """
        SELECT table_name, CONCAT_WS(' ', partition_method, partition_expression, partition_name,
            partition_description, subpartition_method, subpartition_expression, subpartition_name)
        FROM information_schema.partitions WHERE table_schema = DATABASE() AND partition_name IS NOT NULL
        ORDER BY partition_ordinal_position, subpartition_ordinal_position"""
    views_query = """
        SELECT table_name, view_definition, NULLIF(check_option, 'NONE'), security_type
        FROM information_schema.views WHERE table_schema = DATABASE()"""
    triggers_query = """
        SELECT trigger_name, event_object_table, CONCAT(action_timing, ' ', event_manipulation), action_order,
            action_statement
        FROM information_schema.triggers WHERE trigger_schema = DATABASE()"""
    routines_query = """
        SELECT routine_name, routine_type, routine_definition, is_deterministic, sql_data_access, security_type
        FROM information_schema.routines WHERE routine_schema = DATABASE()"""
    parameters_query = """
        SELECT CONCAT(routine_type, specific_name), CONCAT_WS(' ', parameter_mode, parameter_name, dtd_identifier)
        FROM information_schema.parameters WHERE specific_schema = DATABASE() ORDER BY ordinal_position"""
    events_query = """
        SELECT event_name, COALESCE(CONCAT('every ', interval_value, ' ', interval_field), 'once'), ends IS NOT NULL,
            status, on_completion, event_definition
        FROM information_schema.events WHERE event_schema = DATABASE()"""

    def __init__(self, session: Session) -> None:
        self.session = session

    def read(self) -> Catalog:
        tables = {table.name: table for table in self.tables()}
        return Catalog(tables, (*self.views(), *self.triggers(), *self.routines(), *self.events()))

    def tables(self) -> Iterator[Table]:
        session = self.session
        listed = session.rows(self.tables_query)
        columns, indexes = by_first(session.rows(self.columns_query)), by_first(session.rows(self.indexes_query))
        # Each of these is slow even when it finds nothing, so a quick question comes first.
        keys = by_first(session.rows(self.foreign_keys_query) if session.value(self.has_foreign_keys_query) else [])
        is_any_partitioned = any("partitioned" in created_with for *_, created_with in listed)
        partitions = by_first(session.rows(self.partitions_query) if is_any_partitioned else [])
        checks = self.checks()
        for name, engine, collation, created_with in listed:
            foreign_keys = tuple(_foreign_keys(keys[name]))
            yield Table(
                name,
                session.quote(name),
                columns=tuple(map(self.column, columns[name])),
                indexes=_without_leftovers(list(_indexes(indexes[name])), foreign_keys),
                foreign_keys=foreign_keys,
                checks=tuple(checks.get(name, ())),
                options=present(
                    engine=engine,
                    collation=collation,
                    options=created_with.lower().replace("row_format=dynamic", "").strip(),
                    partitions="; ".join(text for (text,) in partitions[name]),
                ),
                fold=fold_all,
            )

    def column(self, row: Row) -> Column:
        return _column(self.session.literal, row)

    def checks(self) -> dict[str, list[CheckConstraint]]:
        """Under the name of their table."""
        clauses: dict[str, str] = dict(self.session.rows(self.checks_query))
        found: dict[str, list[CheckConstraint]] = {}
        if clauses:
            for table, name, enforced in self.session.rows(self.checked_tables_query):
                check = CheckConstraint(name, _expression(clauses[name]), present(not_enforced=enforced == "NO"))
                found.setdefault(table, []).append(check)
        return found

    def views(self) -> Iterator[Definition]:
        for name, text, check, security in self.session.rows(self.views_query):
            attributes = present(query=self.body(text, "expression"), check=check, security=security)
            yield Definition("view", name, attributes, source=self.session.quote(name), compared=bool(text))

    def triggers(self) -> Iterator[Definition]:
        for name, table, fires, order, text in self.session.rows(self.triggers_query):
            attributes = present(fires=fires, order=str(order) if order > 1 else None, does=self.body(text))
            yield Definition("trigger", name, attributes, table)

    def routines(self) -> Iterator[Definition]:
        routines = self.session.rows(self.routines_query)
        parameters = by_first(self.session.rows(self.parameters_query) if routines else [])
        for name, kind, text, deterministic, access, security in routines:
            attributes = present(
                parameters=", ".join(parameter for (parameter,) in parameters[kind + name]).lower(),
                deterministic=deterministic == "YES",
                access=access,
                security=security,
                does=self.body(text),
            )
            yield Definition("routine", f"{name}()" if kind == "FUNCTION" else name, attributes, compared=bool(text))

    def events(self) -> Iterator[Definition]:
        """Their dates are left out, for those mostly follow from the moment at which the event was made."""
        for name, schedule, ends, status, on_completion, text in self.session.rows(self.events_query):
            attributes = present(
                schedule=schedule.lower(),
                ends=bool(ends),
                disabled=status != "ENABLED",
                preserved=on_completion == "PRESERVE",
                does=self.body(text),
            )
            yield Definition("event", name, attributes)

    def body(self, text: str | None, form: Form = "statement") -> Expression | None:
        """Without the name of its own database."""
        if not text:
            return None
        database = self.session.database
        own = re.escape(f"{self.session.quote(database.name)}.")
        if database.is_scratch:  # no table or alias has such a name, so it is the database even when bare
            own = rf"`?{database.name}`?\s*\."
        return sql(re.sub(own, "", text), form)


def read(session: Session) -> Catalog:
    return CatalogReader(session).read()


def sql(text: str, form: Form = "expression") -> Expression:
    return Expression(text, "mysql", form, fold_all)


def _expression(text: str) -> Expression:
    """The server escapes the text once more than it needs, and takes its UTF-8 bytes for Latin-1."""
    try:
        text = text.encode("latin-1").decode()
    except UnicodeError:
        logger.debug("An expression is not UTF-8 read as Latin-1, so it is kept as the server gave it.")
    return sql(_ESCAPED.sub(r"\1", text))


@lru_cache(maxsize=2**14)
def _column(literal: Callable[[object], str], row: Row) -> Column:
    _, _, _, default, _, extra, generated, _ = row
    if default is not None:
        default = _expression(default) if "DEFAULT_GENERATED" in extra else sql(literal(default))
    return column_of(row, default, _expression(generated) if generated else None)


def column_of(row: Row, default: Expression | None, generated: Expression | None) -> Column:
    name, declared, nullable, _, collation, extra, _, srid = row
    other = extra.replace("DEFAULT_GENERATED", "").replace("auto_increment", "").strip().lower()
    return Column(
        name,
        type=_DISPLAY_WIDTH.sub("", declared) if collation is None else declared,
        declared_type=declared,
        nullable=nullable == "YES",
        default=default,
        collation=collation,
        generated=generated,
        identity="auto_increment" if "auto_increment" in extra else None,
        options=present(extra=other, srid=None if srid is None else str(srid)),
        kind=parse_type(declared, collation),
    )


def _indexes(rows: list[Row]) -> Iterator[Index]:
    for (name, non_unique, method, visible), parts in group(rows, 4):
        key = tuple(_key_part(*part) for part in parts)
        yield Index(
            name,
            key,
            unique=not non_unique,
            primary=name == "PRIMARY",
            options=present(using=None if method == "BTREE" else method, invisible=visible == "NO"),
            definition=", ".join(map(str, key)),
        )


def _key_part(column: str | None, text: str, prefix: int | None, order: str | None) -> KeyPart:
    modifiers = []
    if prefix is not None:
        modifiers.append(f"({prefix})")
    if order == "D":
        modifiers.append("DESC")
    return KeyPart(_expression(text) if column is None else sql(column, "column"), tuple(modifiers))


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
        on_update, on_delete = (None if rule in ("RESTRICT", "NO ACTION") else rule for rule in rules)
        columns, targets = zip(*pairs, strict=True)
        yield ForeignKey(name, columns, target, targets, present(on_update=on_update, on_delete=on_delete))

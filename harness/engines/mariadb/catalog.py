"""MariaDB's catalog, where it differs from MySQL's."""

import re
from collections.abc import Iterator
from dataclasses import replace

from harness.engines.bulk import present
from harness.engines.mariadb import history, sequences
from harness.engines.mysql.catalog import CatalogReader, column_of, sql
from harness.engines.mysql.clone import named
from harness.engines.session import Row
from harness.schema import Catalog, CheckConstraint, Column, Table
from harness.schema.types import ColumnType

_COMPRESSED = " /*M!100301 COMPRESSED*/"
_ARIAS_DEFAULTS = re.compile(r"(?:page_checksum=1|transactional=1|row_format=page) ?")  # a restore spells them out


class MariadbCatalogReader(CatalogReader):
    tables_query = """
        SELECT table_name, engine, table_collation, create_options FROM information_schema.tables
        WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') ORDER BY table_name"""
    # The columns of a row's period are left out, as the server leaves out those that a table does not declare.
    columns_query = """
        SELECT table_name, column_name, column_type, is_nullable, column_default, collation_name,
            extra, generation_expression, NULL
        FROM information_schema.columns
        WHERE table_schema = DATABASE() AND COALESCE(generation_expression, '') NOT IN ('ROW START', 'ROW END')
        ORDER BY table_name, ordinal_position"""
    indexes_query = """
        SELECT table_name, index_name, non_unique, index_type, IF(ignored = 'YES', 'NO', 'YES'), column_name, NULL,
            sub_part, collation
        FROM information_schema.statistics WHERE table_schema = DATABASE()
        ORDER BY table_name, index_name, seq_in_index"""
    checks_query = """
        SELECT table_name, constraint_name, check_clause FROM information_schema.check_constraints
        WHERE constraint_schema = DATABASE() ORDER BY constraint_name"""

    def read(self) -> Catalog:
        catalog = super().read()
        return replace(catalog, definitions=(*catalog.definitions, *sequences.definitions(self.session)))

    def tables(self) -> Iterator[Table]:
        versioned = named(self.session, "SYSTEM VERSIONED")
        for table in super().tables():
            columns = tuple(self._typed(column, table) for column in table.columns)
            others = _ARIAS_DEFAULTS.sub("", str(table.options.get("options", ""))).strip()
            table = replace(table, columns=columns, options=present(**{**table.options, "options": others}))
            yield _as_versioned(table) if table.name in versioned else table

    def column(self, row: Row) -> Column:
        """A default is given as SQL, so the text NULL stands for none."""
        name, declared, nullable, default, collation, extra, generated, srid = row
        plain = (name, declared.replace(_COMPRESSED, ""), nullable, default, collation, extra, generated, srid)
        default = None if default == "NULL" else self.body(default, "expression")
        column = column_of(plain, default, sql(generated) if generated else None)
        return replace(column, options={**column.options, **present(unversioned="WITHOUT SYSTEM VERSIONING" in extra)})

    def checks(self) -> dict[str, list[CheckConstraint]]:
        found: dict[str, list[CheckConstraint]] = {}
        for table, name, clause in self.session.rows(self.checks_query):
            found.setdefault(table, []).append(CheckConstraint(name, sql(clause)))
        return found

    def _typed(self, column: Column, table: Table) -> Column:
        """JSON is only another name for a longtext with a check."""
        is_valid = f"json_valid({self.session.quote(column.name)})"
        if column.type == "longtext" and any(check.expression.text == is_valid for check in table.checks):
            return replace(column, kind=ColumnType("json", "json", charset=column.kind.charset))
        return column


def _as_versioned(table: Table) -> Table:
    """Each unique key ends with the end of the period, which is the same in all current rows."""
    indexes = []
    for index in table.indexes:
        parts = tuple(part for part in index.parts if table.column(part.expression.text))
        if parts:
            indexes.append(replace(index, parts=parts, definition=", ".join(map(str, parts))))
    return replace(table, indexes=tuple(indexes), options={**table.options, history.OPTION: "yes"})

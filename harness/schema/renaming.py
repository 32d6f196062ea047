"""A catalog as it would read after some tables and columns were renamed."""

import logging
from collections.abc import Callable
from dataclasses import replace

from harness.schema.expressions import Expression
from harness.schema.model import Catalog, Table
from harness.schema.tokens import UnreadableError, tokenize

NewTable = Callable[[str], str]
NewColumn = Callable[[str, str], str]

logger = logging.getLogger(__name__)


def renamed(catalog: Catalog, new_table: NewTable, new_column: NewColumn) -> Catalog:
    tables = [_table(table, new_table, new_column) for table in catalog.tables.values()]
    definitions = [replace(d, table=new_table(d.table)) if d.table else d for d in catalog.definitions]
    return replace(catalog, tables={table.name: table for table in tables}, definitions=tuple(definitions))


def _table(table: Table, new_table: NewTable, new_column: NewColumn) -> Table:
    names = {table.fold(c.name): new for c in table.columns if (new := new_column(table.name, c.name)) != c.name}

    def rewritten(expression: Expression) -> Expression:
        if expression.column:
            return replace(expression, text=names.get(table.fold(expression.text), expression.text))
        text, mark = expression.text, "`" if expression.dialect == "mysql" else '"'
        try:
            tokens = tokenize(text, expression.dialect) if names else []
        except UnreadableError:
            logger.debug("An expression of %s cannot be read, so its columns keep their names.", table.name)
            return expression
        for token in reversed(tokens):
            if token.kind != "literal" and (new := names.get(table.fold(token.text))):
                text = text[: token.start] + mark + new.replace(mark, mark * 2) + mark + text[token.end :]
        return replace(expression, text=text)

    return replace(
        table,
        name=new_table(table.name),
        columns=tuple(replace(column, name=new_column(table.name, column.name)) for column in table.columns),
        indexes=tuple(
            replace(
                index,
                parts=tuple(replace(part, expression=rewritten(part.expression)) for part in index.parts),
                predicate=index.predicate and rewritten(index.predicate),
            )
            for index in table.indexes
        ),
        foreign_keys=tuple(
            replace(
                key,
                columns=tuple(new_column(table.name, name) for name in key.columns),
                target=new_table(key.target),
                target_columns=tuple(new_column(key.target, name) for name in key.target_columns),
            )
            for key in table.foreign_keys
        ),
        checks=tuple(replace(check, expression=rewritten(check.expression)) for check in table.checks),
    )

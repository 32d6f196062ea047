"""A catalog as it would read after some tables and columns were renamed."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from harness.schema.expressions import Expression
from harness.schema.model import Attributes, Catalog, Column, Definition, ForeignKey, Grant, Index, Table
from harness.schema.names import Fold
from harness.schema.tokens import UnreadableError, quoted, tokenize

NewTable = Callable[[str], str]
NewColumn = Callable[[str, str], str]

_LISTS_OF_COLUMNS = ("include", "on conflict", "partition by", "partitions")
# A column may have one of these names, but only after a dot or in a list is the bare word that column.
_TRIGGER_WORDS = ("BEFORE", "AFTER", "INSERT", "UPDATE", "DELETE", "OF", "ON", "WHEN", "BEGIN", "NEW", "OLD")
_WORD = re.compile(r"\w+")

logger = logging.getLogger(__name__)


def renamed(catalog: Catalog, new_table: NewTable, new_column: NewColumn) -> Catalog:
    renamer = _Renamer(catalog, new_table, new_column)
    tables = [renamer.table(table) for table in catalog.tables.values()]
    return replace(
        catalog,
        tables={table.name: table for table in tables},
        definitions=tuple(map(renamer.definition, catalog.definitions)),
        grants=tuple(map(renamer.grant, catalog.grants)),
    )


@dataclass
class _Names:
    """New names, under the folded old ones."""

    new: Mapping[str, str]
    fold: Fold

    def of(self, name: str) -> str:
        return self.new.get(self.fold(name), name)

    def in_list(self, text: str) -> str:
        if self.fold(text) in self.new:
            return self.of(text)
        return _WORD.sub(lambda word: self.of(word[0]), text)

    def in_sql(self, expression: Expression, *, literals_too: bool = False) -> Expression:
        if not self.new:
            return expression
        if expression.column:
            return expression.with_text(self.of(expression.text))
        text = expression.text
        try:
            tokens = tokenize(text, expression.dialect)
        except UnreadableError as error:
            logger.debug("An expression cannot be read, so the names in it stay: %s", error)
            return expression
        words = ["", *(token.word for token in tokens), ""]
        for position, token in reversed(list(enumerate(tokens))):
            is_type_or_function = words[position] == "::" or words[position + 2] == "("
            if is_type_or_function or (token.kind == "literal" and not literals_too):
                continue
            is_keyword = token.word in _TRIGGER_WORDS and words[position] not in (".", "OF", ",")
            if is_keyword and expression.form == "statement":
                continue
            if new := self.new.get(self.fold(token.text)):
                text = text[: token.start] + quoted(new, expression.dialect) + text[token.end :]
        return expression.with_text(text)


class _Renamer:
    def __init__(self, catalog: Catalog, new_table: NewTable, new_column: NewColumn) -> None:
        self.catalog, self.new_table, self.new_column = catalog, new_table, new_column
        bare_names = {}
        for name in catalog.tables:
            if new_table(name) != name:
                bare_names[catalog.fold(name.rpartition(".")[2])] = new_table(name).rpartition(".")[2]
        self.tables = _Names(bare_names, catalog.fold)

    def table(self, table: Table) -> Table:
        columns = self._columns_of(table)
        return replace(
            table,
            name=self.new_table(table.name),
            columns=tuple(_column(column, columns) for column in table.columns),
            indexes=tuple(self._index(index, columns) for index in table.indexes),
            foreign_keys=tuple(self._foreign_key(key, columns) for key in table.foreign_keys),
            checks=tuple(replace(check, expression=columns.in_sql(check.expression)) for check in table.checks),
            options=self._attributes(table.options, columns),
            partition_of=table.partition_of and self.new_table(table.partition_of),
        )

    def definition(self, definition: Definition) -> Definition:
        columns = self._columns_of(self.catalog.table(definition.table or ""))
        if definition.kind in ("policy", "rule"):
            columns = self._with_other_tables(columns, definition)
        name = definition.name
        if definition.kind in ("view", "sequence"):
            name = self.new_table(name)
        elif definition.kind in ("routine", "aggregate"):
            name = self._routine_name(name)
        return replace(
            definition,
            name=name,
            table=definition.table and self.new_table(definition.table),
            attributes=self._attributes(definition.attributes, columns),
        )

    def grant(self, grant: Grant) -> Grant:
        column = grant.column and self.new_column(grant.on, grant.column)
        on = self._routine_name(grant.on) if grant.kind == "routine" else self.new_table(grant.on)
        return replace(grant, on=on, column=column)

    def _routine_name(self, name: str) -> str:
        """It lists the types of the arguments, and a table is a type."""
        bare, bracket, arguments = name.partition("(")
        return bare + bracket + self.tables.in_list(arguments)

    def _columns_of(self, table: Table | None) -> _Names:
        if table is None:
            return _Names({}, self.catalog.fold)
        new: dict[str, str] = {}
        if "parent" in table.options:  # a partition or a child has its parent's columns
            for parent in str(table.options["parent"]).split(", "):
                new.update(self._columns_of(self.catalog.table(parent)).new)
        for column in table.columns:
            if (name := self.new_column(table.name, column.name)) != column.name:
                new[table.fold(column.name)] = name
        return _Names(new, table.fold)

    def _with_other_tables(self, columns: _Names, definition: Definition) -> _Names:
        """Add the columns of the tables that it reads, unless its own table has one of that name."""
        own, new = self.catalog.table(definition.table or ""), dict(columns.new)
        names = {name for each in definition.attributes.values() if isinstance(each, Expression) for name in each.names}
        for table in self.catalog.tables.values():
            if table.bare_name in names:
                for old_name, new_name in self._columns_of(table).new.items():
                    if own is None or own.column(old_name) is None:
                        new[old_name] = new_name
        return _Names(new, columns.fold)

    def _index(self, index: Index, columns: _Names) -> Index:
        return replace(
            index,
            parts=tuple(replace(part, expression=columns.in_sql(part.expression)) for part in index.parts),
            predicate=index.predicate and columns.in_sql(index.predicate),
            options=self._attributes(index.options, columns),
        )

    def _foreign_key(self, key: ForeignKey, columns: _Names) -> ForeignKey:
        target_columns = self._columns_of(self.catalog.table(key.target))
        return replace(
            key,
            columns=tuple(map(columns.of, key.columns)),
            target=self.new_table(key.target),
            target_columns=tuple(map(target_columns.of, key.target_columns)),
        )

    def _attributes(self, attributes: Attributes, columns: _Names) -> Attributes:
        found = dict(attributes)
        for key, value in attributes.items():
            if isinstance(value, Expression):
                # A virtual table's arguments may name a table in a string.
                found[key] = self.tables.in_sql(columns.in_sql(value), literals_too=key == "module")
            elif key == "column":
                found[key] = columns.of(value)
            elif key == "parent":
                found[key] = ", ".join(map(self.new_table, value.split(", ")))
            elif key in ("arguments", "returns", "state"):
                found[key] = self.tables.in_list(value)
            elif key in _LISTS_OF_COLUMNS:
                found[key] = columns.in_list(value)
        return found


def _column(column: Column, columns: _Names) -> Column:
    return replace(
        column, name=columns.of(column.name), generated=column.generated and columns.in_sql(column.generated)
    )

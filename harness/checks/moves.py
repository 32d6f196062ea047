"""The two queries of a `move`, and the columns that it compares."""

import logging
import re

from harness.checks.evidence import Evidence
from harness.engines import DatabaseError
from harness.schema import Catalog, Column, Table
from harness.schema.expressions import Expression
from harness.suite.declarations import Move
from harness.suite.names import columns_named, tables_named
from harness.wording import guess

logger = logging.getLogger(__name__)


def queries_of(move: Move, evidence: Evidence) -> tuple[str, str]:
    """The one for the old store, and the one for the upgraded store."""
    if move.old and move.new:
        return move.old, move.new
    source = _one_table(move.source or "", evidence.old.catalog, "old store")
    exactly, columns = evidence.old.session.engine.exactly, _moved_columns(move, source)
    old = f"SELECT {', '.join(map(exactly, columns))} FROM {source.source} WHERE ({move.where or '1 = 1'}\n)"
    if not evidence.finished and not tables_named(move.to or "", evidence.new.catalog):
        return old, old  # the upgrade refused before it made the table
    target = _one_table(move.to or "", evidence.new.catalog, "upgraded store")
    new_names = {source.fold(was): now for was, now in move.renamed.items()}
    twins = {c.name: columns_named(new_names.get(source.fold(c.name), c.name), target) for c in columns}
    if lacking := [name for name, found in twins.items() if not found]:
        raise DatabaseError(
            f"{target.name} has no column {', '.join(lacking)}. Give the new name in `renamed`, or list it in `without`"
        )
    return old, f"SELECT {', '.join(exactly(found[0]) for found in twins.values())} FROM {target.source}"


def accounted_for(move: Move, table: Table, catalog: Catalog, dialect: str) -> set[str] | None:
    """The table's columns that the move compares or leaves behind on purpose. None if it does not read the table."""
    every = {column.name for column in table.columns}
    if move.source:
        return every if table in tables_named(move.source, catalog) else None
    from sqlglot import exp

    tree, bare = Expression(move.old or "", dialect).tree, table.bare_name.lower()
    if tree is None:  # all that can be said is which words it has
        words = set(re.findall(r"\w+|\*", (move.old or "").lower()))
        tables = words
    else:
        tables = {found.name.lower() for found in tree.find_all(exp.Table)}
        selected = [each for select in tree.find_all(exp.Select) for each in select.expressions]
        words = {"*" for each in selected if each.is_star}
        words |= {column.name.lower() for each in selected for column in each.find_all(exp.Column)}
        for where in tree.find_all(exp.Where):  # a column that it pins to one value has nothing more to say
            for term in where.this.flatten() if isinstance(where.this, exp.And) else [where.this]:
                if isinstance(term, exp.EQ) and isinstance(term.expression, exp.Literal):
                    words.add(term.this.name.lower())
    if bare not in tables:
        return None
    return every if "*" in words else {name for name in every if name.lower() in words} | _left_behind(move, table)


def _one_table(name: str, catalog: Catalog, side: str) -> Table:
    found = tables_named(name, catalog)
    if len(found) != 1:
        raise DatabaseError(f"{name} names {len(found)} tables of the {side}. {guess(name, catalog.tables)}".strip())
    return found[0]


def _left_behind(move: Move, table: Table) -> set[str]:
    return {column.name for pattern in move.without or () for column in columns_named(pattern, table)}


def _moved_columns(move: Move, source: Table) -> list[Column]:
    left_behind = _left_behind(move, source)
    return [column for column in source.columns if column.name not in left_behind and not column.generated]

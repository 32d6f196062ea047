"""What an index really keys, seen through generated columns and MySQL's hash shadows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from harness.schema.expressions import Expression
from harness.schema.model import Column, Index, KeyPart, Table
from harness.schema.tokens import UnreadableError, quiet_parser

if TYPE_CHECKING:
    from sqlglot import exp


def shadow_of(table: Table, index: Index) -> Column | None:
    """The generated column that is the index's only key part, if it hashes the real key."""
    if index.columns is None or len(index.columns) != 1:
        return None
    column = table.column(index.columns[0])
    return column if column and column.generated and _hashed(column.generated) else None


def logical(table: Table, index: Index) -> Index:
    """The index as it would read without a shadow."""
    shadow = shadow_of(table, index)
    hashed = _hashed(shadow.generated) if shadow and shadow.generated else None
    if hashed is None:
        return index
    parts, predicate = hashed
    return replace(index, parts=tuple(map(KeyPart, parts)), predicate=predicate)


def mentions(table: Table, index: Index, column: str) -> bool:
    """Whether the key mentions the column. A predicate is not part of the key."""
    return any(table.fold(column) in part.columns for part in _key(table, index))


def wraps(table: Table, index: Index, column: str) -> bool:
    """Whether the key has the column inside COALESCE, so that its NULLs collide."""
    parts = [part for part in _key(table, index) if part.column is None]
    if not parts:
        return False
    from sqlglot import exp

    from harness.schema.meaning import uncast

    for part in parts:
        if part.tree is None:
            raise UnreadableError(f"cannot parse its key part {part.text}")
        for call in part.tree.find_all(exp.Coalesce):
            if any(found.name == table.fold(column) for found in uncast(call.this).find_all(exp.Column)):
                return True
    return False


def _key(table: Table, index: Index) -> list[Expression]:
    """The key parts, with the expressions of the generated columns that they rest on."""
    parts = [part.expression for part in logical(table, index).parts]
    generated = {table.fold(column.name): column.generated for column in table.columns if column.generated}
    for part in parts:
        if generated:
            parts += [generated.pop(name) for name in sorted(part.columns & generated.keys())]
    return parts


def _hashed(generated: Expression) -> tuple[list[Expression], Expression | None] | None:
    """The parts and predicate of `[CASE WHEN predicate THEN] UNHEX(SHA2(CONCAT(a, 0x1f, b), 256))`."""
    from sqlglot import exp

    def expression(node: exp.Expr) -> Expression:
        if isinstance(node, exp.Column):
            return replace(generated, text=node.name, form="column")
        with quiet_parser():
            return generated.with_text(node.sql(generated.dialect))

    node, predicate = generated.tree and generated.tree.unnest(), None
    if isinstance(node, exp.Case) and len(node.args["ifs"]) == 1 and not node.args.get("default"):
        (branch,) = node.args["ifs"]
        node, predicate = branch.args["true"].unnest(), expression(branch.this)
    if not (isinstance(node, exp.Unhex) and isinstance(node.this, exp.SHA2)):
        return None
    hashed = node.this.this
    parts = hashed.expressions if isinstance(hashed, exp.Concat) else [hashed]
    return [expression(part) for part in parts if not isinstance(part, exp.HexString)], predicate

"""A frozen model of a database's catalog, and what can be said of it without I/O."""

from harness.schema.expressions import Expression
from harness.schema.model import Catalog, CheckConstraint, Column, Definition, ForeignKey, Grant, Index, KeyPart, Table
from harness.schema.types import ColumnType

__all__ = [
    "Catalog",
    "CheckConstraint",
    "Column",
    "ColumnType",
    "Definition",
    "Expression",
    "ForeignKey",
    "Grant",
    "Index",
    "KeyPart",
    "Table",
]

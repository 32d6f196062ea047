"""A frozen model of a database's catalog, and what can be said of it without I/O."""

from harness.schema.expressions import Expression
from harness.schema.model import Catalog, CheckConstraint, Column, Definition, ForeignKey, Index, KeyPart, Table

__all__ = [
    "Catalog",
    "CheckConstraint",
    "Column",
    "Definition",
    "Expression",
    "ForeignKey",
    "Index",
    "KeyPart",
    "Table",
]

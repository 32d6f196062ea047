"""SQL expressions that compare by meaning, not by spelling.

Parsing waits until a question needs it, and happens once for each distinct text.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from sqlglot import exp

Form = Literal["expression", "column", "statement"]


@dataclass(frozen=True)
class Expression:
    text: str
    dialect: str
    form: Form = "expression"  # a column's text is its bare name; a statement is read as tokens

    @classmethod
    def of_column(cls, name: str, dialect: str) -> Self:
        return cls(name, dialect, "column")

    def __str__(self) -> str:
        return self.text

    def means(self, other: Expression, not_null: frozenset[str] = frozenset()) -> bool:
        """`COALESCE(c, literal)` means `c` for each `c` in `not_null`."""
        if self == other:
            return True
        if self.form == other.form == "column":
            return self._fold(self.text) == self._fold(other.text)
        from harness.schema.meaning import meaning

        return meaning(self, not_null) == meaning(other, not_null)

    @property
    def tree(self) -> exp.Expr | None:
        """None when it cannot be parsed. Trees are shared: copy one before changing it."""
        from harness.schema.meaning import parse

        return parse(self)

    @property
    def column(self) -> str | None:
        """The name, when this is a bare column."""
        return self.text if self.form == "column" else None

    @property
    def coalesced(self) -> tuple[str, str] | None:
        """The column and the literal, when this is `COALESCE(column, literal)`."""
        if self.form == "column":
            return None
        from harness.schema.meaning import coalesced

        return coalesced(self.tree)

    @property
    def columns(self) -> frozenset[str]:
        """The columns it mentions; for a text that cannot be parsed, every name in it."""
        if self.form == "column":
            return frozenset([self._fold(self.text)])
        from harness.schema.meaning import mentioned

        return mentioned(self)

    def _fold(self, name: str) -> str:
        return name if self.dialect == "postgres" else name.lower()

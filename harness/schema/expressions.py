"""SQL expressions that compare by meaning, not by spelling.

Parsing waits until a question needs it, and happens once for each distinct text. So does importing the parser.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

from harness.schema.names import Fold, fold_ascii

if TYPE_CHECKING:
    from sqlglot import exp

# A column's text is its bare name. A statement is read as tokens. A printed one was written out by the server,
# which puts each expression in parentheses, so those can be read as expressions.
Form = Literal["expression", "column", "statement", "printed"]


@dataclass(frozen=True)
class Expression:
    text: str
    dialect: str  # sqlglot's name for it
    form: Form = "expression"
    fold: Fold = field(default=fold_ascii, repr=False)  # how the engine matches the name of a column

    @classmethod
    def of_column(cls, name: str, dialect: str, fold: Fold = fold_ascii) -> Self:
        return cls(name, dialect, "column", fold)

    def __str__(self) -> str:
        return self.text

    def with_text(self, text: str) -> Self:
        return replace(self, text=text)

    def means(
        self, other: Expression, not_null: frozenset[str] = frozenset(), retyped: frozenset[str] = frozenset()
    ) -> bool:
        """`COALESCE(c, literal)` means `c` for each `c` in `not_null`.

        A server adds and drops casts when a column gets another type, so those of `retyped` columns do not count.
        """
        if self == other:
            return True
        if self.form == other.form == "column":
            return self.fold(self.text) == self.fold(other.text)
        from harness.schema.meaning import meaning

        return meaning(self, not_null, retyped) == meaning(other, not_null, retyped)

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
            return frozenset([self.fold(self.text)])
        from harness.schema.meaning import mentioned

        return mentioned(self)

    @property
    def names(self) -> frozenset[str]:
        """Every name and keyword in it, folded."""
        from harness.schema.meaning import names_in

        return names_in(self)

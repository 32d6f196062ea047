"""Whether some conditions refuse every row that another refuses. It knows the plain cases, and says no to the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlglot import exp

from harness.schema.expressions import Expression
from harness.schema.meaning import canonical, operands, uncast


def implies(
    premises: Sequence[Expression], conclusion: Expression, not_null: frozenset[str], retyped: frozenset[str]
) -> bool:
    """The columns in `not_null` are known to hold no NULL. See `Expression.means` for `retyped`."""
    if any(premise.means(conclusion, not_null, retyped) for premise in premises):
        return True
    if conclusion.tree is None:
        return False
    reader = _Reader(not_null, retyped)
    known = [term for premise in premises if premise.tree for term in reader.terms(premise.tree)]
    return all(wanted.follows_from(known) for wanted in reader.terms(conclusion.tree))


@dataclass(frozen=True)
class _Term:
    """`subject` is above a bound, below a bound or among some values. With none of these, it is a whole condition."""

    subject: str
    above: tuple[Decimal, bool] | None = None  # the bound, and whether it is itself left out
    below: tuple[Decimal, bool] | None = None  # the same, negated, so that the greater is the tighter
    among: frozenset[str] | None = None

    def follows_from(self, known: Sequence["_Term"]) -> bool:
        return any(term.implies(self) for term in known)

    def implies(self, other: "_Term") -> bool:
        if self.subject != other.subject:
            return False
        if self.above and other.above:
            return self.above >= other.above
        if self.below and other.below:
            return self.below >= other.below
        if self.among and other.among:
            return self.among <= other.among
        return self == other


@dataclass(frozen=True)
class _Reader:
    not_null: frozenset[str]
    retyped: frozenset[str]

    def terms(self, tree: exp.Expr) -> Iterator[_Term]:
        for node in operands(tree, exp.And):
            if isinstance(node, exp.Between) and not node.args.get("symmetric"):
                yield self._term(exp.GTE(this=node.this.copy(), expression=node.args["low"].copy()))
                yield self._term(exp.LTE(this=node.this.copy(), expression=node.args["high"].copy()))
            elif _said_not_null(node) not in self.not_null:
                yield self._term(node)

    def _term(self, node: exp.Expr) -> _Term:
        if isinstance(node, exp.GT | exp.GTE) and (bound := _number(node.expression)) is not None:
            return _Term(self._form(node.this), above=(bound, isinstance(node, exp.GT)))
        if isinstance(node, exp.LT | exp.LTE) and (bound := _number(node.expression)) is not None:
            return _Term(self._form(node.this), below=(bound.copy_negate(), isinstance(node, exp.LT)))
        if values := _listed_values(node):
            return _Term(self._form(node.this), among=frozenset(map(self._form, values)))
        return _Term(self._form(node))

    def _form(self, node: exp.Expr) -> str:
        return canonical(node, self.not_null, self.retyped)


def _number(node: exp.Expr) -> Decimal | None:
    node = uncast(node)
    if isinstance(node, exp.Literal | exp.Neg) and node.is_number:
        return Decimal(node.to_py())
    return None


def _listed_values(node: exp.Expr) -> list[exp.Expr]:
    """Of `x IN (...)`, `x = ANY (ARRAY[...])` or `x = ...`. None of them is NULL, which would let any row pass."""
    values: list[exp.Expr] = []
    if isinstance(node, exp.In):
        values = node.expressions
    elif isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any):
        if isinstance(array := uncast(node.expression.this), exp.Array):
            values = array.expressions
    elif isinstance(node, exp.EQ):
        values = [node.expression]
    return values if all(isinstance(uncast(value), exp.Literal) for value in values) else []


def _said_not_null(node: exp.Expr) -> str | None:
    """The column of `column IS NOT NULL`."""
    is_negated = bool(node.args.get("negate"))
    if isinstance(node, exp.Not):
        node = node.this.unnest()
        is_negated = not node.args.get("negate")
    is_null_test = isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)
    if is_negated and is_null_test and isinstance(node.this, exp.Column):
        return node.this.name
    return None

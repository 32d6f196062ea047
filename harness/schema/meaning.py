"""The canonical form of an expression: what is left when spelling, quoting and restore noise are gone.

It is a dump of the syntax tree, not SQL written back from it, so that no difference is lost on the way.
"""

import hashlib
import logging
from collections.abc import Callable, Hashable, Iterator
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol

import sqlglot
from sqlglot import Parser, TokenType, exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from harness.schema.names import Fold, fold_ascii
from harness.schema.tokens import Token, UnreadableError, closing, outermost, quiet_parser, text_of, tokenize

_TEXT_TYPES = (exp.DType.TEXT, exp.DType.VARCHAR)
_SYNONYMS = {"!=": "<>", "==": "="}
_MOST_NESTED_TYPES = 8
_LONGEST_FORM = 500  # characters; a longer form is replaced by its digest, so that a long chain stays quick

logger = logging.getLogger(__name__)


class Sql(Hashable, Protocol):
    """What this module needs of an `Expression`."""

    @property
    def text(self) -> str: ...
    @property
    def dialect(self) -> str: ...
    @property
    def form(self) -> str: ...
    @property
    def fold(self) -> Fold: ...


class _Fragment(NamedTuple):
    text: str
    dialect: str
    fold: Fold
    form: str = "expression"


@lru_cache(maxsize=8192)
def parse(expression: Sql) -> exp.Expr | None:
    if expression.form in ("statement", "printed"):
        return None
    tree: exp.Expr
    if expression.form == "column":
        tree = exp.column(expression.text, quoted=True)
    else:
        try:
            if _nests_too_many_types(expression):
                return None
            with quiet_parser():
                tree = sqlglot.parse_one(expression.text, read=expression.dialect)
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            logger.debug("An expression is compared by its tokens, for it cannot be parsed: %s", type(error).__name__)
            return None
    # An alias at the top is a word that the parser did not understand.
    if isinstance(tree, exp.Alias) or tree.find(exp.Command):
        return None
    for column in tree.find_all(exp.Column):
        if isinstance(column.this, exp.Identifier):
            name = column.name if column.this.quoted else fold_ascii(column.name)
            column.this.set("this", expression.fold(name))
            column.this.meta["case_sensitive"] = True  # or sqlglot would fold it again, by its own rule
    return normalize_identifiers(tree, dialect=expression.dialect)


def _nests_too_many_types(expression: Sql) -> bool:
    """The parser reads date(...) as a type and then as a call, so each level doubles its time."""
    levels: list[bool] = []  # for each open bracket, whether a type's name came before it
    for before, token in pairwise(sqlglot.tokenize(expression.text, expression.dialect)):
        if token.token_type in (TokenType.L_PAREN, TokenType.L_BRACKET):
            levels.append(before.token_type in Parser.TYPE_TOKENS)
            if levels[-1] and sum(levels) > _MOST_NESTED_TYPES:
                return True
        elif token.token_type in (TokenType.R_PAREN, TokenType.R_BRACKET) and levels:
            levels.pop()
    return False


@lru_cache(maxsize=8192)
def meaning(expression: Sql, not_null: frozenset[str], retyped: frozenset[str]) -> str:
    if (tree := parse(expression)) is not None:
        return canonical(tree, not_null, retyped)
    try:
        tokens = tokenize(expression.text, expression.dialect)
        if expression.form == "printed":
            return repr(list(_printed_parts(expression, tokens, retyped)))
    except UnreadableError as error:
        logger.debug("An expression is compared as text, for it cannot be split into tokens: %s", error)
        return expression.text
    return repr([_word(token, expression.fold) for token in tokens])


@lru_cache(maxsize=8192)
def mentioned(expression: Sql) -> frozenset[str]:
    tree = parse(expression)
    if tree is None:
        return names_in(expression)
    return frozenset(column.name for column in tree.find_all(exp.Column))


def names_in(expression: Sql) -> frozenset[str]:
    try:
        tokens = tokenize(expression.text, expression.dialect)
    except UnreadableError as error:
        logger.debug("An expression shows no names, for it cannot be split into tokens: %s", error)
        return frozenset()
    return frozenset(_word(token, expression.fold)[1] for token in tokens if token.kind != "literal")


def operands(node: exp.Expr, connector: type[exp.Expr]) -> Iterator[exp.Expr]:
    """Of a chain of AND or of OR, however parentheses group it."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, exp.Paren):
            waiting.append(node.this)
        elif isinstance(node, connector):
            waiting += [node.expression, node.this]
        else:
            yield node


def coalesced(node: exp.Expr | None) -> tuple[str, str] | None:
    node = node and uncast(node)
    if isinstance(node, exp.Coalesce) and len(node.expressions) == 1:
        column, literal = uncast(node.this), uncast(node.expressions[0])
        if isinstance(literal, exp.Neg) and isinstance(number := uncast(literal.this), exp.Literal):
            literal = exp.Literal(this=f"-{number.name}", is_string=False)
        if isinstance(column, exp.Column) and isinstance(literal, exp.Literal):
            return column.name, literal.name
    return None


def uncast(node: exp.Expr) -> exp.Expr:
    """The node inside the parentheses, introducers and casts that an engine adds on its own."""
    while True:
        if isinstance(node, exp.Introducer):
            node = node.expression
        elif isinstance(node, exp.Paren) or (
            isinstance(node, exp.Cast) and (_is_plain_text(node.to) or isinstance(node.this, exp.Literal))
        ):
            node = node.this
        else:
            return node


def canonical(tree: exp.Expr, not_null: frozenset[str], retyped: frozenset[str]) -> str:
    """From the leaves up, with no recursion: a sum of 900 terms is a tree 900 levels deep."""
    forms: dict[int, str] = {}

    def inner(child: object) -> str:
        if isinstance(child, list):
            return f"[{','.join(map(inner, child))}]"
        if isinstance(child, exp.Expr):
            return forms[id(child)]
        return repr(child)

    for node in reversed(list(tree.bfs())):
        if node is not tree and _is_inside_chain(node):
            forms[id(node)] = ""  # the first of the chain speaks for all of it
            continue
        form = _form_of(node, inner, not_null, retyped)
        if len(form) > _LONGEST_FORM:
            form = hashlib.sha256(form.encode(errors="backslashreplace")).hexdigest()
        forms[id(node)] = form
    return inner(tree)


def _is_inside_chain(node: exp.Expr) -> bool:
    if not isinstance(node, exp.And | exp.Or):
        return False
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return type(parent) is type(node)


def _form_of(node: exp.Expr, inner: Callable[[object], str], not_null: frozenset[str], retyped: frozenset[str]) -> str:
    match node:
        case exp.Paren():
            return inner(node.this)
        case exp.Introducer() if node.name.lower() != "_binary":
            return inner(node.expression)
        case exp.Cast() if _is_plain_text(node.to) and isinstance(uncast(node), exp.Literal | exp.Array):
            return inner(node.this)
        case exp.Cast() if retyped and _follows_from_type(node.this.unnest(), retyped):
            return inner(node.this)
        case exp.Coalesce() | exp.Cast() if (wrapped := coalesced(node)) and wrapped[0] in not_null:
            return canonical(exp.column(wrapped[0]), not_null, retyped)
        case exp.Alias() if isinstance(node.find_ancestor(exp.From, exp.Join, exp.CTE, exp.Predicate), exp.Predicate):
            return inner(node.this)  # nothing reads the names of a subquery that is only tested
        case exp.Identifier():
            return repr(node.name)
        case exp.Var():
            return repr(node.name.lower())
        case exp.Anonymous():
            return f"{node.name.lower()}{inner(node.expressions)}"
        case exp.Literal() if not node.is_string:
            return _number(node.name)
        case exp.Boolean():
            return str(int(node.this))
        case exp.And() | exp.Or():
            return f"{node.key}({','.join(sorted(map(inner, operands(node, type(node)))))})"
        case exp.In() if node.expressions:
            return f"in({inner(node.this)},{sorted(map(inner, node.expressions))})"
        case exp.Array() if node.find_ancestor(exp.Any, exp.All):
            return f"any{sorted(map(inner, node.expressions))}"
    arguments = (f"{key}={inner(value)}" for key, value in sorted(node.args.items()) if value)
    return f"{node.key}({','.join(arguments)})"


def _follows_from_type(cast: exp.Expr, retyped: frozenset[str]) -> bool:
    if isinstance(cast, exp.Column):
        return cast.name in retyped
    return isinstance(uncast(cast), exp.Literal)


def _number(text: str) -> str:
    # 1 and 1.0 stay apart: they divide differently.
    try:
        return text if text.isdigit() else f"{Decimal(text).normalize():f}."
    except InvalidOperation:
        return text


def _is_plain_text(datatype: exp.DataType) -> bool:
    if datatype.is_type(exp.DType.ARRAY):
        return all(map(_is_plain_text, datatype.expressions))
    return datatype.this in _TEXT_TYPES and not datatype.expressions


def _word(token: Token, fold: Fold) -> tuple[str, str]:
    if token.kind == "literal":
        return "literal", token.text
    if token.kind == "name":
        return "word", fold(token.text)
    return "word", _SYNONYMS.get(token.text, fold(fold_ascii(token.text)))


def _printed_parts(statement: Sql, tokens: list[Token], retyped: frozenset[str]) -> Iterator[object]:
    for position in outermost(tokens):
        if tokens[position].word == "(":
            text = text_of(statement.text, tokens[position : closing(tokens, position) + 1])
            yield meaning(_Fragment(text, statement.dialect, statement.fold), frozenset(), retyped)
        else:
            yield _word(tokens[position], statement.fold)

"""SQL as sqlglot's tokens, for statements that its parser does not know whole."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from sqlglot.tokens import Tokenizer


class UnreadableError(ValueError):
    """The text is not SQL that we can read."""


@dataclass(frozen=True, slots=True)
class Token:
    kind: Literal["word", "name", "literal"]  # a name is quoted; a word is a keyword, a bare name or a sign
    text: str  # without its quotes
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text.upper() if self.kind == "word" else ""


def tokenize(sql: str, dialect: str) -> list[Token]:
    from sqlglot.errors import TokenError

    try:
        found = _tokenizer(dialect).tokenize(sql)
    except TokenError as error:
        raise UnreadableError(str(error)) from None
    tokens = []
    for token in found:
        kind, end = token.token_type.name, token.end + 1
        if kind == "IDENTIFIER":
            tokens.append(Token("name", token.text, token.start, end))
        elif kind.endswith("STRING"):
            text = token.text if kind in ("STRING", "HEREDOC_STRING") else sql[token.start : end]
            tokens.append(Token("literal", text, token.start, end))
        else:
            # sqlglot makes one token of PRIMARY KEY and its like.
            tokens += [Token("word", word, token.start, end) for word in token.text.split()]
    return tokens


def closing(tokens: Sequence[Token], opening: int) -> int:
    """The position of the parenthesis that closes the one at `opening`."""
    depth = 0
    for position in range(opening, len(tokens)):
        if tokens[position].word == "(":
            depth += 1
        elif tokens[position].word == ")":
            depth -= 1
        if depth == 0:
            return position
    raise UnreadableError("a parenthesis is not closed")


def outermost(tokens: Sequence[Token]) -> Iterator[int]:
    """The positions that no parentheses enclose, opening ones included."""
    position = 0
    while position < len(tokens):
        yield position
        if tokens[position].word == "(":
            position = closing(tokens, position)
        position += 1


def first_list(tokens: Sequence[Token]) -> tuple[list[Sequence[Token]], Sequence[Token]]:
    """The items of the first list in parentheses, and what follows it."""
    opening = next((position for position, token in enumerate(tokens) if token.word == "("), None)
    if opening is None:
        raise UnreadableError("it has no list in parentheses")
    end = closing(tokens, opening)
    inside = tokens[opening + 1 : end]
    commas = [position for position in outermost(inside) if inside[position].word == ","]
    bounds = zip([-1, *commas], [*commas, len(inside)], strict=True)
    return [inside[after + 1 : before] for after, before in bounds], tokens[end + 1 :]


def text_of(sql: str, tokens: Sequence[Token]) -> str:
    return sql[tokens[0].start : tokens[-1].end] if tokens else ""


def quoted(name: str, dialect: str) -> str:
    from sqlglot import exp

    return exp.to_identifier(name, quoted=True).sql(dialect)


@contextmanager
def quiet_parser() -> Iterator[None]:
    """sqlglot warns of each fallback, and we handle them all. With no handler, Python would print the warnings."""
    parser_logger, handler = logging.getLogger("sqlglot"), logging.NullHandler()
    parser_logger.addHandler(handler)
    try:
        yield
    finally:
        parser_logger.removeHandler(handler)


@cache
def _tokenizer(dialect: str) -> Tokenizer:
    from sqlglot import Dialect

    base = Dialect.get_or_raise(dialect).tokenizer_class
    # After a "command" such as REPLACE, the stock tokenizer makes one string of the rest.
    tokenizer: Tokenizer = type("Tokenizer", (base,), {"COMMANDS": set()})(dialect=dialect)
    return tokenizer

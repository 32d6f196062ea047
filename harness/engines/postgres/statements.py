"""Read the few PostgreSQL statements that a restore treats specially."""

import logging
from collections.abc import Sequence

from harness.schema.names import fold_ascii
from harness.schema.tokens import Token, UnreadableError, tokenize

logger = logging.getLogger(__name__)


def tokens_of(text: str) -> list[Token]:
    """Empty if it cannot be read. The server then reports what is wrong."""
    try:
        return tokenize(text, "postgres")
    except UnreadableError:
        logger.debug("A statement that cannot be split into words goes to the server as it is.")
        return []


def words_of(text: str) -> list[str]:
    return [token.word for token in tokens_of(text)]


def without_only(source: str) -> str:
    """A table's `source`, as a statement names the table where ONLY cannot stand."""
    return source.removeprefix("ONLY ")


def name_of(token: Token) -> str:
    """As the server stores it."""
    return fold_ascii(token.text) if token.kind == "word" else token.text


def after(tokens: Sequence[Token], *words: str) -> Sequence[Token]:
    """What follows the first place where these words stand together. Nothing, if they stand nowhere."""
    for position in range(len(tokens)):
        end = position + len(words)
        if tuple(token.word for token in tokens[position:end]) == words:
            return tokens[end:]
    return []


def joined_names(tokens: Sequence[Token], sign: str) -> list[str]:
    """The names at the start that `sign` joins: a list with commas, or a qualified name with dots."""
    names = []
    for position in range(0, len(tokens), 2):
        names.append(name_of(tokens[position]))
        if position + 1 == len(tokens) or tokens[position + 1].word != sign:
            break
    return names

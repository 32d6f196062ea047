"""Read the few PostgreSQL statements that a restore treats specially."""

import logging
import string
from collections.abc import Sequence

from harness.schema.tokens import Token, UnreadableError, tokenize

logger = logging.getLogger(__name__)

_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)  # the server folds no other letters


def tokens_of(text: str) -> list[Token]:
    """Empty if it cannot be read. The server then reports what is wrong."""
    try:
        return tokenize(text, "postgres")
    except UnreadableError:
        logger.debug("A statement that cannot be split into words goes to the server as it is.")
        return []


def words_of(text: str) -> list[str]:
    return [token.word for token in tokens_of(text)]


def name_of(token: Token) -> str:
    """As the server stores it."""
    return token.text.translate(_LOWER_CASE) if token.kind == "word" else token.text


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

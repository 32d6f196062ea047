"""What the text of a subject's request shows."""

import re
from collections.abc import Set
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from harness.schema.tokens import Token, UnreadableError, tokenize

_WORD = re.compile(r"\w+|;(?=\s*\S)")
_LEADING_COMMENTS = re.compile(r"(?:\s|(?:--|#)[^\n]*\n|/\*(?:(?!/\*).)*?\*/)*+", re.S)  # but no nested one
_QUERIES = frozenset({"SELECT", "SHOW", "WITH", "VALUES", "TABLE", "EXPLAIN", "DESCRIBE", "DESC", "FETCH", "COPY"})
_WRITING = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "SETVAL", "NEXTVAL", ";"})
_BLOCKS_WITHOUT_BEGIN = ("IF", "LOOP", "WHILE", "REPEAT")
_LONGEST_QUERY = 2**16  # to look into; a longer one is taken for a write
_HEAD = 1000
_SHOWN = 200

_remembered_tokens = lru_cache(maxsize=32)(tokenize)  # a subject sends its long catalog queries again and again


def beginning(text: str) -> str:
    """As much as names a statement. A long comment may come before it."""
    comments = _LEADING_COMMENTS.match(text)
    start = comments.end() if comments else 0
    return text[start : start + _HEAD]


def head(text: str, dialect: str) -> list[str]:
    """Its first words, past any comment."""
    start = beginning(text)
    if start[:1].isalpha():
        return _WORD.findall(start[:200].upper())
    return [token.word or token.text.upper() for token in _start(start, dialect) if token.word != "("]


def verb(text: str, dialect: str) -> str:
    return next(iter(head(text, dialect)), "")


def only_reads(text: str, dialect: str, routines: Set[str]) -> bool:
    """False when in doubt, which costs a kill point and hides none."""
    if _QUERIES.isdisjoint(head(text, dialect)[:1]) or len(text) > _LONGEST_QUERY:
        return False
    words = _WORD.findall(text.upper())
    if "COPY" in words and "STDOUT" not in words:
        return False
    if _WRITING.isdisjoint(words) and routines.isdisjoint(words):
        return True
    try:
        tokens = _remembered_tokens(text.rstrip().rstrip(";"), dialect)
    except UnreadableError:
        return False
    return not any(
        (token.word in _WRITING and before.word not in ("FOR", "KEY"))
        or (token.word == "(" and before.text.upper() in routines)
        for before, token in pairwise(tokens)
    )


def routine_made(text: str, dialect: str) -> set[str]:
    """The words among which is the name of the function that it creates."""
    words = head(text, dialect)
    if words[:1] != ["CREATE"] or "FUNCTION" not in words:
        return set()
    name = words.index("FUNCTION") + 1
    return set(words[name : name + 4])


def ends(text: str, dialect: str) -> list[int]:
    """Where each statement of a request ends. The body of a trigger or a routine is part of one."""
    try:
        tokens = tokenize(text, dialect) if len(text) > _LONGEST_QUERY else _remembered_tokens(text, dialect)
    except UnreadableError:
        return [len(text)]
    words = ["", *(token.word for token in tokens), "", ""]
    found: list[int] = []
    first: str | None = None
    depth = 0
    for token, before, word, after, later in zip(tokens, words, words[1:], words[2:], words[3:], strict=False):
        if word == ";" and depth <= 0:
            if first is not None:
                found.append(token.end)
            first, depth = None, 0
            continue
        if first is None:
            first = "BLOCK" if (word, after) == ("BEGIN", "NOT") and dialect == "mysql" else word  # BEGIN NOT ATOMIC
        if first not in ("CREATE", "BLOCK"):
            continue
        if word in ("(", "BEGIN") or (word == "CASE" and before != "END"):
            depth += 1
        elif word == ")" or (word == "END" and after not in _BLOCKS_WITHOUT_BEGIN and (after, later) != ("FOR", ";")):
            depth -= 1
    return found if first is None else [*found, len(text)]


def shape(text: str, dialect: str) -> str:
    """On one line, short, and without its values: they may be passwords, or a user's rows."""
    shown, end = "", 0
    for token in _start(text, dialect):
        if token.start >= end:
            is_value = token.kind == "literal" or (token.kind == "word" and token.text[0].isdigit())
            is_value = is_value and not shown.endswith("$")
            if token.start > end:
                shown += " "
            shown += "?" if is_value else text[token.start : token.end]
            end = token.end
    shown = " ".join(shown.split()).rstrip(";")
    return shown if len(shown) <= _SHOWN else f"{shown[:_SHOWN]}..."


def _start(text: str, dialect: str) -> list[Token]:
    """The tokens of a text that may have been cut inside a quote."""
    quotes = [found.start() for found in re.finditer(r"""['"`]|/\*|\$\w*\$""", text)]
    for end in (len(text), *reversed(quotes)):
        with suppress(UnreadableError):
            return tokenize(text[:end], dialect)
    return []

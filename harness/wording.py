"""Phrases that messages share."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def rows(count: int) -> str:
    return counted(count, "row")


def guess(name: str, valid: Iterable[str]) -> str:
    from difflib import get_close_matches

    matches = get_close_matches(name, list(valid), n=1)
    return f"Did you mean {matches[0]!r}? " if matches else ""


def nearest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name: the likeliest one, then all of them."""
    names = list(valid)
    return f"{guess(name, names)}Valid: {', '.join(names) or 'none'}."


def some_of(names: Sequence[str], most: int = 3) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed

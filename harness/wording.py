"""Phrases that messages share."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def guess(name: str, valid: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"Did you mean {match!r}? " for match in get_close_matches(name, list(valid), n=1))


def nearest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name: the likeliest one, then all of them."""
    names = list(valid)
    return f"{guess(name, names)}Valid: {', '.join(names) or 'none'}."

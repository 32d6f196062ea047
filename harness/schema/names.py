"""The ways in which engines match names. Two names are one if they fold to the same text."""

from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase

Fold = Callable[[str], str]

_ASCII_TO_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)


def keep_case(name: str) -> str:
    return name


def fold_ascii(name: str) -> str:
    """É and é stay apart."""
    return name.lower() if name.isascii() else name.translate(_ASCII_TO_LOWER)


def fold_all(name: str) -> str:
    return name.lower()

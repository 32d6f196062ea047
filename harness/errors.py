"""Errors that a user reads. Each names its cause and the way out, and carries its exit status."""

from collections.abc import Iterable


class HarnessError(Exception):
    """Something could not run."""

    exit_status = 3


class InputError(HarnessError):
    """Bad usage, config or input."""

    exit_status = 2


class UnavailableError(HarnessError):
    """An engine cannot be had on this machine."""


def guess(name: str, valid: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"Did you mean {match!r}? " for match in get_close_matches(name, list(valid), n=1))


def nearest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about a misspelt name: the likeliest one, then all of them."""
    names = list(valid)
    return f"{guess(name, names)}Valid: {', '.join(names) or 'none'}."


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. {nearest(name, valid)}")


def missing_extra(what: str, extra: str) -> UnavailableError:
    return UnavailableError(
        f"{what} needs the {extra!r} extra: run pip install '.[{extra}]' in a clone of upgrade-harness."
    )

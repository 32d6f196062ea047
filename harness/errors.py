"""Errors that a user reads. Each names its cause and the way out, and carries its exit status."""

from collections.abc import Iterable

from harness.wording import nearest


class HarnessError(Exception):
    """Something could not run."""

    exit_status = 3


class InputError(HarnessError):
    """Bad usage, config or input."""

    exit_status = 2


class UnavailableError(HarnessError):
    """An engine cannot be had on this machine."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. {nearest(name, valid)}")


def missing_extra(what: str, extra: str) -> UnavailableError:
    return UnavailableError(
        f"{what} needs the {extra!r} extra: run pip install '.[{extra}]' in a clone of upgrade-harness."
    )

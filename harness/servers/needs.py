"""What a server must have, beyond its engine and version."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    """Cells with equal needs share a server."""


USUAL = Needs()

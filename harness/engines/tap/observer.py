"""What a tap can tell of a subject, and how to stop the subject."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cut:
    """How to make a commit the last thing in its request."""

    spot: int
    statements: int


class StoppedError(Exception):
    """An observer raises this to have the subject killed before it hears anything more."""


class Observer:
    """Override what you need. Calls come one at a time from the tap's threads, and the subject waits for each.

    A spot is a numbered moment at which the subject may be about to write.
    """

    follows_commits = False  # without it, only the first three methods are sure to be called

    def step_began(self, name: str) -> None:
        return

    def ran(self, text: str, seconds: float, statements: int) -> None:
        """A server has answered a request."""

    def refused(self, text: str, error: str) -> None:
        """A server has answered a statement with an error."""

    def reached(self, spot: int) -> None:
        return

    def requested(self, text: str) -> None:
        """A request that may write is about to go to the server."""

    def looked(self) -> None:
        """The subject has read something."""

    def began_writing(self, spot: int, statement: str) -> None:
        return

    def uncommitted(self, statement: str) -> None:
        """The subject has written, and its transaction is still open."""

    def committed(self, statement: str, cut: Cut | None) -> None:
        """`statement` is the last that wrote, where that is known."""

    def cut_at(self, spot: int) -> int | None:
        """How many statements of this request to let through, if the observer will stop the subject among them."""
        return None

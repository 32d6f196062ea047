"""The observers that watch every step: one counts its statements, and one keeps what the server refused."""

import heapq
from collections import deque
from dataclasses import dataclass

from harness.engines.tap.observer import Observer
from harness.engines.tap.statements import shape
from harness.engines.tap.watcher import KEPT_TEXT
from harness.results import Statements, TimedStatement

_SLOWEST = 5
_KEPT_ERRORS = 20
_TIDYING_UP = 5  # statements that a tool may send after the error that ends it, to roll back and unlock


class Statistics(Observer):
    def __init__(self) -> None:
        self.count = 0
        self._slowest: list[tuple[float, str]] = []

    def ran(self, text: str, seconds: float, statements: int) -> None:
        self.count += statements
        keep = heapq.heappush if len(self._slowest) < _SLOWEST else heapq.heappushpop
        keep(self._slowest, (seconds, text[:KEPT_TEXT]))

    def statements(self, dialect: str) -> Statements | None:
        if not self.count:
            return None
        slowest = sorted(self._slowest, reverse=True)
        return Statements(self.count, tuple(TimedStatement(shape(text, dialect), round(s, 4)) for s, text in slowest))


@dataclass(frozen=True)
class ServerError:
    statement: str
    message: str


class ServerErrors(Observer):
    """Of the last step. Tools provoke errors to find things out, so not every error is the cause of a failure."""

    def __init__(self) -> None:
        self._errors: deque[ServerError] = deque(maxlen=_KEPT_ERRORS)
        self._requests_since = 0

    def step_began(self, name: str) -> None:
        self._errors.clear()

    def ran(self, text: str, seconds: float, statements: int) -> None:
        self._requests_since += 1

    def refused(self, text: str, error: str) -> None:
        self._errors.append(ServerError(text[: 4 * KEPT_TEXT], error))
        self._requests_since = 0

    def behind(self, output: str) -> ServerError | None:
        """The last that the step printed, or else one that came just before its end."""
        for error in reversed(self._errors):
            if error.message in output:
                return error
        if self._errors and self._requests_since <= _TIDYING_UP:
            return self._errors[-1]
        return None

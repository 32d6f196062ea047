"""Pass on what a tap sees of one attempt to its observers."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.engines.database import Database
from harness.engines.tap.observer import Cut, Observer, StoppedError

KEPT_TEXT = 400  # characters of a statement

Method = Literal["wire", "system-calls", "timed"]


@dataclass(frozen=True)
class Tapped:
    """What a step needs in order to be watched."""

    database: Database
    environment: dict[str, str] = field(default_factory=dict)
    filter: dict[str, object] | None = None  # for the launcher to put on its system calls


class Watcher:
    def __init__(self, observers: Sequence[Observer], routines: Collection[str], kill: Callable[[], None]) -> None:
        self.routines = {*map(str.upper, routines)}  # a SELECT that names one may write
        self.for_trial = any(observer.follows_commits for observer in observers)
        self.method: Method = "timed"  # until a tap says that it sees
        self.turned_away = False  # a client left without logging in, perhaps for want of TLS
        self.is_stopped = False
        self.failure: Exception | None = None
        self.observers, self._kill = observers, kill
        self._spots = 0
        self._lock = threading.RLock()

    def fail(self, error: Exception) -> None:
        """A fault of the tap or of an observer. The subject is blameless, and must not be left waiting."""
        self.failure = self.failure or error
        self._kill()

    def step_began(self, name: str) -> None:
        self._tell(lambda observer: observer.step_began(name))

    def ran(self, text: str, seconds: float, statements: int = 1) -> None:
        self._tell(lambda observer: observer.ran(text, seconds, statements))

    def refused(self, text: str, error: str) -> None:
        self._tell(lambda observer: observer.refused(text, error))

    def spot(self) -> int:
        with self._lock:
            self._spots += 1
            self._tell(lambda observer: observer.reached(self._spots))
            return self._spots

    def cut_at(self, spot: int | None) -> int | None:
        if spot is None:
            return None
        return min(filter(None, (observer.cut_at(spot) for observer in self.observers)), default=None)

    def requested(self, text: str) -> None:
        self._tell(lambda observer: observer.requested(text))

    def looked(self) -> None:
        self._tell(lambda observer: observer.looked())

    def began_writing(self, spot: int, statement: str) -> None:
        self._tell(lambda observer: observer.began_writing(spot, statement[:KEPT_TEXT]))

    def uncommitted(self, statement: str) -> None:
        self._tell(lambda observer: observer.uncommitted(statement[:KEPT_TEXT]))

    def committed(self, statement: str, cut: Cut | None = None) -> None:
        self._tell(lambda observer: observer.committed(statement[:KEPT_TEXT], cut))

    def _tell(self, tell: Callable[[Observer], None]) -> None:
        with self._lock:
            if self.is_stopped:
                raise StoppedError
            try:
                for observer in self.observers:
                    tell(observer)
            except StoppedError:
                self.is_stopped = True
                self._kill()
                raise

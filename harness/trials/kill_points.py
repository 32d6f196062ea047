"""Where an upgrade can be killed, and the observers that list those places and kill it at one."""

from contextlib import ExitStack
from dataclasses import dataclass

from harness.engines.database import Database
from harness.engines.locking import Locking
from harness.engines.tap.observer import Cut, Observer, StoppedError
from harness.engines.tap.statements import beginning


@dataclass(frozen=True)
class Point:
    """A place to kill at: behind a commit, inside the first transaction, or halfway through a statement."""

    number: int
    step: str = ""
    statement: str = ""  # the last that wrote, where known
    is_committed: bool = True
    cut: Cut | None = None
    is_halfway: bool = False


class KillPoints(Observer):
    """Lists the points, and has the subject killed at `target`."""

    follows_commits = True

    def __init__(self, locking: Locking, target: Point | None = None) -> None:
        self.points: list[Point] = []
        self._locking, self._target, self._step = locking, target, ""

    def step_began(self, name: str) -> None:
        self._step = name

    def requested(self, text: str) -> None:
        if self._locking.can_stop_halfway(text):
            self._add(Point(len(self.points) + 1, self._step, beginning(text), is_committed=False, is_halfway=True))

    def uncommitted(self, statement: str) -> None:
        """All such moments roll back to the last commit, so one before the first stands for them."""
        if not self.points:
            self._add(Point(1, self._step, statement, is_committed=False))

    def committed(self, statement: str, cut: Cut | None) -> None:
        self._add(Point(len(self.points) + 1, self._step, statement, cut=cut))

    def cut_at(self, spot: int) -> int | None:
        cut = self._target.cut if self._target else None
        return cut.statements if cut and cut.spot == spot else None

    def _add(self, point: Point) -> None:
        self.points.append(point)
        if self._target and self._target.number == point.number:
            self._reach(point)

    def _reach(self, point: Point) -> None:
        raise StoppedError


class HalfwayKill(KillPoints):
    """The server would finish the statement of a dead client, so it is cancelled, and the subject killed after that."""

    def __init__(self, target: Point, database: Database, clean_up: ExitStack) -> None:
        super().__init__(database.engine.locking, target)
        self._database, self._clean_up = database, clean_up
        self._is_due = False

    def ran(self, text: str, seconds: float, statements: int) -> None:
        if self._is_due and self._locking.can_stop_halfway(text):
            raise StoppedError

    def _reach(self, point: Point) -> None:
        self._clean_up.enter_context(self._locking.stopping_halfway(self._database))
        self._is_due = True

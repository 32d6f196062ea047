"""How long a step has had nothing to compute. A busy machine slows a step down, but does not make it idle."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.run.launchers import Launcher


class IdleClock:
    """It samples, so it must be read often. Without /proc, all time is idle."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._idle, self._last = launcher, 0.0, time.monotonic()

    def read(self) -> float:
        now = time.monotonic()
        if (pid := self._launcher.pid) and not any(state in "RD" for state in _states(pid, is_root=True)):
            self._idle += now - self._last
        self._last = now
        return self._idle


def _states(pid: int, *, is_root: bool = False) -> Iterator[str]:
    """Of each thread of a process and of its descendants."""
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children = (task / "children").read_text().split() if (task / "children").exists() else []
                if not (is_root and children):  # the launcher wakes now and then to look at its step
                    yield chr((task / "stat").read_bytes().rpartition(b") ")[2][0])
                for child in children:
                    yield from _states(int(child))

"""Divide a cell's time between the subject and the harness."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from harness.results import Seconds


class Clock:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._subject = self._not_ours = 0.0
        self._steps_running, self._since = 0, 0.0
        self._lock = threading.Lock()

    def read(self) -> Seconds:
        return Seconds(self._subject, time.monotonic() - self._started - self._not_ours - self._subject)

    def add(self, elsewhere: Seconds) -> None:
        """Work that was done for the cell while it waited."""
        self._subject += elsewhere.subject
        self._not_ours -= elsewhere.subject + elsewhere.harness

    @contextmanager
    def waiting(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self._not_ours += time.monotonic() - started

    @contextmanager
    def subject_running(self) -> Iterator[None]:
        """The time in which two steps run together counts once."""
        with self._lock:
            if not self._steps_running:
                self._since = time.monotonic()
            self._steps_running += 1
        try:
            yield
        finally:
            with self._lock:
                self._steps_running -= 1
                if not self._steps_running:
                    self._subject += time.monotonic() - self._since

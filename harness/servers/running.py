"""A server that answers."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.engines import Database, DatabaseError
from harness.errors import UnavailableError

START_SECONDS = 180
_SILENT_SECONDS = 30


class ServerStoppedError(UnavailableError):
    """A server stopped before it answered."""

    def __str__(self) -> str:
        return f"the server stopped: {super().__str__()}"


@dataclass(frozen=True)
class Running:
    admin: Database
    disposable: bool  # it goes with the run, and all its databases with it
    folder: Path | None = None  # where its files stay under --keep
    is_ours: bool = True  # False for one that the user named
    end_of_log: Callable[[], str | None] = lambda: None  # the end of its log, once it has stopped


def wait_for(admin: Database, end_of_log: Callable[[], str | None]) -> None:
    started, has_spoken = time.monotonic(), False
    while True:
        try:
            admin.connect().close()
        except DatabaseError as error:
            if (words := end_of_log()) is not None:
                raise ServerStoppedError(words) from None
            waited = time.monotonic() - started
            if waited > START_SECONDS:
                raise UnavailableError(f"the server did not answer in {START_SECONDS} s. {error}") from None
            if waited > _SILENT_SECONDS and not has_spoken:
                print(f"Waiting up to {START_SECONDS} s for the new server. {error}", file=sys.stderr, flush=True)
                has_spoken = True
            time.sleep(0.02)
        else:
            return

"""A server that answers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.engines import Database, DatabaseError
from harness.errors import UnavailableError

START_SECONDS = 180


@dataclass(frozen=True)
class Running:
    admin: Database
    disposable: bool  # it goes with the run, and all its databases with it
    folder: Path | None = None  # where its files stay under --keep
    is_ours: bool = True  # False for one that the user named


def wait_for(admin: Database, has_died: Callable[[], str | None]) -> None:
    """`has_died` gives the server's last words once it has stopped."""
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            admin.connect().close()
        except DatabaseError as error:
            if (words := has_died()) is not None:
                raise UnavailableError(f"the server stopped: {words}") from None
            if time.monotonic() > deadline:
                raise UnavailableError(f"the server did not answer in {START_SECONDS} s. {error}") from None
            time.sleep(0.05)
        else:
            return

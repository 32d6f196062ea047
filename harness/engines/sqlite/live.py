"""Copy a SQLite file in one consistent state, though an application may be writing to it."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from harness.engines.base import Database
from harness.engines.dumping import LOCK_SECONDS
from harness.engines.host import Charset, Host
from harness.engines.registry import get_engine
from harness.engines.sqlite import uri_of, versions
from harness.errors import InputError

_CLOCK_TICK = 0.05  # seconds, within which two writes may leave a file the same time

logger = logging.getLogger(__name__)


def copy_of(path: Path, host: Host) -> Database:
    """By its bytes if nothing writes to it, for even a reader writes beside a file. Otherwise as one of its readers."""
    source, before = Database(get_engine("sqlite"), str(path)), _times(path)
    time.sleep(_CLOCK_TICK)
    try:
        if _times(path) == before:
            copy = host.clone(source)
            if _times(path) == before:
                return copy
    except (InputError, FileNotFoundError) as error:
        logger.debug("%s is being written, so it is copied through a connection: %s", path, error)
    copy = host.create(Charset())
    with (
        source.engine.translating_errors(),
        closing(sqlite3.connect(uri_of(str(path), read_only=True), timeout=LOCK_SECONDS, uri=True)) as reader,
        closing(sqlite3.connect(copy.name)) as writer,
    ):
        reader.executescript("BEGIN; PRAGMA schema_version")  # the backup would wait for ever
        reader.backup(writer)
    versions.note_writer(copy.name, versions.writer_of(str(path)))  # the copy's header names ours
    return copy


def _times(path: Path) -> list[int]:
    found = []
    for suffix in ("", "-wal", "-journal"):
        try:
            found.append(Path(f"{path}{suffix}").stat().st_mtime_ns)
        except FileNotFoundError:
            logger.debug("There is no %s%s.", path, suffix)
    return found

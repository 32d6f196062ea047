"""Notice a database that a newer SQLite wrote and ours cannot read. Node, Go and Rust subjects bundle their own."""

import logging
import re
import sqlite3
from importlib import import_module
from pathlib import Path
from typing import Any

from harness.engines.host import is_scratch_name
from harness.errors import HarnessError

Version = tuple[int, ...]

OURS: Version = sqlite3.sqlite_version_info

_VERSION_IN_HEADER = slice(96, 100)
_NOTE = ".sqlite-version"  # beside a scratch database, so that it goes along to each clone
_SCHEMA = "SELECT type, name, rootpage, CAST(sql AS BLOB) FROM sqlite_master"
_IN_ANY_VERSION = re.compile(
    r"no such (table: (?!(main\.)?(jsonb_|pragma_))|column|index|module|collation|tokenizer)|already exists|ambiguous"
    r"|circularly defined|expected \d+ columns|same number of result columns|constraint failed|datatype mismatch"
    r"|values? (for|were supplied)|has no column|authoriz|is locked|disk |not a database|transaction|incomplete input"
)
_NEW_FUNCTIONS: dict[str, Version] = {
    "unixepoch|format": (3, 38, 0),
    "unhex": (3, 41, 0),
    "json_error_position": (3, 42, 0),
    "octet_length|timediff": (3, 43, 0),
    "concat|concat_ws|string_agg": (3, 44, 0),
    r"jsonb\w*": (3, 45, 0),
    "json_pretty": (3, 46, 0),
    "if": (3, 48, 0),
    "unistr_quote": (3, 50, 0),
}
_MOST_KNOWN = 1000

logger = logging.getLogger(__name__)
_readable: set[int] = set()  # hashes of the schemas that ours reads whole


def may_be_too_new(error: Exception) -> bool:
    """Whether another version might accept what this one refused."""
    return isinstance(error, sqlite3.Error) and not _IN_ANY_VERSION.search(str(error))


def what_ours_cannot_read(connection: sqlite3.Connection) -> str | None:
    try:
        schema = tuple(connection.execute(_SCHEMA))
    except sqlite3.Error as error:
        return str(error) if may_be_too_new(error) else None
    if hash(schema) in _readable:
        return None
    problem = _first_unreadable(connection, schema)
    if problem is None and len(_readable) < _MOST_KNOWN:
        _readable.add(hash(schema))
    return problem


def _first_unreadable(connection: Any, schema: tuple[Any, ...]) -> str | None:
    # Compiling the integrity check compiles every index, check and generated column.
    queries = {"an index or a table": "EXPLAIN PRAGMA integrity_check"}
    for kind, name, page, _ in schema:
        if kind == "view" or (kind == "table" and not page):
            quoted = name.replace('"', '""')
            queries[f"the {kind} {name}"] = f'SELECT * FROM "{quoted}" LIMIT 0'
    for what, query in queries.items():
        try:
            connection.execute(query).close()
        except (sqlite3.Error, UnicodeError) as error:
            if may_be_too_new(error):
                return f"{what}: {error}"
            logger.debug("No version of SQLite could read %s: %s", what, error)
    return None


def writer_of(path: str) -> Version:
    """The newest SQLite that is known to have written it.

    Closing a file drops the whole process's locks on it, so ask only when no connection is open.
    """
    with Path(path).open("rb") as file:
        number = int.from_bytes(file.read(_VERSION_IN_HEADER.stop)[_VERSION_IN_HEADER])
    last = (number // 1_000_000, number // 1000 % 1000, number % 1000)
    return max(last, parsed(_note_of(path).read_text())) if is_noted(path) else last


def is_noted(path: str) -> bool:
    return is_scratch_name(path) and _note_of(path).exists()


def note_writer(path: str, version: Version) -> None:
    """The header names only the last writer, which may soon be an older one."""
    if version > OURS and is_scratch_name(path) and not is_noted(path):
        _note_of(path).write_text(spelt(version))


def _note_of(path: str) -> Path:
    return Path(path).with_name(_NOTE)


def apsw_version() -> Version | None:
    """Of the SQLite that APSW carries, if that is newer than ours."""
    try:
        version = parsed(import_module("apsw").sqlite_lib_version())
    except ImportError as error:
        logger.debug("There is no newer SQLite to fall back on: %s", error)
        return None
    return version if version > OURS else None


def open_newer(uri: str) -> Any:
    from harness.engines.sqlite.newer import ApswConnection

    return ApswConnection(uri)


def what_apsw_cannot_read(uri: str) -> str | None:
    connection = open_newer(uri)
    try:
        return _first_unreadable(connection, tuple(connection.execute(_SCHEMA)))
    except sqlite3.Error as error:
        return str(error)
    finally:
        connection.close()


def needed_for(error: Exception) -> Version | None:
    """The version that brought the function which an error misses."""
    for names, version in _NEW_FUNCTIONS.items():
        if re.search(rf"no such function: ({names})\b", str(error), re.IGNORECASE):
            return version
    return None


def too_old(cause: str, needed: Version) -> HarnessError:
    ours = spelt(apsw_version() or OURS)
    return HarnessError(
        f"{cause} The harness has SQLite {ours}. Give it {spelt(needed)} or later: pip install --upgrade apsw."
    )


def parsed(version: str) -> Version:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])


def spelt(version: Version) -> str:
    return ".".join(map(str, version))

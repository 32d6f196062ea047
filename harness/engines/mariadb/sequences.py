"""MariaDB's sequences, and the columns that draw on them."""

import logging
import re
from collections.abc import Iterator

from harness.engines.base import Database, Session
from harness.engines.bulk import present
from harness.engines.counters import IdCounter, last_id
from harness.engines.mysql.clone import named
from harness.engines.session import DatabaseError
from harness.schema import Catalog, Column, Definition

logger = logging.getLogger(__name__)

_NAME = "`(?:[^`]|``)+`"
_BARE_NEXTVAL = re.compile(rf"nextval\(({_NAME})\)")
_DEFAULTS = """
    SELECT column_default FROM information_schema.columns
    WHERE table_schema = DATABASE() AND column_default LIKE '%val(%'"""
_RUN_OUT = "4084"
_SECONDS_TO_WAIT = 30


def definitions(session: Session) -> Iterator[Definition]:
    for name in sorted(named(session, "SEQUENCE")):
        source = session.quote(name)
        state = session.records(f"SELECT * FROM {source}")[0]
        attributes = present(
            start=str(state["start_value"]),
            increment=str(state["increment"]),
            min=str(state["minimum_value"]),
            max=str(state["maximum_value"]),
            cache=str(state["cache_size"]),
            cycle=bool(state["cycle_option"]),
        )
        yield Definition("sequence", name, attributes, source=source)


def drawn_on(column: Column) -> str | None:
    """The quoted name of the sequence whose values the column takes unchanged."""
    found = _BARE_NEXTVAL.fullmatch(column.default.text) if column.default else None
    return found[1] if found else None


def missing(session: Session) -> set[str]:
    """The quoted names of the sequences that a default draws on, and that are gone."""
    call = re.compile(rf"val\({re.escape(session.quote(session.database.name))}\.({_NAME})")
    used = {source for default in session.values(_DEFAULTS) for source in call.findall(default)}
    return used - set(map(session.quote, named(session, "SEQUENCE")))


def counters(session: Session, catalog: Catalog) -> Iterator[IdCounter]:
    for sequence in catalog.of_kind("sequence"):
        following = next_value(session, sequence.name)
        step = int(str(sequence.attributes["increment"])) or 1  # 0 stands for the server's auto_increment_increment
        users = [(t, c) for t in catalog.tables.values() for c in t.columns if drawn_on(c) == sequence.source]
        for table, column in users:
            if column.kind.family in ("integer", "decimal"):
                extreme = f"{'max' if step > 0 else 'min'}({session.quote(column.name)})"
                furthest = session.value(f"SELECT {extreme} FROM {table.source}")
                yield IdCounter(
                    table.name, column.name, following, furthest, step, last=last_id(sequence, step, column)
                )
        if not users:
            yield IdCounter(sequence.name, sequence.name, following, None, step, last=last_id(sequence, step, None))


def next_value(session: Session, name: str) -> int:
    """The server shows only where its cache ends, up to a thousand values on. On our own copies we empty the cache."""
    source = session.quote(name)
    # A transaction's own lock on the sequence would keep the writer waiting.
    if session.database.is_scratch and session.value(f"SELECT cache_size > 1 AND NOT @@in_transaction FROM {source}"):
        with Database.of(session).connect() as writer:
            _empty_cache(writer, source)
    return int(session.value(f"SELECT next_not_cached_value FROM {source}"))


def _empty_cache(writer: Session, source: str) -> None:
    """Draw the next value and put it back. Cells share the old store, so they take turns."""
    writer.execute(f"LOCK TABLES {source} WRITE WAIT {_SECONDS_TO_WAIT}")
    try:
        drawn = writer.value(f"SELECT NEXTVAL({source})")
    except DatabaseError as error:
        if error.code != _RUN_OUT:
            raise
        logger.debug("A sequence has nothing left to cache: %s", error)
    else:
        writer.execute(f"ALTER SEQUENCE {source} RESTART WITH {drawn}")


def recreation(session: Session, name: str) -> list[str]:
    """The statements that make it again in another database, about to give the same value."""
    source = session.quote(name)
    created = session.rows(f"SHOW CREATE SEQUENCE {source}")[0][1]
    return [created, f"DO SETVAL({source}, {next_value(session, name)}, 0)"]

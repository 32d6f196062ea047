"""Open a SOURCE for reading: a database URL, a store folder, a dump or a SQLite file."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.engines import Database, database_at, get_engine
from harness.engines.databases import Databases
from harness.engines.registry import as_served
from harness.errors import InputError
from harness.run.server_pool import ServerPool
from harness.stores.store import Store, load_store

logger = logging.getLogger(__name__)


@contextmanager
def opened(sources: Sequence[str], engine: str | None, pool: ServerPool, superuser: bool) -> Iterator[list[Databases]]:
    """All on one engine. Files are restored into scratch databases, so nothing of the user's is written."""
    given = [get_engine(engine).name] if engine else []
    found = [_find(source, given) for source in sources]
    if not given:
        leader = max(found, key=_certainty)
        found = [_following(source, leader) for source in found]
        _warn_of_guess(leader)
    common = given or engines_of(found[0])
    for source in found:
        common = [name for name in common if is_on(source, name)]
    if not common:
        problem = f"That is not for {engine}." if given else "These are not on one engine."
        raise InputError(" ".join([problem, *map(describe, found)]))
    with pool:
        yield [
            pool.restore_all(each, common[0], superuser)[0] if isinstance(each, Store) else Databases.of(each)
            for each in found
        ]


def find(source: str, engines: Sequence[str]) -> Database | Store:
    found = _find(source, engines)
    _warn_of_guess(found)
    return found


def _certainty(source: Database | Store) -> float:
    return source.guess_weight if isinstance(source, Store) and source.is_guess else math.inf


def _following(source: Database | Store, leader: Database | Store) -> Database | Store:
    """A dump with no sure mark takes its partner's engine."""
    if source is leader or not isinstance(source, Store) or not source.is_guess:
        return source
    hint = leader.hint if isinstance(leader, Store) else ""
    return replace(load_store(source.path, engines_of(leader)[:1]), hint=hint)


def _warn_of_guess(source: Database | Store) -> None:
    if isinstance(source, Store) and source.hint:
        logger.warning("%s", source.hint)


def _find(source: str, engines: Sequence[str]) -> Database | Store:
    path = Path(source)
    if re.match(r"[\w+]+://|file:", source):
        database = database_at(source)
        if database.engine.server_spec:
            if not database.name and database.engine.has_sessions:
                raise InputError(f"The URL {database.label} names no database. Add /NAME to it.")
            return as_served(database)
        path = Path(database.name)
    store = load_store(path, engines)
    if store.born:
        raise InputError(f"{path} is born by a subject during a run, so there is nothing to read. Use `run --keep`.")
    return store


def engines_of(source: Database | Store) -> list[str]:
    return list(source.dumps) if isinstance(source, Store) else [source.engine_name]


def is_on(source: Database | Store, engine: str) -> bool:
    return source.runs_on(engine) if isinstance(source, Store) else source.engine_name == engine


def describe(source: Database | Store) -> str:
    if isinstance(source, Store):
        return f"{source.path} is for {', '.join(source.dumps)}: {source.why_not}."
    return f"{source.label} is on {source.engine_name}."

"""Where the database to record comes from."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.engines import Database, DatabaseError, get_engine
from harness.engines.databases import Databases
from harness.engines.host import Charset
from harness.engines.sqlite.live import copy_of
from harness.errors import HarnessError, InputError
from harness.run import sources
from harness.run.server_pool import ServerPool
from harness.run.steps import Steps
from harness.run.subject import SubjectRunner
from harness.stores import dumps
from harness.stores.manifest import DumpSource
from harness.stores.store import Store
from harness.suite.model import Suite
from harness.validation import validate

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Origin:
    engine: str  # a label, with any version
    source: DumpSource
    made: str
    open: Callable[[ServerPool], Database]
    is_live: bool = False
    release: str = ""
    masked: Sequence[str] = ()

    @property
    def dump_kind(self) -> str:
        return get_engine(self.engine).dump_kind


def of_source(source: str, engines: Sequence[str], superuser: bool) -> list[Origin]:
    """A store folder gives each of its dumps, unless engines are named."""
    found = sources.find(source, engines)
    for engine in engines:
        if not sources.is_on(found, get_engine(engine).name):
            raise InputError(f"That is not for {engine}. {sources.describe(found)}")
    return [_origin(found, engine, superuser) for engine in engines or sources.engines_of(found)]


def of_commands(
    commands: Sequence[str], engines: Sequence[str], superuser: bool, timeout: float | None, reads_database_url: bool
) -> list[Origin]:
    if not engines:
        raise InputError("--populate needs an engine to run on. Give --engine sqlite, postgres or mysql.")
    names = [f"populate-{number}" if len(commands) > 1 else "populate" for number in range(1, len(commands) + 1)]
    subject = {
        "upgrade": [{"run": command, "name": name} for command, name in zip(commands, names, strict=True)],
        "reads_database_url": reads_database_url,
        **({"timeout": timeout} if timeout else {}),
    }
    try:
        suite = validate(Suite, {"subject": subject, "superuser": superuser}, "--populate")
    except InputError as error:
        raise InputError(str(error).replace("subject.upgrade", "its command")) from None
    made = "Recorded after a populate command."
    return [Origin(engine, "recorded", made, partial(_populated, suite, engine)) for engine in engines]


def _origin(found: Database | Store, engine: str, superuser: bool) -> Origin:
    if not isinstance(found, Store):
        return Origin(engine, "recorded", "Recorded from a live database.", lambda _: found, is_live=True)
    dump = found.dump(engine)
    if found.path.is_file() and dumps.is_sqlite_file(dump.path, packed=False):
        return Origin(engine, "recorded", "Recorded from a SQLite file.", partial(_copied, dump.path, engine))
    return Origin(
        engine,
        dump.entry.source,
        found.made,
        lambda scratch: scratch.restore(found, engine, superuser),
        release=found.release,
        masked=dump.entry.masked,
    )


def _copied(path: Path, engine: str, scratch: ServerPool) -> Database:
    try:
        return copy_of(path.resolve(), scratch.host(engine))
    except DatabaseError as error:
        raise InputError(f"{path} cannot be read as a database: {error}") from None


def _populated(suite: Suite, engine: str, scratch: ServerPool) -> Database:
    (posture,) = suite.postures
    host = scratch.host(engine, suite.settings(posture, engine))
    with closing(SubjectRunner(suite, Path.cwd(), scratch.folder.path)) as subject:
        if subject.withheld:
            logger.warning(
                "Withheld from the command, as they could lead to a real database: %s.", ", ".join(subject.withheld)
            )
        steps = Steps(subject, host, posture, engine)
        databases, attempt = steps.run_on_new("upgrade", lambda: Databases.of(host.create(Charset())))
    if not attempt.succeeded:
        said = f"On {engine}, {attempt.problem}, so nothing was written{attempt.explanation or '.'}"
        raise HarnessError(attempt.secrets.hide(said).replace("\n", "\n  "))
    database = databases.main
    with database.connect(read_only=True) as session:
        if not session.catalog().tables:
            raise InputError(
                f"On {engine}, the command succeeded and left its database empty: it may have used another one."
            )
    return database

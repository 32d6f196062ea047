"""Create, clone and drop a set of scratch databases."""

import logging
from collections.abc import Iterable, Mapping

from harness.engines import Database
from harness.engines.databases import MAIN, Databases
from harness.engines.host import Charset, Host
from harness.errors import HarnessError

logger = logging.getLogger(__name__)


def completed(
    host: Host, present: Mapping[str, Database], names: Iterable[str], charset: str | None = None
) -> Databases:
    """With an empty database for `main` and for each of the names, where there is none."""
    members = dict(present)
    for name in (MAIN, *names):
        if name not in members:
            members[name] = host.create(Charset(charset))
    return Databases(members)


def is_empty(database: Database) -> bool:
    with database.connect(read_only=True) as session:
        return not session.catalog().tables


def clone(host: Host, databases: Databases, *, keep: bool = False) -> Databases:
    return databases.map(lambda database: host.clone(database, keep=keep))


def drop(host: Host, databases: Databases) -> None:
    """A server that dies now must not cost a result. What is left goes with the server, or with the next run."""
    for database in databases.values():
        try:
            host.drop(database)
        except (HarnessError, OSError) as error:
            logger.info("Could not drop %s: %s", database.name, error)

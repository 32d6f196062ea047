"""Clone and drop a set of scratch databases."""

import logging

from harness.engines.databases import Databases
from harness.engines.host import Host
from harness.errors import HarnessError

logger = logging.getLogger(__name__)


def clone(host: Host, databases: Databases, *, keep: bool = False) -> Databases:
    return databases.map(lambda database: host.clone(database, keep=keep))


def drop(host: Host, databases: Databases) -> None:
    """A server that dies now must not cost a result. What is left goes with the server, or with the next run."""
    for database in databases.values():
        try:
            host.drop(database)
        except (HarnessError, OSError) as error:
            logger.info("Could not drop %s: %s", database.name, error)

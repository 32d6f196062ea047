"""What is wrong with a MariaDB server, or with a dump that was written for another."""

import logging
import re

from harness.engines.base import Session
from harness.engines.mysql import faults
from harness.engines.mysql.marks import version_needed
from harness.engines.session import DatabaseError

logger = logging.getLogger(__name__)

_OLDEST = (10, 6)
_UNKNOWN_COLLATION = "1273"
_OUT_OF_TIME = "1969"
_FIRST_OWN_CODE = 3000  # from here on, its numbers mean other things than MySQL's


def of_version(version: str) -> list[str]:
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        return [f"It is MariaDB {version}. Name a server of version 10.6 or later."]
    return []


def of_rights(session: Session) -> list[str]:
    try:
        session.rows("SELECT 1 FROM mysql.user LIMIT 1")
    except DatabaseError as error:
        logger.debug("Cannot list users: %s", error)
        return [f"Its user cannot list users. Grant it SELECT ON mysql.*, or {faults.own_server(session)}."]
    return []


def remedy(error: DatabaseError) -> str | None:
    if error.code == _OUT_OF_TIME:
        return "Raise max_statement_time."
    if error.code.isdigit() and int(error.code) >= _FIRST_OWN_CODE:
        return None
    return faults.remedy(error)


def advice_on(refused: str, error: DatabaseError) -> str | None:
    if error.code == _UNKNOWN_COLLATION and "_0900_" in str(error):
        return "That collation is MySQL's. Give --engine mysql, or make the dump on MariaDB"
    if error.code == _UNKNOWN_COLLATION and (needed := version_needed(refused)):
        return f"This server is too old{needed}"
    if re.search(r"\brow_start\b", str(error)):
        return "A dump with the history of its tables needs MariaDB 10.11 or later"
    return None

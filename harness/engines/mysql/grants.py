"""Give rights to the users that the harness creates on a MySQL server."""

import logging

from harness.engines.base import Session
from harness.engines.driver import DatabaseError
from harness.engines.mysql.faults import own_server
from harness.errors import HarnessError

logger = logging.getLogger(__name__)

_DENIED = ("1044", "1045", "1227")


def has_wildcards(session: Session) -> bool:
    """With partial_revokes on, % and _ in a grant are plain characters."""
    return not session.rows("SHOW GLOBAL VARIABLES WHERE variable_name = 'partial_revokes' AND value = 'ON'")


def try_to_grant(session: Session, right: str, role: str) -> bool:
    try:
        session.execute(f"GRANT {right} ON *.* TO {role}")
    except DatabaseError as error:  # few dumps need it, and their error names it
        logger.debug("Cannot grant %s: %s", right, error)
        return False
    return True


def make_superuser(session: Session, role: str) -> None:
    try:
        session.execute(f"GRANT ALL ON *.* TO {role}")
    except DatabaseError as error:
        if error.code not in _DENIED:
            raise
        raise HarnessError(
            f"The user of {session.database.label} cannot grant all rights, as `superuser` or --superuser needs: "
            f"{error}. Do without it, name a user that can, or {own_server(session)}."
        ) from None

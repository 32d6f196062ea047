"""What is wrong with a PostgreSQL server, as opposed to a dump, and what to change."""

from harness.engines.base import Session
from harness.engines.session import DatabaseError

OWN_SERVER = "unset HARNESS_POSTGRES_URL so that the harness starts a server"
LOST_CONNECTION = "08006"

_RIGHTS = "SELECT rolsuper OR rolcreatedb, rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = user"
# Our own session has set the value, so this asks for the one that it started with.
_IS_READ_ONLY = "SELECT reset_val = 'on' FROM pg_settings WHERE name = 'default_transaction_read_only'"
_ENDED = "The connection to the server ended. See its log for the cause, and try again."
_REMEDIES = {  # by SQLSTATE, or by its class
    "08": _ENDED,
    "57P": _ENDED,
    "25006": "Set default_transaction_read_only = off, and use a primary server.",
    "25P03": "Raise idle_in_transaction_session_timeout.",
    "25P04": "Raise transaction_timeout.",
    "53100": "Free some of its disk.",
    "53200": "Give it more memory, or raise max_locks_per_transaction.",
    "53300": "Raise max_connections, or run fewer cells at once.",
    "53400": "Raise the limit that it names, such as temp_file_limit.",
    "55P03": "Raise lock_timeout.",
    "57014": "Raise statement_timeout.",
    "58030": "See its log, and check its disk.",
}


def of_server(session: Session) -> list[str]:
    faults = []
    for right, is_held in zip(("CREATEDB", "CREATEROLE"), session.rows(_RIGHTS)[0], strict=True):
        if not is_held:
            faults.append(f"Its user lacks {right}. Grant that with ALTER ROLE, or {OWN_SERVER}.")
    if session.value("SELECT pg_is_in_recovery()"):
        faults.append(f"It is a standby, which takes no writes. Name a primary server, or {OWN_SERVER}.")
    elif session.value(_IS_READ_ONLY):
        faults.append(f"It is read-only. Set default_transaction_read_only = off, or {OWN_SERVER}.")
    return faults


def cautions(session: Session) -> list[str]:
    if session.value("SHOW is_superuser") == "on":
        return []
    return [
        "Its user is no superuser, so a `superuser` or `foreign_keys = false` posture, and a dump that disables "
        f"triggers or creates an untrusted extension, may stop the run. For those, {OWN_SERVER}."
    ]


def remedy(error: DatabaseError) -> str | None:
    if "shared_preload_libraries" in str(error):
        return "Add the library to shared_preload_libraries."
    for start, advice in _REMEDIES.items():
        if error.code.startswith(start):
            return advice
    return None

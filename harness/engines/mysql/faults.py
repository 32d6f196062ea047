"""What is wrong with a MySQL server, as opposed to a dump, and what to change."""

import re

from harness.engines.base import Session
from harness.engines.session import DatabaseError

_GRANT = re.compile(r"GRANT (?P<rights>.+?) ON (?P<scope>\S+)\.\* TO .*?(?P<option> WITH GRANT OPTION.*)?")
_TRUST = "Its binary log is on. Set log_bin_trust_function_creators = 1."
_ENDED = "The connection to the server ended. If the statement is large, raise max_allowed_packet. Else see its log."
_DISK = "Free some of its disk."
_CONNECTIONS = "Raise max_connections and max_user_connections, or run fewer cells at once."
_REMEDIES = {
    "1021": _DISK,
    "1037": "Give it more memory.",
    "1038": "Raise sort_buffer_size.",
    "1040": _CONNECTIONS,
    "1041": "Give it more memory.",
    "1053": _ENDED,
    "1114": _DISK,
    "1153": "Raise max_allowed_packet.",
    "1197": "Raise max_binlog_cache_size.",
    "1203": _CONNECTIONS,
    "1205": "Raise lock_wait_timeout and innodb_lock_wait_timeout.",
    "1206": "Raise innodb_buffer_pool_size.",
    "1301": "Raise max_allowed_packet.",
    "1317": "Someone stopped the statement. Try again.",
    "1418": _TRUST,
    "1419": _TRUST,
    "1785": "Set enforce_gtid_consistency = OFF.",
    "1786": "Set enforce_gtid_consistency = OFF.",
    "1836": "Set innodb_read_only = OFF.",
    "2003": "Check that it is running.",
    "2006": _ENDED,
    "2013": _ENDED,
    "3024": "Raise max_execution_time.",
    "3161": "Take the engine out of disabled_storage_engines.",
    "3750": "Set sql_require_primary_key = OFF, or give its user SESSION_VARIABLES_ADMIN with GRANT OPTION.",
    "4031": "Raise wait_timeout.",
}


def own_server(session: Session) -> str:
    return f"unset {session.engine.url_variable} so that the harness starts a server"


def of_server(session: Session) -> list[str]:
    faults, instead = [], own_server(session)
    grants = _grants(session)
    may_edit_accounts = any(grant["scope"] == "`mysql`" for grant in grants)
    if not may_edit_accounts and _global_rights(grants).isdisjoint({"CREATE USER", "ALL PRIVILEGES"}):
        faults.append(f"Its user lacks CREATE USER. Grant that, or {instead}.")
    if not any(grant["option"] for grant in grants):
        faults.append(f"Its user lacks GRANT OPTION. Grant that, or {instead}.")
    if not any(_allows_scratch_databases(grant) for grant in grants):
        faults.append(rf"Its user cannot create databases. Grant it ALL ON `harness\_%`.*, or {instead}.")
    for setting in ("super_read_only", "read_only", "innodb_read_only", "offline_mode"):
        if _is_on(session, setting):
            faults.append(f"It takes no writes from ordinary users. Set {setting} = OFF, or {instead}.")
    return faults


def cautions(session: Session) -> list[str]:
    found = []
    rights = _global_rights(_grants(session))
    if rights.isdisjoint({"SHOW_ROUTINE", "SELECT", "ALL PRIVILEGES"}):
        found.append("Its user lacks SHOW_ROUTINE, so a store with a procedure or a function cannot be cloned.")
    if _is_on(session, "log_bin") and not _is_on(session, "log_bin_trust_function_creators"):
        refused = "a subject"
        if rights.isdisjoint({"SUPER", "SET_USER_ID", "SET USER", "SET_ANY_DEFINER", "ALL PRIVILEGES"}):
            refused = "a dump or a subject"
        found.append(
            f"Its binary log is on, so {refused} cannot create a trigger or a function (error 1419). "
            "To allow that, set log_bin_trust_function_creators = 1."
        )
    return found


def remedy(error: DatabaseError) -> str | None:
    if error.code == "1290" and "read-only" in str(error):
        return "Set read_only and super_read_only to OFF."
    if error.code == "1227" and "SESSION_VARIABLES_ADMIN" in str(error):
        return "Give its user SESSION_VARIABLES_ADMIN with GRANT OPTION, or let the harness start a server."
    return _REMEDIES.get(error.code)


def _is_on(session: Session, setting: str) -> bool:
    """False on a server that lacks the setting."""
    return any(value == "ON" for _, value in session.rows(f"SHOW GLOBAL VARIABLES LIKE '{setting}'"))


def _grants(session: Session) -> list[re.Match[str]]:
    """From SHOW GRANTS, because the catalog leaves out what comes through a role."""
    return [found for grant in session.values("SHOW GRANTS") if (found := _GRANT.fullmatch(grant))]


def _rights(grant: re.Match[str]) -> set[str]:
    return {right.strip() for right in grant["rights"].split(",")}


def _global_rights(grants: list[re.Match[str]]) -> set[str]:
    rights = set()
    for grant in grants:
        if grant["scope"] == "*":
            rights |= _rights(grant)
    return rights


def _allows_scratch_databases(grant: re.Match[str]) -> bool:
    covers_them = grant["scope"] == "*" or "%" in grant["scope"]
    return covers_them and not _rights(grant).isdisjoint({"CREATE", "ALL PRIVILEGES"})

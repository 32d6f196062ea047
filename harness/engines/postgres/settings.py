"""Pass a posture's settings on to a PostgreSQL server, and to a subject's connections."""

import re
from collections.abc import Mapping

from harness.engines.base import Database, Session
from harness.engines.session import DatabaseError
from harness.engines.settings import BOOLEANS, SettingRules, Settings, bad_value, unknown_setting
from harness.errors import HarnessError

_SESSION_CONTEXTS = ("user", "superuser")
_UNITS = {"B": 1, "kB": 2**10, "8kB": 2**13, "MB": 2**20, "GB": 2**30, "TB": 2**40}  # in bytes
_UNITS |= {"us": 1, "ms": 10**3, "s": 10**6, "min": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6}  # microseconds
_QUANTITY = re.compile(r"(-?\d+(?:\.\d+)?) *([A-Za-z]*)")


def set_for_role(session: Session, role: str, settings: Settings) -> None:
    if settings.time_zone is not None:
        session.execute(f"ALTER ROLE {role} SET timezone = {session.literal(settings.time_zone)}")
    if settings.foreign_keys is False:
        try:
            session.execute(f"ALTER ROLE {role} SET session_replication_role = replica")
        except DatabaseError as error:
            raise _not_allowed(session, "foreign_keys = false", "session_replication_role", error) from None


class PostgresSettingRules(SettingRules):
    reserved: Mapping[str, str] = {
        r"listen_addresses|port|unix_socket_\w+|bonjour\w*": "the harness decides where its servers listen",
        r"(data|log)_directory|log_filename|(config|hba|ident|external_pid)_file": (
            "the harness decides where a server's files are"
        ),
        r"transaction_(isolation|read_only|deferrable)": "it lasts for one transaction. Put default_ before its name",
    }

    def server_wide(self, admin: Database, settings: Mapping[str, str]) -> set[str]:
        with admin.connect() as session:
            contexts: dict[str, str] = dict(session.rows("SELECT lower(name), context FROM pg_settings"))
            libraries = re.findall(r"\w+", settings.get("shared_preload_libraries", ""))
            found = set()
            for name, value in settings.items():
                prefix, dot, _ = name.partition(".")
                if name not in contexts and not dot:
                    raise unknown_setting("PostgreSQL", name, contexts)
                # A name with a dot is an application's own, or belongs to a library that may not be loaded yet.
                if prefix in libraries or contexts.get(name, "user") not in _SESSION_CONTEXTS:
                    found.add(name)
                else:
                    _try(session, name, value)
        return found

    def differing(self, admin: Database, settings: Mapping[str, str]) -> dict[str, str]:
        found = {}
        with admin.connect() as session:
            for name, wanted in settings.items():
                rows = session.rows(
                    "SELECT current_setting(name), setting, unit FROM pg_settings "
                    f"WHERE lower(name) = {session.literal(name)}"
                )
                shown, value, unit = rows[0] if rows else ("unset", "", None)
                if _meaning(value, unit) != _meaning(wanted, unit):
                    found[name] = shown
        return found

    def flags(self, settings: Mapping[str, str]) -> list[str]:
        words = []
        for name, value in settings.items():
            words += ["-c", f"{name}={value}"]
        return words

    def pass_on(self, admin: Database, login: Database, settings: Mapping[str, str]) -> None:
        with admin.connect() as session:
            role = session.quote(str(login.url.username))
            for name, value in settings.items():
                quoted = ".".join(map(session.quote, name.split(".")))
                # FROM CURRENT keeps a list, such as search_path, from becoming one quoted name.
                block = f"BEGIN {_setting(session, name, value)}; ALTER ROLE {role} SET {quoted} FROM CURRENT; END"
                try:
                    session.execute(f"DO {session.literal(block)}")
                except DatabaseError as error:
                    raise _not_allowed(session, name, name, error) from None


def _setting(session: Session, name: str, value: str) -> str:
    """For a DO block. It lasts until the end of the transaction."""
    return f"PERFORM set_config({session.literal(name)}, {session.literal(value)}, true)"


def _try(session: Session, name: str, value: str) -> None:
    block = f"BEGIN {_setting(session, name, value)}; END"
    try:
        session.connection.execute(f"DO {session.literal(block)}")
    except session.engine.dbapi.errors.InsufficientPrivilege as error:
        raise _not_allowed(session, name, name, error.diag.message_primary) from None
    except session.engine.dbapi.Error as error:
        reason = f"{error.diag.message_primary or error}. {error.diag.message_hint or ''}"
        raise bad_value("PostgreSQL", name, value, reason.strip()) from None


def _not_allowed(session: Session, asked: str, name: str, reason: object) -> HarnessError:
    user = session.quote(str(session.database.url.username))
    return HarnessError(
        f"A posture sets {asked}, and the server at {session.database.label} does not let its user do that: {reason}. "
        f"Have a superuser run GRANT SET ON PARAMETER {name} TO {user} (PostgreSQL 15 or later), or unset "
        "HARNESS_POSTGRES_URL, so that the harness starts a server."
    )


def _meaning(value: str, default_unit: str | None) -> object:
    """Equal for two spellings of one value, such as 1GB and 1024MB."""
    quantity = _QUANTITY.fullmatch(value)
    if quantity and default_unit:
        unit = quantity[2] or default_unit
        if unit in _UNITS:
            return float(quantity[1]) * _UNITS[unit]
    return BOOLEANS.get(value.lower(), value.lower().replace(" ", ""))

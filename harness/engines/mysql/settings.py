"""Pass a posture's settings on to a MySQL server, and to a subject's connections."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from harness.engines.base import Database, Session
from harness.engines.session import DatabaseError
from harness.engines.settings import BOOLEANS, SettingRules, Settings, bad_value, unknown_setting
from harness.errors import HarnessError

# The errors of SET SESSION for a variable that is global, read-only, or beyond the rights of a named server's user.
_NOT_FOR_A_SESSION = ("1227", "1229", "1238", "1621")
_UNDONE_AFTER_A_PROCEDURE = {"sql_mode", "sql_select_limit"}
_FIXED_IN_THE_DATA = ("lower_case_table_names", "innodb_page_size")
_SIZE = re.compile(r"(\d+)([KMG])", re.I)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def init_connect(attribute: Callable[[str, str], str]) -> str:
    """There are no settings for one user or one database, so each connection reads its user's attributes.

    `attribute` gives the query for one of them, from its name and its type.
    """
    kinds = {"sql_mode": "CHAR", "time_zone": "CHAR", "foreign_key_checks": "SIGNED", "sql_select_limit": "UNSIGNED"}
    assignments = [
        f"{name} = COALESCE({attribute(name, kind)}, CAST(@@{name} AS {kind}))" for name, kind in kinds.items()
    ]
    return (
        f"SET {', '.join(assignments)}, @harness_call = COALESCE({attribute('harness_call', 'CHAR')}, 'DO 0'); "
        "PREPARE harness_call FROM @harness_call; EXECUTE harness_call; DEALLOCATE PREPARE harness_call"
    )


def _attribute(name: str, kind: str) -> str:
    return (
        f"(SELECT CAST(attribute->>'$.{name}' AS {kind}) "
        "FROM information_schema.user_attributes WHERE CONCAT(user, '@', host) = CURRENT_USER())"
    )


INIT_CONNECT = init_connect(_attribute)


def variables(session: Session, settings: Settings) -> Iterator[tuple[str, str | int]]:
    if settings.sql_mode is not None:
        yield "sql_mode", settings.sql_mode
    if settings.foreign_keys is not None:
        yield "foreign_key_checks", int(settings.foreign_keys)
    if zone := settings.time_zone:
        # A server without zone tables knows only offsets.
        known = session.value(f"SELECT CONVERT_TZ('2000-01-01', '+00:00', {session.literal(zone)})")
        yield "time_zone", zone if known else datetime.now(ZoneInfo(zone)).isoformat()[-6:]


class MysqlSettingRules(SettingRules):
    product = "MySQL"
    init_connect = INIT_CONNECT
    reserved: Mapping[str, str] = {
        r"bind_address|admin_(address|port)|port|socket|skip_networking|(mysqlx|group_replication)\w*": (
            "the harness decides where its servers listen"
        ),
        r"\w*(dir|directory|directories|_file|_filename|_path)|log_error|log_bin_(basename|index)|relay_log(_index)?"
        r"|secure_file_priv": "the harness decides where a server's files are",
        r"init_connect|(super_|innodb_)?read_only|offline_mode|require_secure_transport|skip_name_resolve": (
            "the harness could not use such a server"
        ),
        r"character_set_(client|connection|results)|collation_connection": "each driver sets it when it connects",
        r"(character_set|collation)_database": "it follows the database. Use the key character_set",
    }

    def check(self, name: str, value: str) -> None:
        super().check(name, value)
        if name == "log_bin" and value.lower() not in BOOLEANS:  # the server would take it for a path
            raise ValueError("log_bin is true or false")

    def server_wide(self, admin: Database, settings: Mapping[str, str]) -> set[str]:
        with admin.connect() as session:
            known = session.values("SHOW VARIABLES")
        found = set()
        for name, value in settings.items():
            if name not in known:
                raise unknown_setting(self.product, name, known)
            if not _is_taken_by_a_session(self.product, admin, name, value):
                found.add(name)
        return found

    def differing(self, admin: Database, settings: Mapping[str, str]) -> dict[str, str]:
        with admin.connect() as session:
            values: dict[str, str] = dict(session.rows("SHOW GLOBAL VARIABLES"))
        found = {}
        for name, wanted in settings.items():
            value = values.get(name, "unset")
            if _meaning(value) != _meaning(wanted):
                found[name] = value
        return found

    def flags(self, settings: Mapping[str, str]) -> list[str]:
        words = []
        for name, value in settings.items():
            if name != "log_bin":
                words.append(f"--{name}={value}")
            elif _meaning(value) == "on":
                words.append("--log-bin")
        return words

    def data_flags(self, settings: Mapping[str, str]) -> list[str]:
        return self.flags({name: settings[name] for name in _FIXED_IN_THE_DATA if name in settings})

    def add_attributes(self, session: Session, role: str, attributes: Mapping[str, str | int]) -> None:
        session.execute(f"ALTER USER {role} ATTRIBUTE {session.literal(json.dumps(attributes))}")

    def check_passed_on(self, admin: Database, login: Database, settings: Settings) -> None:
        with _bare_session(login) as session:
            for name, wanted in variables(session, settings):
                if _changes(session, name, session.literal(wanted)):
                    raise HarnessError(
                        f"The posture sets {name}, and the server at {admin.label} does not pass it on to "
                        f"the subject. Unset {admin.engine.url_variable}, so that the harness starts a server, or set "
                        f"that server's init_connect to: {self.init_connect}"
                    )

    def pass_on(self, admin: Database, login: Database, settings: Mapping[str, str]) -> None:
        with admin.connect() as session:
            literals = {name: _literal(session, value) for name, value in settings.items()}
            attributes = {"harness_call": f"CALL {_create_procedure(session, login, literals)}()"}
            for name in settings.keys() & _UNDONE_AFTER_A_PROCEDURE:
                attributes[name] = _in_bytes(settings[name])
            self.add_attributes(session, str(login.url.username), attributes)
        with _bare_session(login) as session:
            if session.value("SELECT @harness_call LIMIT 1"):
                return
        # Without our init_connect, the subject gets the server's own values.
        with _bare_session(admin) as session:
            unmet = [f"{name} = {literal}" for name, literal in literals.items() if _changes(session, name, literal)]
        if unmet:
            raise HarnessError(
                f"A posture sets {', '.join(unmet)}, and the server at {admin.label} does not. Set that on the server, "
                f"or unset {admin.engine.url_variable}, so that the harness starts one."
            )


def database_of(role: str) -> str:
    """For its settings. It is named like the run's scratch databases, so that it is dropped with them."""
    return f"harness_{role.split('_')[1]}_{hashlib.sha256(role.encode()).hexdigest()[:8]}"


def _create_procedure(session: Session, login: Database, literals: Mapping[str, str]) -> str:
    """It sets the variables with the admin's rights, so the subject needs no right that would let it set them back."""
    role = str(login.url.username)
    database = database_of(role)
    assignments = ", ".join(f"SESSION {name} = {literal}" for name, literal in literals.items())
    session.execute(f"CREATE DATABASE IF NOT EXISTS {database}")
    session.execute(f"CREATE PROCEDURE {database}.posture() SQL SECURITY DEFINER SET {assignments}")
    session.execute(f"GRANT EXECUTE ON PROCEDURE {database}.posture TO {role}")
    return f"{database}.posture"


def _bare_session(database: Database) -> Session:
    """Without the variables that the harness's sessions set for themselves."""
    with database.engine.translating_errors():
        return Session(database, database.engine.open(database, False))


def _changes(session: Session, name: str, literal: str) -> bool:
    """Set a variable, and say whether it had another value."""
    query = f"SELECT @@SESSION.{name} LIMIT 1"
    before = session.value(query)
    session.execute(f"SET SESSION {name} = {literal}")
    return bool(session.value(query) != before)


def _is_taken_by_a_session(product: str, admin: Database, name: str, value: str) -> bool:
    with admin.connect() as session:  # its strict mode refuses a value that the server would round
        try:
            session.execute(f"SET SESSION {name} = {_literal(session, value)}")
        except DatabaseError as error:
            if error.code in _NOT_FOR_A_SESSION:
                return False
            raise bad_value(product, name, value, error) from None
    return True


def _in_bytes(value: str) -> str:
    """The server's flags take 64M, and SET does not."""
    if size := _SIZE.fullmatch(value):
        return str(int(size[1]) * {"K": 2**10, "M": 2**20, "G": 2**30}[size[2].upper()])
    return value


def _literal(session: Session, value: str) -> str:
    value = _in_bytes(value)
    if _NUMBER.fullmatch(value) or value.lower() in ("true", "false"):
        return value
    return session.literal(value)


def _meaning(value: str) -> object:
    """Equal for two spellings of one value, such as 1G and 1073741824."""
    value = _in_bytes(value).lower()
    if value in BOOLEANS:
        return BOOLEANS[value]
    if _NUMBER.fullmatch(value):
        return float(value)
    return set(value.replace(" ", "").split(","))

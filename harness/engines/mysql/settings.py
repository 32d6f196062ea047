"""Pass a posture's settings on to a subject's MySQL connections."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from harness.engines.database import Database
from harness.engines.session import Session
from harness.engines.settings import Settings
from harness.errors import HarnessError


def _from_the_user(variable: str, kind: str) -> str:
    return (
        f"{variable} = COALESCE((SELECT CAST(attribute->>'$.{variable}' AS {kind}) "
        "FROM information_schema.user_attributes WHERE CONCAT(user, '@', host) = CURRENT_USER()), "
        f"CAST(@@{variable} AS {kind}))"
    )


# MySQL has no settings for one user or one database, so each connection reads its user's attributes.
INIT_CONNECT = "SET " + ", ".join(
    _from_the_user(*each) for each in (("sql_mode", "CHAR"), ("time_zone", "CHAR"), ("foreign_key_checks", "SIGNED"))
)


def variables(session: Session, settings: Settings) -> Iterator[tuple[str, str | int]]:
    if settings.sql_mode is not None:
        yield "sql_mode", settings.sql_mode
    if settings.foreign_keys is not None:
        yield "foreign_key_checks", int(settings.foreign_keys)
    if zone := settings.time_zone:
        # A server without zone tables knows only offsets.
        known = session.value(f"SELECT CONVERT_TZ('2000-01-01', '+00:00', {session.literal(zone)})")
        yield "time_zone", zone if known else datetime.now(ZoneInfo(zone)).isoformat()[-6:]


def check_passed_on(admin: Database, login: Database, settings: Settings) -> None:
    engine = login.engine
    # A bare connection, for our sessions set these variables themselves.
    with engine.translating_errors(), Session(login, engine.open(login, False)) as session:
        for name, wanted in variables(session, settings):
            seen = session.value(f"SELECT @@{name}")
            session.execute(f"SET {name} = {session.literal(wanted)}")
            if seen != session.value(f"SELECT @@{name}"):
                raise HarnessError(
                    f"The posture sets {name}, and the server at {admin.label} does not pass it on to "
                    "the subject. Unset HARNESS_MYSQL_URL, so that the harness starts a server, or set that "
                    f"server's init_connect to: {INIT_CONNECT}"
                )

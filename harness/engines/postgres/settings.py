"""Pass a posture's settings on to a subject's PostgreSQL connections."""

from harness.engines.session import Session
from harness.engines.settings import Settings


def set_for_role(session: Session, role: str, settings: Settings) -> None:
    variables = {
        "timezone": settings.time_zone,
        "session_replication_role": "replica" if settings.foreign_keys is False else None,
    }
    for name, value in variables.items():
        if value is not None:
            session.execute(f"ALTER ROLE {role} SET {name} = {session.literal(value)}")

"""What a posture asks of an engine."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """What a posture asks of the subject's connections. None leaves the engine's default."""

    foreign_keys: bool | None = None
    time_zone: str | None = None
    sql_mode: str | None = None
    superuser: bool = False

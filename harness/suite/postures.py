"""A posture: a named configuration to upgrade under."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator

from harness.checks.intent import Text
from harness.engines import ENGINES
from harness.engines.settings import Settings
from harness.suite.fields import TEXT_SCHEMA, EngineName, Environment
from harness.validation import AlsoWritten, Model


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone. Write a name such as 'Asia/Tokyo'") from None
    return name


class Posture(Model):
    env: Environment = {}
    foreign_keys: bool | None = None
    time_zone: Annotated[str, AfterValidator(_zone)] | None = None
    sql_mode: str | None = None
    character_set: Annotated[
        dict[EngineName, Text],
        BeforeValidator(lambda v: dict.fromkeys(ENGINES, v) if isinstance(v, str) else v),
        AlsoWritten(lambda by_engine: [by_engine, TEXT_SCHEMA]),
    ] = {}
    superuser: bool | None = None

    def settings(self, engine: str, superuser: bool) -> Settings:
        """For one engine. `superuser` is the suite's, which the posture may override."""
        superuser = superuser if self.superuser is None else self.superuser
        return Settings(self.foreign_keys, self.time_zone, self.sql_mode, superuser)

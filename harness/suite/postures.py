"""A posture: a named configuration to upgrade under."""

import re
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from harness.engines import ENGINES, get_engine
from harness.engines.settings import Settings
from harness.suite.declarations import Text
from harness.suite.fields import SCALARS_SCHEMA, TEXT_SCHEMA, EngineName, Environment
from harness.validation import AlsoWritten, Model


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is no time zone. Write a name such as 'Asia/Tokyo'") from None
    return name


def _as_text(settings: object) -> dict[str, str]:
    """One engine's settings, with names and values as a server's flags spell them."""
    if not isinstance(settings, dict):
        raise ValueError('put settings under their engine: settings = { postgres = { lock_timeout = "1s" } }')
    found = {}
    for key, value in settings.items():
        name = key.lower().replace("-", "_")
        if isinstance(value, dict):
            raise ValueError(f'{key} is a table. Put a name that has a dot in quotes: "app.tenant" = 1')
        if not re.fullmatch(r"[a-z_]\w*(\.\w+)*", name, re.ASCII):
            raise ValueError(f"{key!r} is no setting's name")
        if name in found:
            raise ValueError(f"{name} is set twice")
        if not isinstance(value, str | int | float) or not str(value).isprintable():
            raise ValueError(f"give {key} a number, true, false or one line of text")
        if isinstance(value, bool):
            found[name] = "on" if value else "off"
        else:
            found[name] = str(value)
    return found


def _allowed(by_engine: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    for engine, settings in by_engine.items():
        spec = get_engine(engine).server_spec
        if not (spec and spec.setting_rules):
            raise ValueError(f"{engine} takes no settings. Use the key foreign_keys, or let the subject run its PRAGMA")
        for name, value in settings.items():
            spec.setting_rules.check(name, value)
    return by_engine


_EngineSettings = Annotated[dict[str, str], BeforeValidator(_as_text), WithJsonSchema(SCALARS_SCHEMA)]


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
    settings_by_engine: Annotated[dict[EngineName, _EngineSettings], AfterValidator(_allowed)] = Field(
        default={}, alias="settings"
    )

    def settings(self, engine: str, superuser: bool) -> Settings:
        """For one engine. `superuser` is the suite's, which the posture may override."""
        if self.superuser is not None:
            superuser = self.superuser
        others = tuple(sorted(self.settings_by_engine.get(engine, {}).items()))
        return Settings(self.foreign_keys, self.time_zone, self.sql_mode, superuser, others)

"""What a posture asks of an engine."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from harness.engines.database import Database
from harness.errors import InputError
from harness.wording import guess

SettingPairs = tuple[tuple[str, str], ...]  # the engine's own names with their values, sorted

BOOLEANS = {"on": "on", "true": "on", "yes": "on", "1": "on", "off": "off", "false": "off", "no": "off", "0": "off"}


@dataclass(frozen=True)
class Settings:
    """What a posture asks of the subject's connections. None leaves the engine's default."""

    foreign_keys: bool | None = None
    time_zone: str | None = None
    sql_mode: str | None = None
    superuser: bool = False
    others: SettingPairs = ()


class SettingRules(ABC):
    """How one engine takes settings by their own names. Nothing here changes a running server's."""

    reserved: Mapping[str, str]  # patterns of the names that no posture may set, each with the reason

    def check(self, name: str, value: str) -> None:
        """Raise a ValueError for what can be refused without a server."""
        for pattern, reason in self.reserved.items():
            if re.fullmatch(pattern, name):
                raise ValueError(f"a posture cannot set {name}: {reason}")

    @abstractmethod
    def server_wide(self, admin: Database, settings: Mapping[str, str]) -> set[str]:
        """The names that a session cannot set. An unknown name, or a session's bad value, is an InputError."""

    @abstractmethod
    def differing(self, admin: Database, settings: Mapping[str, str]) -> dict[str, str]:
        """The server's own value of each server-wide setting in which it differs."""

    @abstractmethod
    def flags(self, settings: Mapping[str, str]) -> list[str]:
        """To start a server with server-wide settings."""

    def data_flags(self, settings: Mapping[str, str]) -> list[str]:
        """Those of the flags that the making of a data directory needs too."""
        return []

    @abstractmethod
    def pass_on(self, admin: Database, login: Database, settings: Mapping[str, str]) -> None:
        """Give session settings to every connection of the login's user, and to no other."""


def unknown_setting(server: str, name: str, valid: Iterable[str]) -> InputError:
    way_out = guess(name, valid) or "Remove it, or correct its name."
    return InputError(f"A posture sets {name}, and this {server} server has no such setting. {way_out}".strip())


def bad_value(server: str, name: str, value: str, reason: object) -> InputError:
    return InputError(f"A posture sets {name} to {value!r}, which {server} does not take: {reason}")

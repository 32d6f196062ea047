"""How to get and run one engine's server."""

from __future__ import annotations

import re
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.engines.session import Session
from harness.engines.settings import SettingPairs, SettingRules

if TYPE_CHECKING:
    from sqlalchemy import URL

Command = Sequence[str | Path]


class ServerSpec(ABC):
    """For a container."""

    default_version: str
    image: str
    version_pattern = r"v?[0-9]+(\.[0-9]+)*|latest"  # the image's tag
    setting_rules: SettingRules | None = None  # None where a posture can set nothing by name
    extension_packages: Mapping[str, str] = {}  # conda-forge's, by the extensions that they add

    @abstractmethod
    def admin_url(self, host: str, port: int, password: str) -> str: ...

    @abstractmethod
    def container(self, password: str) -> tuple[dict[str, str], list[str]]:
        """The official image's environment and arguments."""

    def takes_version(self, version: str) -> bool:
        return re.fullmatch(self.version_pattern, version) is not None

    def settings_lacked(self, error: str) -> SettingPairs:
        """The engine's own defaults that we switch off for speed, if this error comes of that."""
        return ()

    def flags(self, settings: Mapping[str, str]) -> list[str]:
        """To start a server with server-wide settings. They follow its usual flags, which they override."""
        return self.setting_rules.flags(settings) if self.setting_rules else []

    def extensions_in(self, sql: str) -> set[str]:
        """Those that this part of a dump seems to create."""
        return set()

    def extensions_called(self, names: Iterable[str]) -> tuple[str, ...]:
        """The engine's own names for a suite's extensions. There are none if it has no extensions."""
        return ()

    def available_extensions(self, session: Session) -> set[str]:
        return set()

    def packages_for(self, extensions: Iterable[str]) -> list[str]:
        return sorted({self.extension_packages[name] for name in extensions if name in self.extension_packages})


class LocalServerSpec(ServerSpec):
    """For binaries on this machine too."""

    version_pattern = r"[0-9]+(\.[0-9]+)*"
    oldest_major: int
    program: str  # the server's
    usual_folders: tuple[str, ...] = ()  # glob patterns, where packages put it off the PATH
    packages: tuple[str, ...]  # conda-forge's, if it has any
    stop_at_once: signal.Signals
    stop_cleanly: signal.Signals
    is_blank_until_served = False  # a new data directory holds no password, so it can be kept for later runs

    def packaged_folders(self) -> list[Path]:
        folders: list[Path] = []
        for pattern in self.usual_folders:
            folders += Path("/").glob(pattern.lstrip("/"))
        return folders

    @abstractmethod
    def version_in(self, banner: str) -> str | None:
        """The version in what `program --version` prints, if that is this engine."""

    @abstractmethod
    def secret(self, password: str) -> str:
        """The content of the file `secret`, from which the server takes its admin's password."""

    @abstractmethod
    def initialise(self, programs: Path, folder: Path) -> Command:
        """Creates `data` in `folder`."""

    @abstractmethod
    def serve(self, programs: Path, folder: Path, port: int) -> Command: ...

    @abstractmethod
    def client(self, url: URL) -> tuple[dict[str, str], list[str]]:
        """The environment, which holds the password, and the words of the engine's own client."""

"""How to get and run one engine's server."""

from __future__ import annotations

import signal
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import URL

Command = Sequence[str | Path]


class Recipe(ABC):
    """For a container."""

    default_version: str
    image: str

    @abstractmethod
    def admin_url(self, host: str, port: int, password: str) -> str: ...

    @abstractmethod
    def container(self, password: str) -> tuple[dict[str, str], list[str]]:
        """The official image's environment and arguments."""


class LocalRecipe(Recipe):
    """For binaries on this machine too."""

    oldest_major: int
    program: str  # the server's
    usual_folders: tuple[str, ...] = ()  # glob patterns, where packages put it off the PATH
    packages: tuple[str, ...]  # conda-forge's
    stop_at_once: signal.Signals
    stop_cleanly: signal.Signals
    is_blank_until_served = False  # a new data directory holds no password, so it can be kept for later runs

    def packaged_folders(self) -> list[Path]:
        return [folder for pattern in self.usual_folders for folder in Path("/").glob(pattern.lstrip("/"))]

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

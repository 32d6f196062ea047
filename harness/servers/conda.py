"""Install a server from conda-forge into the user's cache."""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from harness.errors import UnavailableError, missing_extra
from harness.servers.account import can_reach


def cache_folder() -> Path:
    own = Path(os.environ.get("HARNESS_CACHE_DIR") or platformdirs.user_cache_dir("upgrade-harness")).absolute()
    return own if can_reach(own) else platformdirs.site_cache_path("upgrade-harness")


def installed(packages: Sequence[str], version: str, additions: Sequence[str] = ()) -> Path | None:
    prefix = _prefix(packages, version, additions)
    return prefix / "bin" if (prefix / "complete").exists() else None


def install(packages: Sequence[str], version: str, additions: Sequence[str] = ()) -> Path:
    """The folder of the programs. `additions` are packages of any version that goes with the others."""
    if programs := installed(packages, version, additions):
        return programs
    check_installer()
    prefix = _prefix(packages, version, additions)
    specs = [*(f"{package} {version}.*" for package in packages), *additions]
    # A process of its own keeps its umask, its event loop and its threads from our caller.
    installer = subprocess.run(
        [sys.executable, "-P", "-m", "harness.servers.installer", prefix, cache_folder() / "downloads", *specs],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        umask=0o022,  # under root, the server's user has to read what it writes
    )
    if not installed(packages, version, additions):
        reason = " ".join(installer.stdout.split())[:400] or f"the installer ended with status {installer.returncode}"
        raise UnavailableError(f"could not install {', '.join(specs)}: {reason}")
    return prefix / "bin"


def check_installer() -> None:
    if not find_spec("rattler"):
        raise missing_extra("Installing a server", "servers")


def _prefix(packages: Sequence[str], version: str, additions: Sequence[str]) -> Path:
    return cache_folder() / "servers" / "-".join([packages[0], version, *additions])

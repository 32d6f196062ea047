"""Install a server from conda-forge into the user's cache."""

import asyncio
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from harness.errors import UnavailableError, missing_extra
from harness.servers.account import can_reach
from harness.servers.folder import locked


def cache_folder() -> Path:
    own = Path(os.environ.get("HARNESS_CACHE_DIR") or platformdirs.user_cache_dir("upgrade-harness")).absolute()
    return own if can_reach(own) else platformdirs.site_cache_path("upgrade-harness")


def installed(packages: Sequence[str], version: str) -> Path | None:
    prefix = _prefix(packages, version)
    return prefix / "bin" if (prefix / "complete").exists() else None


def install(packages: Sequence[str], version: str) -> Path:
    """Safe when two runs install at once, or one died doing it."""
    prefix = _prefix(packages, version)
    os.umask(0o022)  # under root, the server's user has to read what we write
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        if not installed(packages, version):
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install([f"{package} {version}.*" for package in packages], prefix))
            (prefix / "complete").touch()
    return prefix / "bin"


def _prefix(packages: Sequence[str], version: str) -> Path:
    return cache_folder() / "servers" / f"{packages[0]}-{version}"


async def _install(specs: list[str], prefix: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise missing_extra("Installing a server", "servers") from None
    downloads = cache_folder() / "downloads"
    print(f"Installing {specs[0]} from conda-forge into {prefix} ...", file=sys.stderr, flush=True)
    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    except Exception as error:  # rattler's errors share no base class
        raise UnavailableError(f"could not install {specs[0]}: {' '.join(str(error).split())[:400]}") from None
    print(f"Installed {specs[0]}: {len(records)} packages.", file=sys.stderr, flush=True)

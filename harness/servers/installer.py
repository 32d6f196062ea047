"""The process that `conda.install` starts. It is safe when two install at once, or one died doing it."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

from harness.servers.folder import locked, remove_folder


def install(prefix: Path, downloads: Path, specs: list[str]) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        if (prefix / "complete").exists():
            return
        remove_folder(prefix)
        print(f"Installing {', '.join(specs)} from conda-forge into {prefix} ...", file=sys.stderr, flush=True)
        count = asyncio.run(_download(prefix, downloads, specs))
        (prefix / "complete").touch()
        print(f"Installed {specs[0]}: {count} packages.", file=sys.stderr, flush=True)


async def _download(prefix: Path, downloads: Path, specs: list[str]) -> int:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    return len(records)


if __name__ == "__main__":
    try:
        install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    except (Exception, KeyboardInterrupt) as error:  # rattler's errors share no base class
        print(error, flush=True)
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down

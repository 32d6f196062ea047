"""Find one of PostgreSQL's client programs, or install it."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from harness.engines import get_engine
from harness.errors import UnavailableError
from harness.servers import conda, local


@cache
def postgres_program(name: str, major: int) -> Path:
    """The nearest to that version that is not older: it reads no newer server or archive, and writes for its own."""
    recipe = local.recipe_of(get_engine("postgres"))
    cached = conda.cache_folder().glob(f"servers/{recipe.packages[0]}-*/complete")
    folders = [*recipe.packaged_folders(), *(mark.with_name("bin") for mark in cached)]
    found: dict[int, Path] = {}
    for program in filter(None, [shutil.which(name), *(shutil.which(name, path=folder) for folder in folders)]):
        banner = subprocess.run([program, "--version"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if version := recipe.version_in(banner.stdout):
            found.setdefault(int(version.partition(".")[0]), Path(program))
    if suitable := [version for version in found if version >= major]:
        return found[min(suitable)]
    try:
        return conda.install(recipe.packages, str(max(major, recipe.oldest_major))) / name
    except UnavailableError as error:
        raise UnavailableError(f"This needs {name} {major} or later. Put one on PATH: {error}") from None

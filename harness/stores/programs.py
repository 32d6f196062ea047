"""Find one of PostgreSQL's client programs, or install it."""

import shutil
from functools import cache
from pathlib import Path

from harness.engines import get_engine
from harness.errors import UnavailableError
from harness.servers import conda, local


@cache
def postgres_program(name: str, major: int) -> Path:
    """The nearest to that version that is not older: it reads no newer server or archive, and writes for its own."""
    spec = local.local_spec_of(get_engine("postgres"))
    folders = spec.packaged_folders()
    for mark in sorted(conda.cache_folder().glob(f"servers/{spec.packages[0]}-*/complete")):
        folders.append(mark.with_name("bin"))
    programs = [folder / name for folder in folders]
    if on_path := shutil.which(name):
        programs.insert(0, Path(on_path))
    found: dict[int, Path] = {}
    for program in programs:
        if version := spec.version_in(local.banner_of(program)):
            found.setdefault(int(version.partition(".")[0]), program)
    if suitable := [version for version in found if version >= major]:
        return found[min(suitable)]
    try:
        return conda.install(spec.packages, str(max(major, spec.oldest_major))) / name
    except UnavailableError as error:
        raise UnavailableError(f"This needs {name} {major} or later. Put one on PATH: {error}") from None

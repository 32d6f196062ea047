"""Keep a server's new data directory in the cache, for MySQL takes longer to make one than to run a cell."""

import hashlib
import logging
import os
import zlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from harness.engines.server_spec import LocalServerSpec
from harness.servers.account import hand_over
from harness.servers.conda import cache_folder
from harness.servers.folder import locked, remove_folder

logger = logging.getLogger(__name__)


class BlankData:
    """A cache that is damaged, or cannot be written, costs only time."""

    def __init__(self, spec: LocalServerSpec, programs: Path, banner: str) -> None:
        """It is known by all that makes it: the server's build, as its `banner` names it, and the command."""
        digest = hashlib.sha256(repr((banner, spec.initialise(programs, Path()), os.getuid())).encode())
        self.archive = cache_folder() / "data" / f"{spec.program}-{digest.hexdigest()[:16]}.zip"

    def unpack(self, data: Path) -> bool:
        try:
            with ZipFile(self.archive) as archive:
                archive.extractall(data)
        except (OSError, EOFError, BadZipFile, zlib.error) as error:
            logger.debug("Making a new data directory, for the cache has none to use: %s", error)
            remove_folder(data)
            return False
        for path in (data, *data.rglob("*")):
            hand_over(path)
        return True

    def keep(self, data: Path) -> None:
        part = self.archive.with_suffix(".part")
        try:
            part.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the server's TLS keys
            with locked(part.with_suffix(".lock")):
                with ZipFile(part, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    for path in data.rglob("*"):
                        archive.write(path, path.relative_to(data))
                part.replace(self.archive)
        except OSError as error:
            logger.debug("Cannot keep the new data directory in the cache: %s", error)

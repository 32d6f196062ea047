"""pg_dump's custom, tar and directory formats, which its own pg_restore turns into SQL."""

import gzip
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from harness.errors import InputError

CONTENTS = "toc.dat"  # the first member of a tar, and a file of a directory
SIGN = b"PGDMP"
SIGNS = (SIGN, CONTENTS.encode() + b"\0")

_FIRST_READERS = {14: 14, 15: 16, 16: 17}  # the format's minor version, and the oldest pg_restore for it
_TAR_HEADER = 512  # bytes
_END_OF_ROWS = b"\n\n"  # after COPY's closing line, or after the last INSERT


@contextmanager
def as_sql(path: Path, archive: io.BufferedReader) -> Iterator[io.BufferedReader]:
    """`archive` is the unpacked file, or a directory's table of contents.

    pg_restore connects to nothing. Leaving this raises if it could not read the archive to its end.
    """
    if path.name == CONTENTS and any(path.parent.glob("[0-9]*.dat*")):
        raise InputError(f"{path} is one file of a dump in pg_dump's directory format. Give its folder.")
    start = archive.peek()
    command = [str(_reader_of(start)), "--no-owner", "--file=-", "--"]
    with ExitStack() as stack:
        readable = str(path)
        if path.is_dir():
            _check_data_files(path)
        elif not isinstance(archive.raw, io.FileIO):  # a packed one, in which pg_restore could not seek
            copy = stack.enter_context(tempfile.NamedTemporaryFile())
            shutil.copyfileobj(archive, copy)
            copy.flush()
            readable = copy.name
        if not (path.is_dir() or start.startswith(SIGN)):
            _check_tar(path, readable)
        said = stack.enter_context(tempfile.TemporaryFile())
        with subprocess.Popen(
            [*command, readable], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=said
        ) as process:
            yield cast(io.BufferedReader, process.stdout)
        if process.returncode:
            said.seek(0)
            cause = " ".join(said.read(500).decode(errors="replace").split())
            raise _damaged(path, cause or "pg_restore was killed")


def _reader_of(start: bytes) -> Path:
    from harness.stores.programs import postgres_program

    header = start if start.startswith(SIGN) else start[_TAR_HEADER:]
    minor = int.from_bytes(header[len(SIGN) + 1 : len(SIGN) + 2])
    nearest_known = min(max(minor, min(_FIRST_READERS)), max(_FIRST_READERS))
    return postgres_program("pg_restore", _FIRST_READERS[nearest_known])


def _check_tar(path: Path, unpacked: str) -> None:
    """pg_restore takes the end of a tar for the end of a table's rows."""
    try:
        with tarfile.open(unpacked, "r:") as tar:
            tar.getmembers()
    except tarfile.TarError as error:
        raise _damaged(path, f"tar format: {error}") from None


def _check_data_files(folder: Path) -> None:
    """pg_restore takes each as it finds it, whole or not."""
    for path in folder.glob("*.dat.gz"):
        try:
            with gzip.open(path) as packed:
                packed.seek(0, os.SEEK_END)
        except (EOFError, OSError, zlib.error) as error:
            raise _damaged(folder, f"{path.name}: {error}") from None
        if path.stat().st_size == 0:
            raise _damaged(folder, f"{path.name} is empty")
    for path in folder.glob("[0-9]*.dat"):
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - len(_END_OF_ROWS), 0))
            if file.read() != _END_OF_ROWS:
                raise _damaged(folder, f"the rows in {path.name} do not end")


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is cut short or damaged ({cause}). Make it again, or copy all of it.")

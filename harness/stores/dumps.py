"""Open a dump however it was saved."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.engines.reader import MAX_STATEMENT
from harness.errors import InputError
from harness.stores import archives
from harness.validation import encoding_of

_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_SQLITE_FILE = b"SQLite format 3\0"
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive. Unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself. Run git lfs pull",
}
_TAR_SIGNS, _TAR_SIGN_AT = (b"ustar\0", b"ustar  \0"), 257
_PIECE = 2**17  # characters


@contextmanager
def unpacked(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    try:
        with io.BufferedReader(io.FileIO(path), _PIECE) as file:
            for sign, opener in _COMPRESSIONS.items():
                if file.peek().startswith(sign):
                    with io.BufferedReader(opener(path), _PIECE) as stream:
                        yield stream
                    return
            yield file
    except EOFError:
        raise InputError(f"{path} is cut short. Make it again, or copy all of it.") from None
    except UnicodeError:
        raise InputError(f"{path} starts as UTF-16 and does not go on so. Make it again.") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def is_sqlite_file(path: Path, *, packed: bool = True) -> bool:
    if path.is_dir():
        return False
    with unpacked(path) if packed else path.open("rb") as stream:
        return stream.read(len(_SQLITE_FILE)) == _SQLITE_FILE


def is_archive(path: Path) -> bool:
    """Whether it is in pg_dump's custom, tar or directory format."""
    if path.is_dir():
        return (path / archives.CONTENTS).exists()
    with unpacked(path) as stream:
        return stream.peek().startswith(archives.SIGNS)


@contextmanager
def _as_sql(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    is_folder = path.is_dir()
    with unpacked(path / archives.CONTENTS if is_folder else path) as file:
        if is_folder or is_archive(path):
            with archives.as_sql(path, file) as stream:
                yield stream
        else:
            yield file


def text_of(path: Path) -> Generator[str]:
    """In pieces of whole lines. Bytes that are not UTF-8 are kept, for a dump can name another character set."""
    with _as_sql(path) as stream:
        start = stream.peek()
        _refuse_other_formats(path, start)
        encoding = encoding_of(start)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "strict"
        ending = _first_line_ending(start.decode(encoding, "ignore"))
        text = io.TextIOWrapper(stream, encoding, errors, newline=None if ending == "\r" else "\n")
        while piece := text.read(_PIECE) + text.readline(MAX_STATEMENT + 1):
            yield piece.replace("\r\n", "\n") if ending == "\r\n" else piece


def _refuse_other_formats(path: Path, start: bytes) -> None:
    for sign, what in _UNREADABLE.items():
        if start.startswith(sign):
            raise InputError(f"{path} is {what}.")
    if start.startswith(_TAR_SIGNS, _TAR_SIGN_AT):
        raise InputError(f"{path} is a tar archive that pg_dump did not write. Unpack it.")


def _first_line_ending(start: str) -> str:
    """It stands for the file's. Universal newlines would also change a CR that is part of a value."""
    first_line, line_feed, _ = start.partition("\n")
    if line_feed:
        return "\r\n" if first_line.endswith("\r") else "\n"
    return "\r" if "\r" in first_line else "\n"

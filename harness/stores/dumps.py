"""Open a dump however it was saved, and tell which engine it is for."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

from harness.engines import DEFAULT_ENGINES, get_engine
from harness.engines.reader import MAX_STATEMENT
from harness.errors import InputError
from harness.stores import archives
from harness.validation import encoding_of

_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_SQLITE_FILE = b"SQLite format 3\0"
_UNREADABLE = {
    b"toc.dat\0": "in pg_dump's tar format. Turn it into SQL: pg_restore --file dump.sql",
    b"PK\x03\x04": "a zip archive. Unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself. Run git lfs pull",
}
_LINES_TO_RECOGNISE = 500
_PIECE = 2**17  # characters


@contextmanager
def unpacked(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    try:
        with io.BufferedReader(io.FileIO(path), _PIECE) as file:
            start = file.peek()
            opener = next((opener for sign, opener in _COMPRESSIONS.items() if start.startswith(sign)), None)
            with io.BufferedReader(opener(path), _PIECE) if opener else file as stream:
                yield stream
    except EOFError:
        raise InputError(f"{path} is cut short. Make it again, or copy all of it.") from None
    except UnicodeError:
        raise InputError(f"{path} starts as UTF-16 and does not go on so. Make it again.") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def is_sqlite_file(path: Path, *, packed: bool = True) -> bool:
    with unpacked(path) if packed else path.open("rb") as stream:
        return stream.read(len(_SQLITE_FILE)) == _SQLITE_FILE


def is_archive(path: Path) -> bool:
    with unpacked(path) as stream:
        return stream.read(len(archives.SIGN)) == archives.SIGN


def text_of(path: Path) -> Generator[str]:
    """In pieces of whole lines. Bytes that are not UTF-8 are kept, for a dump can name another character set."""
    with unpacked(path) as file, archives.as_sql(file, str(path)) if is_archive(path) else nullcontext(file) as stream:
        start = stream.peek()
        for sign, what in _UNREADABLE.items():
            if start.startswith(sign):
                raise InputError(f"{path} is {what}.")
        encoding = encoding_of(start)
        # Only a file whose every line ending was changed is changed back: a lone CR may be data.
        first_line, lf, _ = start.decode(encoding, "ignore").partition("\n")
        is_crlf, is_cr = lf and first_line.endswith("\r"), not lf and "\r" in first_line
        errors = "strict" if "16" in encoding else "surrogateescape"
        text = io.TextIOWrapper(stream, encoding, errors, newline=None if is_cr else "\n")
        while piece := text.read(_PIECE) + text.readline(MAX_STATEMENT + 1):
            yield piece.replace("\r\n", "\n") if is_crlf else piece


def recognise(path: Path) -> tuple[str, int] | None:
    """The engine, and the line that shows it."""
    marks = {name: re.compile("|".join(get_engine(name).marks)) for name in DEFAULT_ENGINES}
    with closing(text_of(path)) as text:
        lines = (line for piece in text for line in piece.removesuffix("\n").split("\n"))
        for number, line in enumerate(islice(lines, _LINES_TO_RECOGNISE), 1):
            for name, mark in marks.items():
                if not line.startswith("INSERT") and mark.search(line[:1000]):
                    return name, number
    return None

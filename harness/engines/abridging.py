"""A very long value is read as its start, its SHA-256 and its size, so that a comparison need not hold it."""

import hashlib
import re

from harness.schema import Column

LONGEST = 2**20  # bytes
HEAD = 4000  # as much as a report examines for secrets
MARK = " ...sha256 "

_END = re.compile(rf"{re.escape(MARK)}[0-9a-f]{{64}} (\d+)\Z")


def can_be_abridged(old: Column, new: Column) -> bool:
    """Whether the values may be long, and are the same only if their bytes are."""
    is_short = all(kind.enforced and kind.length and 4 * kind.length <= LONGEST for kind in (old.kind, new.kind))
    if is_short or old.kind.padded or new.kind.padded:
        return False
    return old.kind.family == new.kind.family and old.kind.family in ("text", "bytes")


def abridged(value: bytes) -> bytes:
    return value[:HEAD] + f"{MARK}{hashlib.sha256(value).hexdigest()} {len(value)}".encode()


def size_of(value: str | bytes) -> int:
    """Its length, or the bytes of the value that it stands for."""
    end = value[-120:]
    found = _END.search(end.decode("latin-1") if isinstance(end, bytes) else end)
    return int(found[1]) if found else len(value)

"""The value that a mask puts in place of another: the same for the same, and never the same for two."""

import hashlib
import json
import sqlite3
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from string import ascii_lowercase, digits
from uuid import UUID

from harness.engines.session import Json
from harness.errors import InputError

_LENGTH = 20  # of a text, where its column has the room
_DOMAIN = "@example.invalid"
_ALPHABET = ascii_lowercase + digits
# An integer stays between the same two limits of the integer types, so it fits wherever the original did.
_LIMITS = [
    *(-(2**bits) for bits in (63, 31, 23, 15, 7)),
    0,
    1,
    *(2**bits for bits in (7, 8, 15, 16, 23, 24, 31, 32, 63, 64)),
]
_EPOCH, _DAYS = datetime(1971, 1, 1), 24_000  # within what a MySQL TIMESTAMP holds
_PLENTY = 2**96  # among so many, two values do not meet by chance

Candidates = tuple[int, Callable[[int], object]]  # how many stand-ins there are, and each by its number


class StandIns:
    def __init__(self, key: str, widths: Sequence[int]) -> None:
        """`widths` are those of the masked text columns, in ascending order."""
        self._key, self._widths = hashlib.sha256(key.encode(errors="surrogateescape")).digest(), widths
        self._taken = sqlite3.connect("")  # on disk once it is large
        self._taken.execute("CREATE TABLE taken (stand_in TEXT PRIMARY KEY, original BLOB UNIQUE)")

    def close(self) -> None:
        self._taken.close()

    def __call__(self, value: object) -> object:
        if not value or not (candidates := self._candidates(value)):  # NULL, zero and the empty text say nothing
            return value
        count, make = candidates
        spelled = value if isinstance(value, bytes) else _spelled(value).encode(errors="surrogateescape")
        digest = hashlib.blake2b(spelled, key=self._key, person=type(value).__name__.encode()[:16]).digest()
        first = int.from_bytes(digest) % count
        if count >= _PLENTY:
            return make(first)
        for step in range(count):
            candidate = make((first + step) % count)
            name = f"{type(candidate).__name__} {_spelled(candidate)}"
            self._taken.execute("INSERT OR IGNORE INTO taken VALUES (?, ?)", (name, digest[:16]))
            (holder,) = self._taken.execute("SELECT original FROM taken WHERE stand_in = ?", (name,)).fetchone()
            if holder == digest[:16]:
                return candidate
        raise InputError(f"A masked column is too narrow: it has more than {count:,} values, and no room for more.")

    def _candidates(self, value: object) -> Candidates | None:
        match value:
            case Json():
                return 36**_LENGTH, lambda n: Json(json.dumps(_word(n, _LENGTH)))
            case str():
                # Every column that can hold this text gets the same stand-in, so the narrowest of them decides.
                room = next((width for width in self._widths if width >= len(value)), _PLENTY)
                domain = _DOMAIN if "@" in value and room >= len(_DOMAIN) + 8 else ""
                length = min(_LENGTH, room - len(domain))
                return 26 * 36 ** (length - 1), lambda n: _word(n, length) + domain
            case bytes():
                length = min(len(value), 32)
                return 256**length, lambda n: n.to_bytes(length).ljust(len(value), b"\0")
            case UUID():
                return 2**128, lambda n: UUID(int=n, version=4)
            case datetime():
                return _DAYS * 86400, lambda n: (_EPOCH + timedelta(seconds=n)).replace(tzinfo=value.tzinfo)
            case date():
                return _DAYS, lambda n: _EPOCH.date() + timedelta(days=n)
            case int():
                return _integers(value)
            case Decimal():
                return _decimals(value)
            case float():  # quarters, which a 4-byte float holds exactly
                return 2**23, lambda n: n / 2 + 0.25
        raise InputError(f"A value of the type {type(value).__name__} cannot be masked.")


def _spelled(value: object) -> str:
    """1.50 is 1.5."""
    return str(Fraction(value)) if isinstance(value, Decimal) else str(value)


def _word(number: int, length: int) -> str:
    """In one case, for collations that know no other, and never like a number."""
    number, first = divmod(number, 26)
    return _ALPHABET[first] + "".join(_ALPHABET[number // 36**place % 36] for place in range(length - 1))


def _integers(value: int) -> Candidates:
    band = bisect_right(_LIMITS, value)
    low, high = _LIMITS[band - 1], _LIMITS[band]
    return high - low, lambda n: low + n


def _decimals(value: Decimal) -> Candidates | None:
    """With as many figures on each side of the point, trailing zeros aside."""
    if not value.is_finite():
        return None
    whole, _, fraction = f"{value.copy_abs():f}".partition(".")
    sign = "-" if value.is_signed() else ""
    places = len(fraction.rstrip("0"))
    least = 0 if whole == "0" else 10 ** (len(whole) - 1)
    wholes = max(9 * least, 1)
    fractions = 9 * 10 ** (places - 1) if places else 1

    def make(number: int) -> Decimal:
        above, below = divmod(number, fractions)
        after = f".{below // 9 * 10 + below % 9 + 1:0{places}}" if places else ""
        return Decimal(f"{sign}{least + above}{after}")

    return wholes * fractions, make

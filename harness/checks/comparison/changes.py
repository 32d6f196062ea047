"""What the comparison finds in one table."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from harness.checks.comparison.values import same
from harness.engines.session import Row
from harness.schema import Table

EXAMPLES = 3
KEPT_ROWS = 50  # of those that were lost or filled, for a closer look
KEPT_MARKS = 32

_MARK_BYTES = 5
_MARKS = 256**_MARK_BYTES
_BLANK = hashlib.blake2b(digest_size=_MARK_BYTES)  # to copy it takes half as long as to make another


@dataclass
class Tally:
    count: int = 0
    examples: list[str] = field(default_factory=list)
    _sum: int = 0
    _least: list[int] = field(default_factory=list)

    def add(self, describe: Callable[..., str], *row: object) -> None:
        """Only the first few are described, for there may be millions."""
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(describe(*row))

    def add_many(self, count: int, descriptions: Iterable[str]) -> None:
        self.count += count
        self.examples += islice(descriptions, EXAMPLES - len(self.examples))

    def mark(self, what: object) -> None:
        """Note which row or value this one is, so that a later run can tell whether it has the same ones."""
        self.mark_many([ascii(what).encode()])

    def mark_many(self, spellings: Iterable[bytes]) -> None:
        digests = []
        for spelling in spellings:
            hasher = _BLANK.copy()
            hasher.update(spelling)
            digests.append(hasher.digest())
        numbers = list(map(int.from_bytes, digests))
        self._sum = (self._sum + sum(numbers)) % _MARKS
        if len(self._least) < KEPT_MARKS or min(numbers, default=_MARKS) < self._least[-1]:
            self._least = sorted(self._least + numbers)[:KEPT_MARKS]

    @property
    def marks(self) -> tuple[str, ...]:
        """The sum of all, and then the least few, which are a sample that any run would draw alike."""
        return tuple(f"{mark:0{2 * _MARK_BYTES}x}" for mark in [self._sum, *self._least]) if self._least else ()

    def __str__(self) -> str:
        """The examples, to end a message."""
        shown = "; ".join(filter(None, self.examples))
        if not shown:
            return ""
        return f": {shown}; ..." if self.count > len(self.examples) else f": {shown}"


@dataclass
class Rewritten:
    """The values of one column that a `rewrite` let change."""

    count: int = 0
    left: list[object] = field(default_factory=list)  # up to two different ones of those that are not empty now

    def add(self, values: Sequence[object]) -> None:
        self.count += len(values)
        for now in dict.fromkeys(values):
            if len(self.left) == 2:
                break
            if not is_empty(now) and not any(same(now, other) for other in self.left):
                self.left.append(now)


@dataclass
class Changes:
    table: str  # as it is named now
    old: Table | None
    new: Table | None
    rows: int  # that it held
    is_ledger: bool
    lost: Tally = field(default_factory=Tally)
    lost_rows: list[dict[str, object]] = field(default_factory=list)  # the first few, by the columns that stay
    duplicated: Tally = field(default_factory=Tally)  # further rows for an old key
    changed: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    filled: Counter[str] = field(default_factory=Counter)
    fills: dict[str, list[tuple[Row, object]]] = field(default_factory=dict)  # a few old rows, each with its new value
    dropped_columns: dict[str, int] = field(default_factory=dict)  # undeclared, with the values they held
    added: int = 0
    deleted: int = 0  # as declared
    rewritten: dict[str, Rewritten] = field(default_factory=lambda: defaultdict(Rewritten))  # by the old names
    in_ledger: int = 0  # rows that a ledger's `where` exempts, and that moved
    not_deleted: int = 0

    @property
    def any(self) -> bool:
        """Ledger rows aside."""
        return bool(self.lost.count or self.changed or self.filled or self.added or self.deleted or self.rewritten)


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | bytes) and value in ("", b"", "{}", "[]", "null"))

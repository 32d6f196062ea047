"""Guess which new row each old one became, where rows have no key and some of their values may have changed.

Those values are a row's gaps. Twelve columns give 4,096 patterns of them, too many to search the table for each.
But whatever went into a gap is now in its column more often than before. With gaps and all such values blanked, a
row reads the same before and after, so one sort brings the two together.
"""

import hashlib
import pickle
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby

from harness.checks.comparison.spool import Pair, scratch_file
from harness.engines.matching import Sided
from harness.engines.session import Row

Gaps = Callable[[Row], frozenset[int]]  # of an old row
Codes = tuple[str | bytes | None, ...]  # None is a gap in an old row. In a new one, it is a value that no old row has
Places = dict[Codes, "array[int]"]  # where the rows with these codes are in the file

_MOST_COLUMNS = 600  # a query has two terms for each, and SQLite stops at 2,000. Further ones help with no guess
_LONGEST_CODE = 40  # characters


class CodedRows:
    """Rows in a temporary file, with a code for each value. Values that `spell` gives one text have one code."""

    def __init__(
        self, rows: Iterable[Sided], gaps: Gaps, gapped: Collection[int], spell: Callable[[object], str]
    ) -> None:
        """`gapped` holds the positions at which any row has a gap."""
        self._gaps, self._gapped, self._spell = gaps, gapped, spell
        self._positions = sorted(gapped)[:_MOST_COLUMNS]
        self._names = [f"c{position}" for position in self._positions]
        columns = ["is_new", "steady", *self._names, "row"]
        self._file = scratch_file(f"CREATE TABLE coded ({', '.join(columns)})")
        self._file.executemany(f"INSERT INTO coded VALUES ({', '.join('?' * len(columns))})", map(self._entry, rows))

    def close(self) -> None:
        self._file.close()

    def take_stranded(self) -> Iterator[Row]:
        """The old rows with a value, outside their gaps, that no new row has in that column."""
        for name in ["steady", *self._names]:
            stranded = f"FROM coded WHERE NOT is_new AND {name} NOT IN (SELECT {name} FROM coded WHERE is_new)"
            for (row,) in self._file.execute(f"SELECT row {stranded}"):
                yield pickle.loads(row)
            self._file.execute(f"DELETE {stranded}")

    def guesses(self) -> Iterator[Pair]:
        """Each row once, with a likely partner or with None."""
        blanked, codes = ["steady"], ["is_new", "rowid"]
        for name in self._names:
            self._file.executescript(f"""
                CREATE TABLE gained_{name} (code PRIMARY KEY, is_known) WITHOUT ROWID;
                INSERT INTO gained_{name} SELECT {name}, NOT MIN(is_new) FROM coded
                GROUP BY {name} HAVING 2 * SUM(is_new) > COUNT(*)
            """)
            blanked.append(f"IIF({name} IN (SELECT code FROM gained_{name}), NULL, {name})")
            codes.append(f"IIF((SELECT is_known FROM gained_{name} WHERE code = {name}) = 0, NULL, {name})")
        width = len(blanked)
        order = ", ".join(str(number + 1) for number in range(width))
        ordered = self._file.execute(f"SELECT {', '.join(blanked + codes)} FROM coded ORDER BY {order}, rowid")
        for _, alike in groupby(ordered, lambda entry: entry[:width]):
            sides: list[Places] = [defaultdict(lambda: array("q")) for _ in range(2)]
            for entry in alike:
                sides[entry[width]][entry[width + 2 :]].append(entry[width + 1])
            for old, new in _matched(*sides):
                yield self._row_at(old), self._row_at(new)

    def _entry(self, sided: Sided) -> list[object]:
        side, row = sided
        gaps = self._gaps(row) if side == "old" else ()
        steady = ascii([self._spell(value) for position, value in enumerate(row) if position not in self._gapped])
        codes = [None if position in gaps else _code(self._spell(row[position])) for position in self._positions]
        return [side == "new", _code(steady), *codes, pickle.dumps(row)]

    def _row_at(self, place: int | None) -> Row | None:
        if place is None:
            return None
        row: Row = pickle.loads(self._file.execute("SELECT row FROM coded WHERE rowid = ?", [place]).fetchone()[0])
        return row


def _code(text: str) -> str | bytes:
    if len(text) <= _LONGEST_CODE and text.isascii():
        return text
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _matched(old: Places, new: Places) -> Iterator[tuple[int | None, int | None]]:
    """The old rows with the fewest gaps choose first, and take the new rows that are of least use to others."""
    by_known = defaultdict(list)
    for codes in old:
        by_known[tuple(position for position, code in enumerate(codes) if code is not None)].append(codes)
    offered = sorted(new, key=lambda codes: codes.count(None))
    for known in sorted(by_known, key=len, reverse=True):
        fitting = defaultdict(list)
        offered = [codes for codes in offered if new[codes]]
        for codes in offered:
            fitting[tuple([codes[position] for position in known])].append(new[codes])
        for codes in by_known[known]:
            candidates = fitting[tuple([codes[position] for position in known])]
            for place in reversed(old[codes]):
                if candidates and not candidates[-1]:
                    candidates.pop()
                yield place, candidates[-1].pop() if candidates else None
    for places in new.values():
        for place in places:
            yield None, place

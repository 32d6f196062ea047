"""A multiset of rows in a temporary file, for they may be too many for memory."""

from collections import Counter
from collections.abc import Iterable, Sequence

from harness.checks.comparison.spool import scratch_file
from harness.engines.session import Row


class Members:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._file = scratch_file("CREATE TABLE members (spelling PRIMARY KEY, copies) WITHOUT ROWID")
        add = "INSERT INTO members VALUES (?, 1) ON CONFLICT DO UPDATE SET copies = copies + 1"
        self._file.executemany(add, zip(map(ascii, rows)))

    def __contains__(self, row: Row) -> bool:
        return self.has_each([row])[0]

    def has_each(self, rows: Iterable[Row]) -> list[bool]:
        spellings = list(map(ascii, rows))
        copies = self._copies_of(spellings)
        return [copies[spelling] > 0 for spelling in spellings]

    def take_each(self, rows: Iterable[Row]) -> list[bool]:
        """Use up a copy of each, if one is left."""
        spellings = list(map(ascii, rows))
        copies, are_taken = self._copies_of(spellings), []
        for spelling in spellings:
            are_taken.append(copies[spelling] > 0)
            if are_taken[-1]:
                copies[spelling] -= 1
        self._file.executemany("REPLACE INTO members VALUES (?, ?)", copies.items())
        return are_taken

    def close(self) -> None:
        self._file.close()

    def _copies_of(self, spellings: Sequence[str]) -> Counter[str]:
        query = f"SELECT spelling, copies FROM members WHERE spelling IN ({', '.join('?' * len(spellings))})"
        return Counter(dict(self._file.execute(query, spellings)))

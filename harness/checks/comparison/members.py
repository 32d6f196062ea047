"""A multiset of rows in a temporary file, for they may be too many for memory."""

from collections import Counter
from collections.abc import Sequence

from harness.checks.comparison.spool import scratch_file
from harness.engines.batches import Values, by_column, in_chunks
from harness.engines.matching import Selection
from harness.engines.session import Row

_TOO_LARGE = 2**63  # for an integer in SQLite


class Members:
    def __init__(self, selection: Selection, positions: Sequence[int], source: str) -> None:
        """The values at these positions, in each row that `source`, a FROM clause, gives."""
        self._file = scratch_file("CREATE TABLE members (spelling PRIMARY KEY, copies) WITHOUT ROWID")
        rows = selection.session.stream(f"SELECT {', '.join(map(selection.select, positions)) or '1'} {source}")
        for chunk in in_chunks(rows, [selection.columns[position] for position in positions]):
            values = ", ".join(["(?, 1)"] * len(chunk))
            add = f"INSERT INTO members VALUES {values} ON CONFLICT DO UPDATE SET copies = copies + 1"
            self._file.execute(add, _spellings(by_column(chunk)))

    def __contains__(self, row: Row) -> bool:
        return not self.missing(by_column([row]))

    def missing(self, columns: Sequence[Values]) -> set[int]:
        """The places of the rows that are no members."""
        spellings = _spellings(columns)
        asked = ", ".join(["(?)"] * len(spellings))
        query = f"SELECT column1 FROM (VALUES {asked}) WHERE column1 NOT IN (SELECT spelling FROM members)"
        unknown = {spelling for (spelling,) in self._file.execute(query, spellings)}
        return {place for place, spelling in enumerate(spellings) if spelling in unknown} if unknown else set()

    def take(self, columns: Sequence[Values]) -> set[int]:
        """Use up a copy of each row. Returns the places of those for which none was left."""
        spellings = _spellings(columns)
        query = f"SELECT spelling, copies FROM members WHERE spelling IN ({', '.join('?' * len(spellings))})"
        copies, missing = Counter(dict(self._file.execute(query, spellings))), set()
        for place, spelling in enumerate(spellings):
            if copies[spelling] > 0:
                copies[spelling] -= 1
            else:
                missing.add(place)
        self._file.executemany("REPLACE INTO members VALUES (?, ?)", copies.items())
        return missing

    def close(self) -> None:
        self._file.close()


def _spellings(columns: Sequence[Values]) -> list[int | str]:
    """A lone integer, which most keys are, is stored as itself. That is five times as quick as its text."""
    if len(columns) > 1:
        return list(map(ascii, zip(*columns, strict=True)))
    return [value if type(value) is int and abs(value) < _TOO_LARGE else ascii(value) for value in columns[0]]

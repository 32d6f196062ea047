"""Find partners for keyless rows that were left over because other rows took theirs.

An old row fits any new one that agrees with it outside its gaps. Augmenting paths give as many pairs as there can be:
a row takes a fitting partner from one that can take another, and so on, until one finds a partner that is free.
"""

import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from harness.checks.comparison.gaps import Gaps
from harness.checks.comparison.loose import loosely
from harness.checks.comparison.spool import Pair, scratch_file

MOST_VALUES = 500_000  # in the old and the new rows of one group together, for they are indexed in memory

# Only in these groups can a new pair be found: two rows that are left over, and a third to take a partner from.
_CONTESTED = """
    CREATE TABLE contested AS SELECT steady FROM pairs GROUP BY steady
    HAVING NOT MIN(has_old) AND NOT MIN(has_new) AND COUNT(*) > 2 AND SUM(size) <= ?"""


def rematched(pairs: Iterable[Pair], gaps: Gaps, gapped: Container[int]) -> Iterator[Pair]:
    """The same rows. Values agree here if they have one hash, so whoever takes a pair must compare it.

    Rows compete only within a group that agrees outside `gapped`, the positions at which any row has a gap.
    """
    schema = "CREATE TABLE pairs (place INTEGER PRIMARY KEY, steady, has_old, has_new, size, pair)"
    with closing(scratch_file(schema)) as file:
        file.executemany("INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?, ?)", (_entry(pair, gapped) for pair in pairs))
        file.execute(_CONTESTED, [MOST_VALUES])

        def pair_at(place: int) -> Pair:
            pair: Pair = pickle.loads(file.execute("SELECT pair FROM pairs WHERE place = ?", [place]).fetchone()[0])
            return pair

        for (pair,) in file.execute("SELECT pair FROM pairs WHERE steady NOT IN contested ORDER BY place"):
            yield pickle.loads(pair)
        # The order is not that of the hashes, which differ between runs.
        first = "MIN(place) OVER (PARTITION BY steady)"
        contested = file.execute(f"SELECT {first}, place FROM pairs WHERE steady IN contested ORDER BY 1, 2")
        for _, group in groupby(contested, itemgetter(0)):
            yield from _rearranged([place for _, place in group], pair_at, gaps)


def _entry(pair: Pair, gapped: Container[int]) -> tuple[int, bool, bool, int, bytes]:
    old, new = pair
    steady = [loosely(value) for position, value in enumerate(old or new or ()) if position not in gapped]
    return hash(tuple(steady)), old is not None, new is not None, len(old or ()) + len(new or ()), pickle.dumps(pair)


def _rearranged(places: Sequence[int], pair_at: Callable[[int], Pair], gaps: Gaps) -> Iterator[Pair]:
    def stored() -> Iterator[tuple[int, Pair]]:
        return zip(places, map(pair_at, places), strict=True)

    matching = _Matching(stored())
    for spell in (ascii, loosely):
        if matching.single and matching.free:
            matching.complete(stored(), gaps, spell)
    for place, (old, new) in stored():
        if old is not None:
            partner = matching.partners.get(place)
            yield old, None if partner is None else pair_at(partner)[1]
        elif place in matching.free:
            yield None, new


class _Matching:
    """A row is known by the place of the pair that it came in."""

    def __init__(self, pairs: Iterable[tuple[int, Pair]]) -> None:
        self.partners: dict[int, int] = {}  # of the old rows
        self.single: list[int] = []  # old rows
        self.free: set[int] = set()  # new rows
        for place, (old, new) in pairs:
            if old is None:
                self.free.add(place)
            elif new is None:
                self.single.append(place)
            else:
                self.partners[place] = place
        self._owners = dict(self.partners)  # of the new rows
        self._demands: dict[int, list[set[int]]] = {}  # for each value of an old row, the new rows that have it

    def complete(self, pairs: Iterable[tuple[int, Pair]], gaps: Gaps, spell: Callable[[object], str]) -> None:
        having = defaultdict[int, set[int]](set)
        for place, (old, new) in pairs:
            for position, value in enumerate(new or ()):
                having[hash((position, spell(value)))].add(place)
            if old is not None:
                known = set(range(len(old))) - gaps(old)
                self._demands[place] = [having[hash((position, spell(old[position])))] for position in known]
        self.single.sort(key=lambda place: -len(self._demands[place]))  # those with the fewest gaps choose first
        while self.free:
            untried = set(self._owners)  # shared within a round, which bounds its work
            left = [place for place in self.single if not self._find_partner(place, untried)]
            if left == self.single:
                break
            self.single = left

    def _find_partner(self, single: int, untried: set[int]) -> bool:
        wanted_by: dict[int, int] = {}
        asking = deque([single])
        while asking:
            old = asking.popleft()
            if found := self._fitting(old, self.free):
                self._hand_on(min(found), old, wanted_by)
                return True
            for new in self._fitting(old, untried):
                untried.remove(new)
                wanted_by[new] = old
                asking.append(self._owners[new])
        return False

    def _fitting(self, old: int, among: set[int]) -> set[int]:
        return set.intersection(*sorted([among, *self._demands[old]], key=len))

    def _hand_on(self, new: int, old: int, wanted_by: dict[int, int]) -> None:
        """The old row takes the free one, and its own partner goes to the row that wanted that."""
        self.free.remove(new)
        while True:
            former = self.partners.get(old)
            self.partners[old], self._owners[new] = new, old
            if former is None:
                return
            new, old = former, wanted_by[former]

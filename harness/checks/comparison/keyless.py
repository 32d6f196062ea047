"""Pair old rows with new ones by their values, where they have no key."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Generator, Iterator
from contextlib import closing

from harness.checks.comparison.gaps import CodedRows, Gaps
from harness.checks.comparison.loose import loosely
from harness.checks.comparison.rematching import rematched
from harness.checks.comparison.spool import Pair, RowSpool
from harness.checks.comparison.values import same
from harness.engines.matching import Sided
from harness.engines.session import Row


def by_values(spool: RowSpool, free: Gaps) -> Iterator[Pair]:
    """Rows pair when all their values agree, but for NULLs that were filled and the columns that `free` gives."""
    surplus = Counter[int]()  # NULLs in each column: the old side's less the new side's
    freed = set[int]()
    for side, row in spool.rows():
        nulls = [position for position, value in enumerate(row) if value is None]
        if side == "old":
            surplus.update(nulls)
            freed |= free(row)
        else:
            surplus.subtract(nulls)
    filled = list(+surplus)

    def gaps(row: Row) -> frozenset[int]:
        return free(row).union([position for position in filled if row[position] is None])

    gapped = freed.union(filled)
    pairs = _greedily_paired(spool, gaps, gapped, has_rewrite=bool(freed))
    return rematched(pairs, gaps, gapped) if filled else pairs


def _greedily_paired(spool: RowSpool, gaps: Gaps, gapped: Collection[int], *, has_rewrite: bool) -> Iterator[Pair]:
    if gapped:
        # A row that is still there as it was must not pass for another that changed.
        for spell in (ascii, loosely) if has_rewrite else (ascii,):
            spool = yield from _guessed(spool, lambda _: frozenset(), (), spell)
        for spell in (ascii, loosely):
            spool = yield from _guessed(spool, gaps, gapped, spell)
    yield from _searched(spool, gaps)


def _guessed(
    spool: RowSpool, gaps: Gaps, gapped: Collection[int], spell: Callable[[object], str]
) -> Generator[Pair, None, RowSpool]:
    """The guesses that prove right. Returns the other rows."""
    rest = RowSpool()
    with spool, closing(CodedRows(spool.rows(), gaps, gapped, spell)) as coded:
        if gapped and spell is loosely:  # no search would find these a partner
            yield from ((row, None) for row in coded.take_stranded())
        for old, new in coded.guesses():
            if old is not None and new is not None and _agree(old, new, gaps(old)):
                yield old, new
                continue
            if old is not None:
                rest.add("old", old)
            if new is not None:
                rest.add("new", new)
    return rest


def _agree(old: Row, new: Row, gaps: Container[int]) -> bool:
    return all(position in gaps or same(was, new[position]) for position, was in enumerate(old))


def _searched(spool: RowSpool, gaps: Gaps) -> Iterator[Pair]:
    """One pass over the rows for each pattern of gaps."""
    patterns, width = {frozenset[int]()}, 0
    for side, row in spool.rows():
        width = len(row)
        if side == "old":
            patterns.add(gaps(row))
    for current in sorted(patterns, key=lambda positions: (len(positions), sorted(positions))):
        later = RowSpool()

        def due(spool: RowSpool = spool, later: RowSpool = later, current: frozenset[int] = current) -> Iterator[Sided]:
            for side, row in spool.rows():
                if side == "new" or not current or gaps(row) == current:
                    yield side, row
                else:
                    later.add(side, row)

        has_new = False
        with spool, RowSpool(due(), [p for p in range(width) if p not in current]) as round_:
            for old, new in round_.pairs():
                if old is not None and new is not None:
                    yield old, new
                else:
                    has_new = has_new or old is None
                    later.add(*(("old", old) if old is not None else ("new", new or ())))
        spool = later
        if not has_new:
            break
    with spool:
        for side, row in spool.rows():
            yield (row, None) if side == "old" else (None, row)

"""Pair old rows with new ones: by their key where they have one, and else by their values."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from harness.checks.comparison.gaps import Gaps
from harness.checks.comparison.keyless import by_values
from harness.checks.comparison.spool import Pair, Positions, RowSpool
from harness.engines.matching import WINDOW, Sided
from harness.engines.session import Row


def by_key(rows: Iterable[Sided], key: Positions, free: Gaps, *, is_unique: bool = False) -> Iterator[Pair]:
    """Where the key `is_unique` on both sides, rows that come close together pair at once, without the file."""
    waiting = OrderedDict[Row, Sided]()
    with RowSpool(positions=key) as keyed, RowSpool() as keyless:
        for side, row in rows:
            values = tuple([row[position] for position in key])
            if not key or None in values:
                keyless.add(side, row)
            elif not is_unique or ((twin := waiting.get(values)) and twin[0] == side):
                keyed.add(side, row)
            elif twin:
                del waiting[values]
                yield (twin[1], row) if side == "new" else (row, twin[1])
            else:
                waiting[values] = side, row
            while len(waiting) > WINDOW:
                keyed.add(*waiting.popitem(last=False)[1])
        for sided in waiting.values():
            keyed.add(*sided)
        yield from keyed.pairs()
        if not keyless.is_empty:
            yield from by_values(keyless, free)

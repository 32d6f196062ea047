"""Set identical rows aside on PostgreSQL, where no query sees two databases."""

import heapq
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import compress, count, groupby, islice
from operator import eq, itemgetter, ne

from harness.engines.matching import WINDOW, Matcher, Selection, Side, Sided, Sides, cancel
from harness.engines.postgres.copy import Copy


class PostgresMatcher(Matcher):
    def identical(self, tables: Sequence[Sides]) -> list[bool]:
        with ThreadPoolExecutor(1) as thread:  # the two sessions work at once
            old = thread.submit(_digests, [sides.old for sides in tables])
            new = _digests([sides.new for sides in tables])
        return list(map(eq, old.result(), new))

    def unmatched(self, sides: Sides) -> Iterator[Sided]:
        """Rows cancel as raw lines, where the types allow it."""
        copies = {"old": Copy(sides.old.session, sides.old.query), "new": Copy(sides.new.session, sides.new.query)}
        if copies["old"].decoders != copies["new"].decoders:
            yield from sides.streamed()
            return
        with closing(copies["old"].lines()) as left, closing(copies["new"].lines()) as right:
            if not sides.is_joinable:
                lines = cancel(left, right)
            elif len(few := list(islice(cancel(left, right, settle=partial(_count_fills, sides)), WINDOW))) < WINDOW:
                lines = iter(few)
            else:  # an updated row moves, so with many the two sides fall out of step
                left.close()
                right.close()
                sides.filled.clear()
                lines = _merged(sides)
            for side, line in lines:
                yield side, copies[side].decode(line)


def _digests(selections: Sequence[Selection]) -> list[object]:
    """Of each table's rows, in any order, with their types."""
    queries = [
        "SELECT sha256(string_agg(h, '' ORDER BY h)) "
        f"FROM (SELECT sha256(textsend(ROW({each.select_list()})::text)) h FROM {each.table.source}) q"
        for each in selections
    ]
    types = [[column.type for column in each.columns] for each in selections]
    return list(zip(selections[0].session.first_rows(queries), types, strict=True))


def _count_fills(sides: Sides, old: bytes, new: bytes) -> bool:
    """If two lines differ by nothing else. Then they have one key, for a key is never fillable."""
    was, now = old[:-1].split(b"\t"), new[:-1].split(b"\t")
    differing = list(compress(count(), map(ne, was, now)))
    for position in differing:
        if was[position] != b"\\N" or position not in sides.fillable:
            return False
    for position in differing:
        sides.filled[position] += 1
    return True


def _merged(sides: Sides) -> Iterator[tuple[Side, bytes]]:
    """Sorted by a hash of the key, which orders alike here and in the server, whatever the collation."""

    def ranked(side: Side, rows: Selection) -> Iterator[tuple[int, Side, bytes]]:
        names = rows.session.names(rows.columns[position].name for position in sides.key)
        query = f"SELECT hashtextextended(ROW({names})::text, 0), {rows.select_list()} FROM {rows.table.source}"
        for line in Copy(rows.session, f"{query} ORDER BY 1").lines():
            rank, _, rest = line.partition(b"\t")
            yield int(rank), side, rest

    for _, group in groupby(heapq.merge(ranked("old", sides.old), ranked("new", sides.new)), itemgetter(0)):
        match alike := list(group):
            case [(_, "new", new), (_, "old", old)] if old == new or _count_fills(sides, old, new):
                continue
        yield from ((side, line) for _, side, line in alike)

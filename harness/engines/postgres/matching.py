"""Set identical rows aside on PostgreSQL, where no query sees two databases."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import compress, count, groupby, islice
from operator import eq, itemgetter, ne
from uuid import UUID

from harness.engines.abridging import HEAD, LONGEST, MARK
from harness.engines.matching import WINDOW, Matcher, Selection, Side, Sided, Sides, cancel, is_integer
from harness.engines.postgres.copy import Copy
from harness.schema import Column


class PostgresMatcher(Matcher):
    def abridged(self, value: str, column: Column) -> str:
        size = f"octet_length({value}::{'bytea' if column.kind.family == 'bytes' else 'text'})"
        if column.kind.family == "bytes":
            end = f"textsend('{MARK}' || encode(sha256({value}), 'hex') || ' ' || {size})"
            return f"CASE WHEN {size} > {LONGEST} THEN substr({value}, 1, {HEAD}) || {end} ELSE {value} END"
        # Under SQL_ASCII the cut could fall within a character.
        head = f"CASE WHEN getdatabaseencoding() = 'SQL_ASCII' THEN '' ELSE left({value}::text, {HEAD}) END"
        end = f"'{MARK}' || encode(sha256(textsend({value}::text)), 'hex') || ' ' || {size}"
        return f"CASE WHEN {size} > {LONGEST} THEN {head} || {end} ELSE {value}::text END"

    def identical(self, tables: Sequence[Sides]) -> list[bool]:
        with ThreadPoolExecutor(1) as thread:  # the two sessions work at once
            old = thread.submit(_digests, [sides.old for sides in tables])
            new = _digests([sides.new for sides in tables])
        return list(map(eq, old.result(), new))

    def unmatched(self, sides: Sides) -> Iterator[Sided]:
        """Rows cancel as raw lines, where the types allow it."""
        copies = {"old": Copy(sides.old.session, sides.old.query), "new": Copy(sides.new.session, sides.new.query)}
        retyped = copies["old"].read_otherwise(copies["new"])
        if retyped and not (sides.is_joinable and sides.take_sparse):
            yield from sides.streamed()
            return
        with closing(copies["old"].lines()) as left, closing(copies["new"].lines()) as right:
            lines: Iterable[tuple[Side, bytes]]
            if not sides.is_joinable:
                lines = cancel(left, right)
            elif not retyped and (few := _few_that_differ(sides, left, right)) is not None:
                lines = few
            else:  # an updated row moves, so with many the two sides fall out of step
                left.close()
                right.close()
                sides.filled.clear()
                lines = _Merge(sides, copies["old"], copies["new"], retyped).unmatched()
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


def _few_that_differ(sides: Sides, old: Iterable[bytes], new: Iterable[bytes]) -> list[tuple[Side, bytes]] | None:
    def settle(was: bytes, now: bytes) -> bool:
        fields = _fields(was)
        return _count_fills(sides, fields, _differing(fields, _fields(now)))

    few = list(islice(cancel(old, new, settle=settle), WINDOW))
    return few if len(few) < WINDOW else None


def _fields(line: bytes) -> list[bytes]:
    return line[:-1].split(b"\t")


def _differing(old: Sequence[bytes], new: Sequence[bytes]) -> list[int]:
    return list(compress(count(), map(ne, old, new)))


def _count_fills(sides: Sides, old: Sequence[bytes], differing: Sequence[int]) -> bool:
    """If two rows differ by nothing else. Then they have one key, for a key is never fillable."""
    for position in differing:
        if old[position] != b"\\N" or position not in sides.fillable:
            return False
    for position in differing:
        sides.filled[position] += 1
    return True


@dataclass(frozen=True)
class _Merge:
    """Both sides in the order of a number that the key gives, which is alike here and there, whatever the collation."""

    sides: Sides
    old: Copy
    new: Copy
    retyped: Sequence[int]  # an equal text proves nothing at these

    def unmatched(self) -> Iterator[tuple[Side, bytes]]:
        sides, key = self.sides, self.sides.key
        # A text that is gone may have become another spelling of itself, which only a closer look can pair it with.
        take_lost = sides.take_sparse if all(self.old.decoders[position] in (int, UUID) for position in key) else None
        merged = heapq.merge(self._ranked("old", sides.old), self._ranked("new", sides.new))
        for _, group in groupby(merged, itemgetter(0)):
            alike = list(group)
            if len(alike) == 2 and alike[0][1] != alike[1][1] and self._settle(alike[1][2], alike[0][2]):
                continue
            if len(alike) == 1 and alike[0][1] == "old" and take_lost:
                take_lost(self.old.decode_only(_fields(alike[0][2]), key), None, ())
                continue
            yield from ((side, line) for _, side, line in alike)

    def _settle(self, old: bytes, new: bytes) -> bool:
        if old == new and not self.retyped:
            return True
        sides, was, now = self.sides, _fields(old), _fields(new)
        differing = _differing(was, now)
        if not self.retyped and _count_fills(sides, was, differing):
            return True
        if sides.take_sparse is None or not set(sides.key).isdisjoint(differing):
            return False
        positions = sorted({*differing, *self.retyped}) if self.retyped else differing
        read = [*sides.key, *positions]
        sides.take_sparse(self.old.decode_only(was, read), self.new.decode_only(now, read), positions)
        return True

    def _ranked(self, side: Side, rows: Selection) -> Iterator[tuple[int, Side, bytes]]:
        key = [rows.columns[position] for position in self.sides.key]
        names = rows.session.names(column.name for column in key)
        number = names if len(key) == 1 and is_integer(key[0]) else f"hashtextextended(ROW({names})::text, 0)"
        query = f"SELECT {number}, {rows.select_list()} FROM {rows.table.source}"
        for line in Copy(rows.session, f"{query} ORDER BY 1").lines():
            rank, _, rest = line.partition(b"\t")
            yield int(rank), side, rest

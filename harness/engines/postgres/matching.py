"""Set identical rows aside on PostgreSQL, where no query sees two databases."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import compress, count, islice
from operator import eq, ne
from uuid import UUID

from harness.engines.abridging import HEAD, LONGEST, MARK
from harness.engines.batches import Batch, in_chunks
from harness.engines.matching import WINDOW, Matcher, Selection, Side, Sided, Sides, cancel, is_integer
from harness.engines.postgres.copy import Copy
from harness.schema import Column

_END = (2**64, b"")  # of a stream of ranked lines, after every rank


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
    few = list(islice(cancel(old, new, settle=partial(_count_fills, sides)), WINDOW))
    return few if len(few) < WINDOW else None


def _count_fills(sides: Sides, old: bytes, new: bytes) -> bool:
    """If two rows differ by nothing else. Then they have one key, for a key is never fillable."""
    was, now = old[:-1].split(b"\t"), new[:-1].split(b"\t")
    differing = list(compress(count(), map(ne, was, now)))
    for position in differing:
        if was[position] != b"\\N" or position not in sides.fillable:
            return False
    for position in differing:
        sides.filled[position] += 1
    return True


@dataclass
class _Merge:
    """Both sides in the order of a rank that the key gives, which is alike here and there, whatever the collation."""

    sides: Sides
    old: Copy
    new: Copy
    retyped: Sequence[int]  # an equal text proves nothing at these
    _have_keys_collided: bool = False  # on one rank, so that a row may have missed its partner

    def unmatched(self) -> Iterator[tuple[Side, bytes]]:
        for chunk in in_chunks(self._aligned(), [*self.sides.old.columns, *self.sides.new.columns]):
            for was, now in self._settle_pairs([(was, now) for was, now in chunk if was and now]):
                yield "old", was
                yield "new", now
            for was in self._settle_gone([was for was, now in chunk if not now]):
                yield "old", was
            yield from (("new", now) for was, now in chunk if not was)

    def _settle_pairs(self, pairs: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        """Returns those that need a closer look."""
        sides = self.sides
        if not (pairs and sides.take_sparse):
            return [pair for pair in pairs if not _count_fills(sides, *pair)]
        was, now = self.old.columns_of(was for was, _ in pairs), self.new.columns_of(now for _, now in pairs)
        if any(was[position] != now[position] for position in sides.key):
            self._have_keys_collided = True
            return pairs
        written = [position for position in was if position in self.retyped or was[position] != now[position]]
        old, new = self.old.decode_columns(was, [*sides.key, *written]), self.new.decode_columns(now, written)
        sides.take_sparse(Batch(len(was), old, new))
        return []

    def _settle_gone(self, lines: list[bytes]) -> list[bytes]:
        """Returns those that need a closer look."""
        sides = self.sides
        # A text that is gone may have become another spelling of itself, which only a closer look can pair it with.
        has_exact_key = all(self.old.decoders[position] in (int, UUID) for position in sides.key)
        if not (lines and sides.take_sparse and has_exact_key) or self._have_keys_collided:
            return lines
        was = self.old.columns_of(lines)
        sides.take_sparse(Batch(len(was), self.old.decode_columns(was, sides.key)))
        return []

    def _aligned(self) -> Iterator[tuple[bytes, bytes]]:
        """The old line and the new line of each rank, unless they are surely the same. A side with none is empty."""
        old, new = _ranked(self.sides.old, self.sides.key), _ranked(self.sides.new, self.sides.key)
        (old_rank, was), (new_rank, now) = next(old, _END), next(new, _END)
        while was or now:
            if old_rank < new_rank:
                yield was, b""
                old_rank, was = next(old, _END)
            elif old_rank > new_rank:
                yield b"", now
                new_rank, now = next(new, _END)
            else:
                if was != now or self.retyped:
                    yield was, now
                (old_rank, was), (new_rank, now) = next(old, _END), next(new, _END)


def _ranked(rows: Selection, key: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    query = f"SELECT {_rank(rows, key)}, {rows.select_list()} FROM {rows.table.source} ORDER BY 1"
    for line in Copy(rows.session, query).lines():
        rank, _, rest = line.partition(b"\t")
        yield int(rank), rest


def _rank(rows: Selection, key: Sequence[int]) -> str:
    columns = [rows.columns[position] for position in key]
    names = rows.session.names(column.name for column in columns)
    return names if len(columns) == 1 and is_integer(columns[0]) else f"hashtextextended(ROW({names})::text, 0)"

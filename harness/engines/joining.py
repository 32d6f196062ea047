"""Compare rows inside the engine, where one query can read two databases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import itemgetter

from harness.engines.batches import Batch, by_column, in_chunks
from harness.engines.matching import Matcher, Sided, Sides, TakeSparse
from harness.engines.session import Row
from harness.schema import Column

# A condition that holds only for the same value, and is never NULL. Where it fails, the values get a closer look.
SameValue = Callable[[str, str, Column, Column], str]

_WIDEST = 1000  # columns; a join selects twice as many, and SQLite stops at 2,000
_TESTS_A_GROUP = 50  # for it also limits the depth of an expression
_SAMPLE = 500  # differing rows. If there are as many, they show which columns the upgrade wrote to
_MOST_SPARSE = 100  # columns
_SAME, _FILLED, _CHANGED, _LOST, _OTHER = range(5)


@dataclass(frozen=True)
class JoiningMatcher(Matcher):
    old_database: str  # as the new side's session names it
    same_value: SameValue

    def identical(self, tables: Sequence[Sides]) -> list[bool]:
        clauses = {sides: join.differing() for sides in tables if (join := self._join(sides))}
        differing = tables[0].new.session.count_each(clauses)
        return [not differing[sides] if sides in clauses else not list(sides.streamed()) for sides in tables]

    def unmatched(self, sides: Sides) -> Iterator[Sided]:
        join = self._join(sides)
        return join.unmatched() if join else sides.streamed()

    def _join(self, sides: Sides) -> "_Join | None":
        old, new, quote = sides.old, sides.new, sides.new.session.quote
        if not sides.is_joinable or len(old.columns) > _WIDEST:
            return None
        columns = list(zip(old.columns, new.columns, strict=True))
        names = [(f"o.{quote(was.name)}", f"n.{quote(now.name)}") for was, now in columns]
        tests = [self.same_value(*pair, *both) for pair, both in zip(names, columns, strict=True)]
        return _Join(sides, f"{self.old_database}.{old.table.source}", names, tests)


@dataclass(frozen=True)
class _Join:
    sides: Sides
    old_source: str
    names: Sequence[tuple[str, str]]  # of each column, on the old side and the new
    tests: Sequence[str]
    among: str = "1 = 1"  # the rows that are still to be seen to

    def differing(self, fillable: Sequence[int] = ()) -> str:
        """The FROM and WHERE of the old rows that have no identical twin."""
        return f"{self._source} WHERE ({self._differs(fillable)}) AND {self.among}"

    def unmatched(self) -> Iterator[Sided]:
        if self.sides.take_sparse is None:
            return self._whole_rows()
        sample = self._sample()
        written = [position for position, states in enumerate(zip(*sample, strict=True)) if any(states)]
        written = [position for position in written if position not in self.sides.key]
        is_backfill = all(state in (_SAME, _FILLED) for states in sample for state in states)
        if len(sample) < _SAMPLE or is_backfill or len(written) > _MOST_SPARSE:
            return self._whole_rows() if sample else iter(())
        if not self._hand_over(written, self.sides.take_sparse):
            return iter(())
        return replace(self, among=f"{self._state(written)} = {_OTHER}")._whole_rows()

    @property
    def _source(self) -> str:
        on = " AND ".join(" = ".join(self.names[position]) for position in self.sides.key)
        return f"FROM {self.old_source} o LEFT JOIN {self.sides.new.table.source} n ON {on}"

    @property
    def _is_lost(self) -> str:
        return f"{self.names[self.sides.key[0]][1]} IS NULL"

    def _sample(self) -> list[Row]:
        """What became of each value, in the first rows that differ. Of a lost row, only the key counts as changed."""
        states = []
        for position, ((was, _), test) in enumerate(zip(self.names, self.tests, strict=True)):
            if_lost = _CHANGED if position in self.sides.key else _SAME
            if_null = _FILLED if position in self.sides.fillable else _CHANGED
            states.append(
                f"CASE WHEN {self._is_lost} THEN {if_lost} WHEN {test} THEN {_SAME} "
                f"WHEN {was} IS NULL THEN {if_null} ELSE {_CHANGED} END"
            )
        return self.sides.new.session.rows(f"SELECT {', '.join(states)} {self.differing()} LIMIT {_SAMPLE}")

    def _state(self, written: Sequence[int]) -> str:
        """Whether a row that differs is lost, is changed in none but these columns, or must be read whole."""
        has_no_key = " OR ".join(f"{self.names[position][0]} IS NULL" for position in self.sides.key)
        others = _all_of([test for position, test in enumerate(self.tests) if position not in written])
        return (
            f"CASE WHEN {self._is_lost} THEN CASE WHEN {has_no_key} THEN {_OTHER} ELSE {_LOST} END "
            f"WHEN {others} THEN {_CHANGED} ELSE {_OTHER} END"
        )

    def _hand_over(self, written: Sequence[int], take: TakeSparse) -> bool:
        """Returns whether any rows are left."""
        old, new, key = self.sides.old, self.sides.new, self.sides.key
        read = [*key, *written]
        selected = [old.select(position, "o.") for position in read]
        selected += [new.select(position, "n.") for position in written]
        likeliest_first = [self.tests[position] for position in written] + list(self.tests)
        sql = (
            f"SELECT {', '.join(selected)}, {self._state(written)} {self._source} "
            f"WHERE {self._is_lost} OR NOT {_all_of(likeliest_first)}"
        )
        origins = [side.columns[position] for side in (old, new) for position in read]
        are_any_left = False
        for chunk in in_chunks(new.session.stream(sql), origins):
            states = list(map(itemgetter(-1), chunk))
            for state in set(states):
                if state == _OTHER:
                    are_any_left = True
                    continue
                columns = by_column(compress(chunk, map(state.__eq__, states)))
                was = dict(zip(read, columns[: len(read)], strict=True))
                now = dict(zip(written, columns[len(read) : -1], strict=True))
                take(Batch(len(self.tests), was, now if state == _CHANGED else None))
        return are_any_left

    def _whole_rows(self) -> Iterator[Sided]:
        old, new, key, fillable = self.sides.old, self.sides.new, self.sides.key, self.sides.fillable
        if fillable and not self._count_fills():
            return
        sql = f"SELECT {old.select_list('o.')}, {new.select_list('n.')} {self.differing(fillable)}"
        width, keyless = len(old.columns), False
        for row in new.session.stream(sql):
            was, now = row[:width], row[width:]
            yield "old", was
            if now[key[0]] is not None:
                yield "new", now
                for position in fillable:  # whoever reads this pair counts them again
                    if was[position] is None and now[position] is not None:
                        self.sides.filled[position] -= 1
            keyless = keyless or any(was[position] is None for position in key)
        if keyless:  # SQLite lets a primary key hold NULL, which no join finds
            unset = " OR ".join(f"{new.session.quote(new.columns[position].name)} IS NULL" for position in key)
            for row in new.session.stream(f"{new.query} WHERE {unset}"):
                yield "new", row

    def _count_fills(self) -> int:
        """Returns how many rows differ in other ways."""
        session, fillable = self.sides.new.session, self.sides.fillable
        counts = [f"COUNT(CASE WHEN {was} IS NULL THEN {now} END)" for was, now in (self.names[p] for p in fillable)]
        others = f"COUNT(CASE WHEN {self._differs(fillable)} THEN 1 END)"
        left, *filled = session.rows(f"SELECT {others}, {', '.join(counts)} {self.differing()}")[0]
        self.sides.filled.update(dict(zip(fillable, filled, strict=True)))
        return int(left)

    def _differs(self, fillable: Sequence[int]) -> str:
        tests = list(self.tests)
        for position in fillable:
            tests[position] = f"({self.names[position][0]} IS NULL OR {tests[position]})"
        return f"{self._is_lost} OR NOT {_all_of(tests)}"


def _all_of(tests: Sequence[str]) -> str:
    groups = (" AND ".join(tests[at : at + _TESTS_A_GROUP]) for at in range(0, len(tests), _TESTS_A_GROUP))
    return f"(({') AND ('.join(groups)}))"

"""Compare rows inside the engine, where one query can read two databases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.engines.matching import Matcher, Sided, Sides
from harness.schema import Column

# A condition that holds only for the same value, and is never NULL. Where it fails, the values get a closer look.
SameValue = Callable[[str, str, Column, Column], str]

_WIDEST = 1000  # columns; a join selects twice as many, and SQLite stops at 2,000
_TESTS_A_GROUP = 50  # for it also limits the depth of an expression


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

    def differing(self, fillable: Sequence[int] = ()) -> str:
        """The FROM and WHERE of the old rows that have no identical twin."""
        on = " AND ".join(" = ".join(self.names[position]) for position in self.sides.key)
        source = f"{self.old_source} o LEFT JOIN {self.sides.new.table.source} n ON {on}"
        return f"FROM {source} WHERE {self._differs(fillable)}"

    def unmatched(self) -> Iterator[Sided]:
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
        groups = (" AND ".join(tests[at : at + _TESTS_A_GROUP]) for at in range(0, len(tests), _TESTS_A_GROUP))
        return f"{self.names[self.sides.key[0]][1]} IS NULL OR NOT (({') AND ('.join(groups)}))"

"""Compare one table between two runs of an upgrade, leaving out what clean runs disagree about."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from harness.checks.comparison.pairing import by_key
from harness.checks.comparison.spool import Pair, RowSpool
from harness.checks.comparison.values import same
from harness.checks.queries import unpaired
from harness.engines import Session
from harness.engines.matching import Selection, Sided, cancel
from harness.engines.session import Row
from harness.schema import Table

MOST_VALUES = 100_000  # of one column; past that, all its values are left out

Ids = Mapping[object, object]  # the other run's id, and the clean run's for the same row


@dataclass(frozen=True)
class TablePair:
    """A table after the clean run and after another, by the columns that both have."""

    clean: Selection
    other: Selection
    ids: Mapping[str, Ids]  # by column
    where: str = ""

    @classmethod
    def of(cls, clean: Session, table: Table, other: Session, twin: Table, ids: Mapping[str, Ids]) -> "TablePair":
        pairs = [(column, found) for column in table.columns if (found := twin.column(column.name))]
        return cls(Selection(clean, table, [a for a, _ in pairs]), Selection(other, twin, [b for _, b in pairs]), ids)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.clean.columns]

    def without(self, conditions: Sequence[str]) -> "TablePair":
        picked = " OR ".join(f"({condition}\n)" for condition in conditions)
        return replace(self, where=f" WHERE NOT COALESCE({picked}, FALSE)")

    def unmatched(self) -> Iterator[Sided]:
        maps = [self.ids.get(name, {}) for name in self.names]

        def renumbered(row: Row) -> Row:
            return tuple(ids.get(value, value) for ids, value in zip(maps, row, strict=True))

        clean, other = (side.session.stream(side.query + self.where) for side in (self.clean, self.other))
        with closing(clean), closing(other):
            yield from cancel(clean, map(renumbered, other) if self.ids else other)


@dataclass
class Volatile:
    """The values of the clean run that another clean run did not repeat. Any other value may stand for one."""

    values: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    maybe_null: set[str] = field(default_factory=set)
    row_count: bool = False

    def learn(self, pair: TablePair) -> None:
        names = pair.names
        with RowSpool(pair.unmatched()) as spool:
            # A column's hashes add up to 0 if both sides have the same values in it.
            sums = [0] * len(names)
            for side, row in spool.rows():
                sign = 1 if side == "old" else -1
                sums = [total + sign * hash(ascii(value)) for total, value in zip(sums, row, strict=False)]
            for position, total in enumerate(sums):
                if total == 0:
                    continue
                left = cancel(_column(spool, "old", position), _column(spool, "new", position))
                for side, (value,) in unpaired(left):
                    self._add(names[position], value, is_clean=side == "old")
        # Values may also have changed places between rows. Learning those changes how rows pair, so it is done twice.
        for _ in range(2):
            for clean, other in list(self.differences(pair)):
                if not clean:
                    continue
                for position in self.differing(names, clean, other):
                    self._add(names[position], clean[position], is_clean=True)
                    self._add(names[position], other[position] if other else "", is_clean=False)
        self.row_count |= bool(list(self.differences(pair)))

    def differences(self, pair: TablePair) -> Iterator[Pair]:
        """Rows that differ, and rows that one side lacks."""
        names, free = pair.names, self._free(pair.names)
        steady = set(names) - self.values.keys()
        key = [names.index(name) for name in next(filter(steady.issuperset, pair.clean.table.keys), ())]
        for clean, other in by_key(pair.unmatched(), key, free):
            if clean is not None and other is not None:
                if self.differing(names, clean, other):
                    yield clean, other
            elif not (self.row_count and (clean is None or free(clean) or not self.values)):
                yield clean, other

    def differing(self, names: Sequence[str], clean: Row, other: Row | None) -> list[int]:
        if other is None:
            return list(range(len(names)))
        free, positions = self._free(names)(clean), []
        for position, name in enumerate(names):
            may_differ = position in free and (other[position] is not None or name in self.maybe_null)
            if not (same(clean[position], other[position]) or may_differ):
                positions.append(position)
        return positions

    def _free(self, names: Sequence[str]) -> Callable[[Row], frozenset[int]]:
        known = [(position, self.values[name]) for position, name in enumerate(names) if name in self.values]
        return lambda row: frozenset(
            position
            for position, values in known
            if ascii(row[position]) in values or (len(values) >= MOST_VALUES and row[position] is not None)
        )

    def _add(self, column: str, value: object, *, is_clean: bool) -> None:
        if value is None:
            self.maybe_null.add(column)
        if is_clean and len(self.values[column]) < MOST_VALUES:
            self.values[column].add(ascii(value))


def _column(spool: RowSpool, side: str, position: int) -> Iterator[Row]:
    return ((row[position],) for found, row in spool.rows() if found == side)

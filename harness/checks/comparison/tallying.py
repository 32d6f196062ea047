"""Class each old row that is gone and each value that differs, and count it into the table's changes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

from harness.checks.comparison.changes import KEPT_ROWS, Changes
from harness.checks.comparison.declared import Declared
from harness.checks.comparison.moments import without_volatile
from harness.checks.comparison.values import differing, same, same_between
from harness.checks.secrecy import is_secret_name, shown
from harness.engines.batches import Batch, Places, Values, at
from harness.engines.matching import Sides
from harness.engines.session import Row


@dataclass(frozen=True)
class _Differences:
    """Some values of one column of a batch."""

    batch: Batch
    position: int
    places: Places

    @property
    def new_values(self) -> Values:
        assert self.batch.new
        return at(self.batch.new[self.position], self.places)


class Tallier:
    def __init__(self, changes: Changes, sides: Sides, declared: Declared, hide_values: bool, started: float) -> None:
        self._changes, self._declared, self._hide_values, self._started = changes, declared, hide_values, started
        self._old, self._new, self._key = sides.old.columns, sides.new.columns, sides.key
        self._same = list(map(same_between, self._old, self._new))

    def take(self, batch: Batch) -> None:
        if batch.new is None:
            self._take_gone(batch)
        else:
            self._take_pairs(batch, batch.new)

    def identify(self, row: Row) -> str:
        if self._hide_values and not self._key:
            return ""
        names = {position: self._old[position].name for position in self._key or range(min(len(row), 4))}
        return ", ".join(f"{name}={shown(row[position], name)}" for position, name in names.items())

    def _take_gone(self, batch: Batch) -> None:
        changes = self._changes
        changes.added += len(batch)  # the row counts hide as many new rows as there are gone ones
        exempt, others = self._declared.exempt.split(batch, range(len(batch)))
        deleted, lost = self._declared.deleted.split(batch, others, use_up=True)
        changes.in_ledger += len(exempt)
        changes.deleted += len(deleted)
        changes.lost.add_many(len(lost), (self.identify(batch.rows[place]) for place in lost))
        changes.lost.mark_many(self._spellings(batch, lost))
        for place in lost[: KEPT_ROWS - len(changes.lost_rows)]:
            changes.lost_rows.append(dict(zip([column.name for column in self._old], batch.rows[place], strict=True)))

    def _take_pairs(self, batch: Batch, new: Mapping[int, Values]) -> None:
        exempt = set(self._declared.exempt.split(batch, range(len(batch)))[0])
        for place in exempt:
            self._changes.in_ledger += not all(same(batch.old[each][place], new[each][place]) for each in new)
        classed = []
        for position, values in new.items():
            places = differing(batch.old[position], values, self._same[position])
            if exempt:
                places = [place for place in places if place not in exempt]
            for count, some in self._classes(batch, position, places):
                if some:
                    classed.append((count, _Differences(batch, position, some)))
        # Findings come in the order of the rows that first show them.
        for count, differences in sorted(classed, key=lambda each: each[1].places[0]):
            count(differences)

    def _classes(
        self, batch: Batch, position: int, places: Places
    ) -> Iterator[tuple[Callable[[_Differences], None], Places]]:
        rewritten, others = self._declared.split_rewritten(batch, position, places)
        yield self._count_rewritten, rewritten
        if not (self._old[position].generated and self._new[position].generated):
            old = batch.old[position]
            yield self._count_filled, [place for place in others if old[place] is None]
            yield self._count_changed, [place for place in others if old[place] is not None]

    def _count_rewritten(self, differences: _Differences) -> None:
        self._changes.rewritten[self._old[differences.position].name].add(differences.new_values)

    def _count_filled(self, differences: _Differences) -> None:
        name, places = self._new[differences.position].name, differences.places
        self._changes.filled[name] += len(places)
        fills = self._changes.fills.setdefault(name, [])
        for place, now in zip(places[: KEPT_ROWS - len(fills)], differences.new_values, strict=False):
            fills.append((differences.batch.rows[place], now))

    def _count_changed(self, differences: _Differences) -> None:
        batch, position, places = differences.batch, differences.position, differences.places
        tally, values = self._changes.changed[self._new[position].name], differences.new_values
        pairs = zip(places, values, strict=True)
        tally.add_many(len(places), (self._describe(batch.rows[place], position, now) for place, now in pairs))
        telling = [...] * len(places) if self._is_hidden[position] else without_volatile(values, self._started)
        tally.mark_many(self._spellings(batch, places, telling))

    def _describe(self, row: Row, position: int, now: object) -> str:
        if self._hide_values:
            return self.identify(row)
        name = self._old[position].name
        return f"{self.identify(row)} was {shown(row[position], name)}, is {shown(now, name)}"

    def _spellings(self, batch: Batch, places: Places, values: Values | None = None) -> Iterable[bytes]:
        """What `ascii` gives for each row's identity as a list, or for a tuple of that and its value.

        Saved baselines hold the digests of these, so they must stay as they are.
        """
        columns = [at(batch.old[position], places) for position in self._identity]
        template = b"[" + b", ".join([b"%a"] * len(columns)) + b"]"
        if values is not None:
            template = b"(" + template + b", %a)"
            columns.append(values)
        return [template % row for row in zip(*columns, strict=True)] if columns else repeat(template, len(places))

    @cached_property
    def _is_hidden(self) -> list[bool]:
        return [self._hide_values or is_secret_name(column.name) for column in self._old]

    @cached_property
    def _identity(self) -> Sequence[int]:
        return self._key or [position for position, is_hidden in enumerate(self._is_hidden) if not is_hidden]

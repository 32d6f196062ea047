"""The old rows of one table that the suite's declarations pick."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from harness.checks.comparison.members import Members
from harness.engines import DatabaseError
from harness.engines.batches import Batch, Places, at
from harness.engines.matching import Sides
from harness.engines.session import Row
from harness.errors import InputError
from harness.schema import Table
from harness.suite.intent import Intent


def picking(table: Table, conditions: Sequence[str | None]) -> str:
    """The FROM and WHERE of the rows that any of a suite's conditions picks."""
    return f"FROM {table.source} WHERE " + " OR ".join(f"({where or '1 = 1'}\n)" for where in conditions)


class Picked:
    """The rows that any of some conditions picks. A condition that is None picks all."""

    def __init__(self, sides: Sides, conditions: Sequence[str | None]) -> None:
        old, self._is_all, self._members = sides.old, None in conditions, None
        self._identity = sides.key or range(len(old.columns))
        if conditions and not self._is_all:
            try:
                self._members = Members(old, self._identity, picking(old.table, conditions))
            except DatabaseError as error:
                raise InputError(f"The suite's `where` for {old.table.name} fails on the old store: {error}") from None

    def __contains__(self, row: Row) -> bool:
        if self._members is None:
            return self._is_all
        return tuple([row[position] for position in self._identity]) in self._members

    def split(self, batch: Batch, places: Places, *, use_up: bool = False) -> tuple[Places, Places]:
        """Those that are picked, and the others. With `use_up`, a picked row stands for only one that is like it."""
        if self._members is None or not places:
            return (places, ()) if self._is_all else ((), places)
        identities = [at(batch.old[position], places) for position in self._identity]
        missing = self._members.take(identities) if use_up else self._members.missing(identities)
        if not missing:
            return places, ()
        picked = [place for number, place in enumerate(places) if number not in missing]
        return picked, [places[number] for number in sorted(missing)]

    def close(self) -> None:
        if self._members is not None:
            self._members.close()


@dataclass(frozen=True)
class Declared:
    deleted: Picked
    exempt: Picked  # as a ledger's
    rewritten: Sequence[tuple[Picked, frozenset[int]]]  # each with the positions of its columns

    def free(self, row: Row) -> frozenset[int]:
        """The positions that a `rewrite` lets change in an old row."""
        found = frozenset[int]()
        for picked, positions in self.rewritten:
            if row in picked:
                found |= positions
        return found

    def split_rewritten(self, batch: Batch, position: int, places: Places) -> tuple[Places, Places]:
        """Those in which a `rewrite` lets this column change, and the others."""
        free = list[int]()
        for picked, positions in self.rewritten:
            if position in positions:
                more, places = picked.split(batch, places)
                free += more
        return sorted(free), places


@contextmanager
def open_declared(intent: Intent, sides: Sides) -> Iterator[Declared]:
    table, names = sides.old.table.name, [column.name for column in sides.old.columns]
    with ExitStack() as stack:

        def picked_by(conditions: Sequence[str | None]) -> Picked:
            return stack.enter_context(closing(Picked(sides, conditions)))

        deleted = picked_by([delete.where for delete in intent.delete if delete.covers(table)])
        exempt = picked_by([ledger.where for ledger in intent.ledger if ledger.covers(table)])
        rewritten = []
        for rewrite in intent.rewrite:
            if names and rewrite.covers(table):
                positions = frozenset(position for position, name in enumerate(names) if name in rewrite.columns)
                rewritten.append((picked_by([rewrite.where]), positions))
        yield Declared(deleted, exempt, rewritten)

"""What a downgrade that succeeded made of the rows that were written for it."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness.checks.comparison.values import same_between
from harness.checks.secrecy import shown
from harness.engines import DatabaseError, Session
from harness.engines.databases import Databases
from harness.engines.matching import Selection
from harness.engines.session import Row as Values
from harness.generate import Row
from harness.results import Finding
from harness.run.context import CellContext
from harness.schema import Column, Table
from harness.trials.downgrade.findings import CODES
from harness.trials.downgrade.redo import upgrade
from harness.trials.downgrade.schemas import Schemas
from harness.trials.downgrade.writing import Written

logger = logging.getLogger(__name__)

_COMPARABLE = ("integer", "text", "uuid")  # in SQL, on any engine


@dataclass(frozen=True)
class _Place:
    """Where one side of the downgrade has a row."""

    table: Table
    columns: Sequence[Column]
    where: Mapping[str, object]

    def read(self, session: Session) -> list[Values]:
        query = Selection(session, self.table, self.columns).query
        return list(session.stream(f"{query} WHERE {session.matching(self.where)}"))


@dataclass(frozen=True)
class _Watched:
    written: Written
    new: _Place
    old: _Place
    values: Sequence[Values]  # as the upgraded store held them. Without a key, other rows may be among them.


@dataclass(frozen=True)
class _Change:
    watched: _Watched
    column: Column | None = None  # None if the row is gone
    was: object = None
    now: object = None


class Cuts:
    """Make it before the downgrade. A new table or column is meant to go, so only the old ones are watched."""

    def __init__(self, context: CellContext, schemas: Schemas, session: Session, written: Sequence[Written]) -> None:
        self._context, self._schemas = context, schemas
        self._old_tables = {context.intent.new_table(name): each for name, each in context.old_catalog.tables.items()}
        self._watched = [
            self._watch(session, each, row)
            for each in written
            for row in each.rows
            if row.table.name in self._old_tables
        ]

    def findings(self, down: Databases) -> list[Finding]:
        changes = self._changes(down, is_upgraded=False)
        # A rewritten value is meant to be another in the old schema. It is whole if an upgrade gives it back.
        if any(map(self._is_of_rewrite, changes)) and upgrade(self._context, down).succeeded:
            again = {(id(each.watched), each.column and each.column.name) for each in self._changes(down, True)}
            changes = [
                each
                for each in changes
                if not self._is_of_rewrite(each) or (id(each.watched), each.column and each.column.name) in again
            ]
        return list(map(self._finding, changes))

    def _is_of_rewrite(self, change: _Change) -> bool:
        return change.column is not None and self._schemas.is_rewritten(
            change.watched.new.table.name, change.column.name
        )

    def _watch(self, session: Session, written: Written, row: Row) -> _Watched:
        probe, table, was = written.probe, self._schemas.new.tables[row.table.name], self._old_tables[row.table.name]
        twins = {}  # the old columns, by their new names
        for column in was.columns:
            twin = table.column(self._context.intent.new_column(was.name, column.name))
            if twin and not (twin.generated or column.generated):
                twins[twin.name] = twin, column
        steady = [
            name
            for name, (now, old) in twins.items()
            if name not in probe.columns
            and now.kind.family == old.kind.family
            and not self._schemas.is_rewritten(table.name, name)
        ]
        if probe.about:
            watched = [name for name in probe.columns if name in twins]
        else:  # a trigger may set a time
            watched = [name for name in steady if twins[name][0].kind == twins[name][1].kind]
            watched = [name for name in watched if twins[name][0].kind.family != "timestamp"]
        usable = [name for name in steady if name in row.values and twins[name][0].kind.family in _COMPARABLE]
        known_by = next(filter(set(usable).issuperset, table.keys), usable)

        def place(of: Table, side: int) -> _Place:
            columns = [twins[name][side] for name in watched or known_by]
            return _Place(of, columns, {twins[name][side].name: row.values[name] for name in known_by})

        new = place(table, 0)
        return _Watched(written, new, place(was, 1), new.read(session) if new.columns else [])

    def _changes(self, copy: Databases, is_upgraded: bool) -> list[_Change]:
        changes: list[_Change] = []
        with copy.main.connect(read_only=True) as session:
            for watched in filter(lambda each: each.values, self._watched):
                place = watched.new if is_upgraded else watched.old
                try:
                    changes += _compare(watched, place.columns, place.read(session))
                except DatabaseError as error:  # the round trip has reported the table or column that is missing
                    logger.debug("Cannot read a row of %s again: %s", place.table.name, error)
        return changes

    def _finding(self, change: _Change) -> Finding:
        written, column, hide_values = change.watched.written, change.column, self._context.hide_values
        probe = written.probe
        if column is None:
            name, outcome = "value-cut", "the row is gone"
        else:
            name = "null-filled" if change.was is None else "value-cut"
            outcome = f"{column.name} is changed"
            if not hide_values:
                outcome += f" from {shown(change.was, column.name)} to {shown(change.now, column.name)}"
        message = f"with {probe.what}, the downgrade succeeds and {outcome}.\n{written.spelt(hide_values)}"
        return CODES.finding(name, probe.table, message, object=probe.about or (column.name if column else None))


def _compare(watched: _Watched, columns: Sequence[Column], found: list[Values]) -> Iterator[_Change]:
    tests = list(map(same_between, watched.new.columns, columns))

    def differing(was: Values, now: Values) -> list[int]:
        return [position for position, same in enumerate(tests) if not same(was[position], now[position])]

    missing = []
    for was in watched.values:
        twin = next((now for now in found if not differing(was, now)), None)
        if twin is None:
            missing.append(was)
        else:
            found.remove(twin)
    if len(missing) > len(found):
        yield _Change(watched)
    elif missing:
        for position in differing(missing[0], found[0]):
            yield _Change(watched, watched.new.columns[position], missing[0][position], found[0][position])

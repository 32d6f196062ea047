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
from harness.trials.downgrade.probes import Probe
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


@dataclass(frozen=True, eq=False)
class _Watched:
    written: Written
    new: _Place
    old: _Place
    values: Sequence[Values]  # as the upgraded store held them. Without a key, other rows may be among them.
    plain: Sequence[tuple[str, str, object]]  # its ordinary values, each after its column's new and old names


@dataclass(frozen=True)
class _Change:
    watched: _Watched
    column: str | None = None  # None if the row is gone
    was: object = None
    now: object = None


class Cuts:
    """Make it before the downgrade. A new table or column is meant to go, so only the old ones are watched."""

    def __init__(self, context: CellContext, schemas: Schemas, session: Session, written: Sequence[Written]) -> None:
        self._context, self._schemas = context, schemas
        self._old_tables = {context.intent.new_table(name): each for name, each in context.old_catalog.tables.items()}
        self._watched = []
        for each in written:
            rows = [row for row in each.rows if row.table.name in self._old_tables]
            self._watched += [self._watch(session, each, row) for row in rows]

    def findings(self, down: Databases) -> Iterator[tuple[Probe, Finding]]:
        changes = self._changes(down, is_upgraded=False)
        # A rewritten value is meant to be another in the old schema. It is whole if an upgrade gives it back.
        if any(map(self._is_of_rewrite, changes)) and upgrade(self._context, down).succeeded:
            again = {(each.watched, each.column) for each in self._changes(down, is_upgraded=True)}
            changes = [
                each for each in changes if not self._is_of_rewrite(each) or (each.watched, each.column) in again
            ]
        emptied = set()  # where an ordinary row goes, the others need no cause of their own
        for change in changes:
            probe, is_gone = change.watched.written.probe, change.column is None
            if is_gone and probe.table in emptied:
                continue
            if is_gone and probe.about is None:
                emptied.add(probe.table)
                if self._is_like_a_seed(change.watched):
                    continue
            yield probe, self._finding(change)

    def _is_like_a_seed(self, watched: _Watched) -> bool:
        """The generator borrows values, and a downgrade may know the rows that the upgrade added by one of them."""
        new, old = watched.new.table, watched.old.table
        with (
            self._context.snapshot(self._context.old) as before,
            self._context.snapshot(self._context.upgraded) as after,
        ):
            return any(
                _holds(after.session, new, name, value) and not _holds(before.session, old, old_name, value)
                for name, old_name, value in watched.plain
            )

    def _is_of_rewrite(self, change: _Change) -> bool:
        return change.column is not None and self._schemas.is_rewritten(change.watched.new.table.name, change.column)

    def _watch(self, session: Session, written: Written, row: Row) -> _Watched:
        probe, table, was = written.probe, self._schemas.new.tables[row.table.name], self._old_tables[row.table.name]
        new_columns, old_columns = {}, {}  # those that both sides store, by their new names
        for column in was.columns:
            twin = table.column(self._context.intent.new_column(was.name, column.name))
            if twin and not (twin.generated or column.generated):
                new_columns[twin.name], old_columns[twin.name] = twin, column
        steady = []  # those that should come through the downgrade as they are
        for name, now in new_columns.items():
            is_alike = now.kind.family == old_columns[name].kind.family
            if is_alike and name not in probe.columns and not self._schemas.is_rewritten(table.name, name):
                steady.append(name)
        if probe.about:
            watched = [name for name in probe.columns if name in new_columns]
        else:  # a trigger may set a time
            watched = [name for name in steady if new_columns[name].kind == old_columns[name].kind]
            watched = [name for name in watched if new_columns[name].kind.family != "timestamp"]
        usable = [name for name in steady if name in row.values and new_columns[name].kind.family in _COMPARABLE]
        known_by = next((key for key in table.keys if set(key) <= set(usable)), usable)

        def place(of: Table, columns: Mapping[str, Column]) -> _Place:
            where = {columns[name].name: row.values[name] for name in known_by}
            return _Place(of, [columns[name] for name in watched or known_by], where)

        new = place(table, new_columns)
        plain = [(name, old_columns[name].name, row.values[name]) for name in usable]
        return _Watched(written, new, place(was, old_columns), new.read(session) if new.columns else [], plain)

    def _changes(self, copy: Databases, *, is_upgraded: bool) -> list[_Change]:
        changes: list[_Change] = []
        with copy.main.connect(read_only=True) as session:
            for watched in self._watched:
                if not watched.values:
                    continue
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
            outcome = f"{column} is changed"
            if not hide_values:
                outcome += f" from {shown(change.was, column)} to {shown(change.now, column)}"
        message = f"with {probe.what}, the downgrade succeeds and {outcome}.\n{written.spelt(hide_values)}"
        return CODES.finding(name, probe.table, message, object=probe.about or column)


def _holds(session: Session, table: Table, column: str, value: object) -> bool:
    return bool(session.rows(f"SELECT 1 FROM {table.source} WHERE {session.matching({column: value})} LIMIT 1"))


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
            yield _Change(watched, watched.new.columns[position].name, missing[0][position], found[0][position])

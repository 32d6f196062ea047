"""The old release's inserts, updates, deletes and upserts of one table."""

from collections.abc import Iterator
from datetime import datetime
from random import Random

from harness.engines.probing import Failure
from harness.generate import DEFAULT
from harness.generate.conditions import Condition, conditions_of
from harness.generate.kinds import of_kind
from harness.results import Finding
from harness.schema import Index, Table
from harness.schema.references import mentions
from harness.trials.rolling.edges import edges, may_be_left_out, may_be_orphaned
from harness.trials.rolling.findings import CODES
from harness.trials.rolling.sides import RollingSides
from harness.trials.rolling.statements import Values

_NOBODYS_NUMBER = 99_991


class TableWrites:
    """Refusals are kept by `sides`. What goes wrong quietly is given as findings."""

    def __init__(self, sides: RollingSides, table: Table, now: Table | None, hide_values: bool) -> None:
        """`now` is the table that holds its rows after the upgrade, perhaps behind a view."""
        self._sides, self._table, self._now, self._hide_values = sides, table, now, hide_values
        self._writes = sides.writes(table)
        self._profile = sides.generator.profiles.of(table.name)
        gone = sides.gone[table.name]
        self._columns = {name: values for name, values in self._profile.columns.items() if name not in gone}

    def run(self) -> Iterator[Finding]:
        sides, table = self._sides, self._table
        sides.insert(table, {name: DEFAULT for name, values in self._columns.items() if may_be_left_out(values)})
        row = sides.insert(table)
        stored = [each.values for each in self._profile.stored]
        if stored and self._writes.settable:
            sides.both_take(self._writes.save(stored if table.keys else stored[:1]))
        if row is None:
            return
        # The values of a row that was deleted again are free to be given to another.
        if (other := sides.insert(table, {})) and self._delete(other):
            yield from self._try_uniques(row, other)
            self._update(row, other)
        else:
            self._delete(row)
        if self._now:
            self._try_new_uniques(self._now)
            self._try_new_keys(self._now)
        self._try_edges()

    def _delete(self, row: Values) -> bool:
        """Returns whether the old store took it."""
        delete = self._writes.delete(row)
        if not self._sides.old_takes(delete):
            return False
        self._sides.new_takes(delete)
        return True

    def _update(self, row: Values, other: Values) -> None:
        """All columns at once, or else each that the old store lets change."""
        fixed = {*next(iter(self._table.keys), ()), self._profile.owner}
        changes = {name: other[name] for name in self._writes.settable if name in other and name not in fixed}
        if changes and not self._change(row, changes):
            for name, value in changes.items():
                self._change(row, {name: value})

    def _change(self, row: Values, changes: Values) -> bool:
        """Returns whether the old store took it."""
        update = self._writes.update(row, changes)
        if not self._sides.old_takes(update):
            return False
        self._sides.new_takes(update, row=changes)
        return True

    def _try_uniques(self, row: Values, other: Values) -> Iterator[Finding]:
        for index in self._table.indexes:
            key = {name: row.get(name) for name in index.columns or ()}
            if index.unique and key and None not in key.values() and key.keys() <= self._columns.keys():
                yield from self._renamed(index, {**other, **key})
                yield from self._upsert(index, {**other, **key}, key)

    def _upsert(self, index: Index, duplicate: Values, key: Values) -> Iterator[Finding]:
        sides, table = self._sides, self._table
        upsert = self._writes.upsert(duplicate, index)
        if not (sides.old_takes(upsert) and sides.new_takes(upsert, index.name, duplicate)):
            return
        # MySQL's upsert names no unique, so it does not miss one that is gone.
        if len(sides.new.select("1", table.source, key)) > len(sides.old.select("1", table.source, key)):
            message = (
                f"the old release's upsert adds a second row, where {index.name} had it update the first\n"
                f"The statement is: {upsert.shown(self._hide_values)}"
            )
            yield CODES.finding("upsert", table.name, message, object=index.name)
            for side in (sides.old, sides.new):
                side.run(self._writes.delete(duplicate).sql(side.session))

    def _renamed(self, index: Index, duplicate: Values) -> Iterator[Finding]:
        """An application that tells its users what is taken finds the unique's name in the error."""
        if self._now is None or self._now.index(index.name) or index.predicate:
            return
        twins = [each for each in self._now.indexes if each.unique and each.columns == index.columns]
        if not twins:
            return
        insert = self._writes.insert(duplicate)
        was = self._sides.old.run(insert.sql(self._sides.old.session))
        if isinstance(was, Failure) and mentions(was.shown, index.name):
            now = self._sides.new.run(insert.sql(self._sides.new.session))
            if not (isinstance(now, Failure) and mentions(now.shown, index.name)):
                message = (
                    f"the unique {index.name} is now called {twins[0].name}, so code that knows it by name does not "
                    f"recognise a duplicate\nThe error was: {was.shown}\nKeep the name while the old release runs."
                )
                yield CODES.finding("unique-renamed", self._table.name, message, object=index.name)

    def _try_new_uniques(self, now: Table) -> None:
        """Two rows that share what a new unique keeps apart."""
        known = [(index.parts, index.predicate) for index in self._table.indexes if index.unique]
        for index in now.indexes:
            if (index.unique or "exclusion" in index.options) and (index.parts, index.predicate) not in known:
                names = self._mentioned(" ".join(map(str, index.parts)))
                for state in self._states(index):
                    if row := self._sides.insert(self._table, state):
                        shared = {name: row[name] for name in names if row.get(name) is not None}
                        self._sides.insert(self._table, {**state, **shared}, index.name)

    def _states(self, index: Index) -> list[Values]:
        """Values under which a row may fall under a partial index."""
        states: list[Values] = [{}]
        if index.predicate:
            for name in self._mentioned(index.predicate.text):
                condition = Condition((), (name,), index.predicate)
                states += [{name: value} for value in edges(self._columns[name], None, [condition])[:5]]
        return states

    def _try_new_keys(self, now: Table) -> None:
        """A row with no parent."""
        known = {(key.columns, key.target) for key in self._table.foreign_keys}
        for key in now.foreign_keys:
            values = self._columns.get(key.columns[-1])
            if values and (key.columns, key.target) not in known:
                orphan = of_kind(values.engine, values.kind, "nobody", Random(1), _NOBODYS_NUMBER, datetime(2021, 1, 1))
                if values.admits(orphan) and may_be_orphaned(values):
                    self._sides.insert(self._table, {values.column.name: orphan}, key.name or values.column.name)

    def _try_edges(self) -> None:
        conditions = self._new_conditions()
        for name, values in self._columns.items():
            now = self._now.column(name) if self._now else None
            own = [condition for condition in conditions if any(mentions(each, name) for each in condition.columns)]
            if not own and now == values.column:
                continue
            # An id was left out of the first row, before any row had one that its sequence has not given.
            if values.column.default and name not in self._profile.numbered:
                self._sides.insert(self._table, {name: DEFAULT}, name)
            for value in edges(values, now.kind if now else None, own):
                self._sides.insert(self._table, {name: value}, name)

    def _new_conditions(self) -> list[Condition]:
        if self._now is None:
            return []
        known = {condition.expression.text for condition in self._profile.conditions}
        conditions = conditions_of(self._sides.new.session, self._sides.new.catalog, self._now, [])
        return [condition for condition in conditions if condition.expression.text not in known]

    def _mentioned(self, text: str) -> list[str]:
        return [name for name in self._columns if mentions(text, name)]

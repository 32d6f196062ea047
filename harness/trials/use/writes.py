"""Inserts, updates and deletes of one row."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from harness.engines.probing import Failure, Reason
from harness.generate.lone_rows import lone_row
from harness.schema import Column, Table
from harness.schema.references import mentions
from harness.schema.triggers import OPERATIONS, operations_of, text_of_triggers, triggers_on
from harness.trials.use import blame
from harness.trials.use.clone import Clone

Values = Mapping[str, object]
Spelling = Callable[[object, str], str]  # of a value, given its column's name
Statement = Callable[[Spelling], str]  # it is spelt once to run, and once more to be shown


@dataclass(frozen=True)
class Write:
    operation: str
    variant: str  # tells apart the writes of one operation
    statement: Statement = field(repr=False)
    failure: Failure | None
    is_fault: bool = False
    default_at_fault: bool = False

    @property
    def is_guarded(self) -> bool:
        return self.failure is not None and self.failure.reason is Reason.GUARD

    def failed_among(self, others: Sequence[Write]) -> bool:
        """Whether the like of this write met a fault or a guard there."""
        alike = [other for other in others if other.operation == self.operation]
        same = [other for other in alike if other.variant == self.variant] or alike[:1]
        return any(other.failure and (other.is_fault or other.failure.reason is Reason.GUARD) for other in same)


def try_writes(clone: Clone, table: Table) -> list[Write]:
    programs = [text_of_triggers(clone.catalog, table.name, operation) for operation in OPERATIONS]
    programs += [column.default.text for column in table.columns if column.default]
    if not clone.prober.takes_writes(table) or clone.reaches_outside(" ".join(programs)):
        return []
    with clone.prober.opened(clone.session, clone.catalog, table):
        return list(_Writer(clone, table).writes())


class _Writer:
    def __init__(self, clone: Clone, table: Table) -> None:
        self._clone, self._table, self._session = clone, table, clone.session
        self._columns = [column for column in table.columns if clone.prober.takes_values(column)]
        self._has_triggers = bool(triggers_on(clone.catalog, table.name))
        self._operations: Sequence[str] = OPERATIONS
        if table.name not in clone.catalog.tables:  # a view takes the writes that it has triggers for
            self._operations = operations_of(clone.catalog, table.name)

    def writes(self) -> Iterator[Write]:
        table = self._table
        selected = ", ".join(self._clone.prober.readable(self._session, column) for column in table.columns)
        rows = self._clone.attempt(f"SELECT {selected} FROM {table.source} LIMIT 1")
        if isinstance(rows, Failure):
            return
        stored = dict(zip((column.name for column in table.columns), rows[0], strict=True)) if rows else None
        self._profile = self._clone.profile(table, stored)
        writes = self._with_stored_row(stored) if stored else self._with_generated_row()
        yield from (write for write in writes if write.operation in self._operations)

    def _with_stored_row(self, row: Values) -> Iterator[Write]:
        """Deleting the row makes room to insert it again, and a row that the table has held is likely to fit."""
        where = self._where(row)
        yield from self._updates(row, where, [], is_stored=True)
        delete = self._try("delete", "", self._delete(where), [], is_stored=True)
        yield delete
        whole, *others = self._inserts("", row, [delete.statement], is_stored=True)
        if self._has_triggers and not whole.failure and self._is_ignored(whole, delete, where):
            whole = replace(whole, failure=Failure(Reason.BROKEN, "it succeeds, and stores no row"), is_fault=True)
        yield from (whole, *others)
        if delete.failure or self._has_triggers:  # a trigger may have kept the row
            yield from self._inserts("new keys", self._with_unused_keys(row), [], is_stored=False)

    def _is_ignored(self, insert: Write, delete: Write, where: Statement) -> bool:
        """A trigger or a rule can drop a row with no error. It may also give it another key, so rows are counted."""
        source, both = self._table.source, [delete.statement(self._literal), insert.statement(self._literal)]
        if not self._table.keys or self._clone.attempt(f"SELECT 1 FROM {source} {where(self._literal)}", both) != []:
            return False
        count = f"SELECT COUNT(*) FROM {source}"
        without = self._clone.attempt(count, both[:1])
        return not isinstance(without, Failure) and without == self._clone.attempt(count, both)

    def _literal(self, value: object, column: str) -> str:
        return self._session.literal(value)

    def _refusal_of(self, row: Values) -> str | None:
        """None too where another row would do no better."""
        write = self._try("insert", "", self._insert(row, self._columns), [], is_stored=False)
        if write.failure is None or write.is_fault or write.failure.reason is Reason.INCONCLUSIVE:
            return None
        return write.failure.message

    def _with_generated_row(self) -> Iterator[Write]:
        row = lone_row(self._profile, self._refusal_of)
        inserts = list(self._inserts("", row, [], is_stored=False))
        yield from inserts
        # With no row, an engine still checks what it can: SQLite, all of a trigger.
        after = [write.statement for write in inserts if write.failure is None][:1]
        yield from self._updates(row, lambda spell: "", after, is_stored=False)
        yield self._try("delete", "", self._delete(lambda spell: ""), after, is_stored=False)

    def _inserts(self, variant: str, row: Values, after: list[Statement], is_stored: bool) -> Iterator[Write]:
        whole = self._try("insert", variant, self._insert(row, self._columns), after, is_stored)
        yield whole
        given = [column for column in self._columns if not (column.default or column.identity)]
        if len(given) == len(self._columns):
            return
        write = self._try("insert", f"{variant} defaults", self._insert(row, given), after, is_stored)
        if write.failure and blame.is_fault_of_default(self._clone, self._table, write.failure, whole.failure):
            write = replace(write, is_fault=True, default_at_fault=True)
        yield write

    def _updates(self, row: Values, where: Statement, after: list[Statement], is_stored: bool) -> Iterator[Write]:
        """One that changes nothing, then one for each column that a trigger may watch for a change."""
        if not self._columns:
            return
        quoted = [self._session.quote(column.name) for column in self._columns]
        unchanged = ", ".join(f"{name} = {name}" for name in quoted)
        start = f"UPDATE {self._table.source} SET"
        yield self._try("update", "", lambda spell: f"{start} {unchanged} {where(spell)}", after, is_stored)
        text = text_of_triggers(self._clone.catalog, self._table.name, "update")
        for column in self._columns:
            if mentions(text, column.name) or (text and column == self._columns[-1]):
                change = self._change(column, self._profile.columns[column.name].other_than(row[column.name]), where)
                yield self._try("update", column.name, change, after, is_stored=False)

    def _try(
        self, operation: str, variant: str, statement: Statement, after: list[Statement], is_stored: bool
    ) -> Write:
        outcome = self._clone.attempt(statement(self._literal), [earlier(self._literal) for earlier in after])
        if not isinstance(outcome, Failure):
            return Write(operation, variant, statement, None)
        is_fault = blame.is_fault(self._clone, self._table, operation, outcome, is_stored)
        return Write(operation, variant, statement, outcome, is_fault)

    def _with_unused_keys(self, row: Values) -> Values:
        changed = dict(row)
        for index in self._table.indexes:
            for column in self._columns:
                is_last = mentions(index.parts[-1].expression.text, column.name)
                if index.unique and is_last and row[column.name] is not None:
                    changed[column.name] = self._profile.columns[column.name].unused()
        return changed

    def _where(self, row: Values) -> Statement:
        if not self._table.keys or any(row[name] is None for name in self._table.keys[0]):
            return lambda spell: self._clone.prober.first_row(self._table)
        key, quote = self._table.keys[0], self._session.quote
        return lambda spell: "WHERE " + " AND ".join(f"{quote(name)} = {spell(row[name], name)}" for name in key)

    def _insert(self, row: Values, columns: Sequence[Column]) -> Statement:
        prober, names = self._clone.prober, [column.name for column in columns]
        start = f"INSERT INTO {prober.target(self._table)}"
        if not names:
            return lambda spell: f"{start} {prober.no_values}"
        start += f" ({self._session.names(names)})"
        return lambda spell: f"{start} VALUES ({', '.join(spell(row[name], name) for name in names)})"

    def _change(self, column: Column, value: object, where: Statement) -> Statement:
        start = f"UPDATE {self._table.source} SET {self._session.quote(column.name)}"
        return lambda spell: f"{start} = {spell(value, column.name)} {where(spell)}"

    def _delete(self, where: Statement) -> Statement:
        return lambda spell: f"DELETE FROM {self._table.source} {where(spell)}"

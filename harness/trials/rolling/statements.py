"""The statements that an old release may send."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.checks.secrecy import shown
from harness.engines import Session
from harness.schema import Index, Table

Operation = Literal["read", "insert", "update", "delete", "upsert"]
Values = Mapping[str, object]
Spelling = Callable[[object, str], str]  # of a value, given its column's name

_LONGEST_SHOWN = 600  # characters


@dataclass(frozen=True)
class OldStatement:
    operation: Operation
    table: str
    text: Callable[[Spelling], str]  # it is spelt once to run, and once more to be shown

    def sql(self, session: Session) -> str:
        return self.text(lambda value, column: session.literal(value))

    def shown(self, hide_values: bool) -> str:
        text = self.text(lambda value, column: "?" if hide_values else shown(value, column))
        return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def read(session: Session, name: str, source: str, columns: Iterable[str]) -> OldStatement:
    """The names are qualified, or SQLite would take one that is gone for a text."""
    source = source.removeprefix("ONLY ")
    selected = ", ".join(f"{source}.{session.quote(column)}" for column in columns) or "1"
    return OldStatement("read", name, lambda spell: f"SELECT {selected} FROM {source} LIMIT 1")


class Writes:
    """Those of one old table. They leave out the columns that are `gone`, so that those hide no other fault."""

    def __init__(self, session: Session, table: Table, gone: Collection[str]) -> None:
        self._session, self._table, self._gone = session, table, gone
        self._prober = session.engine.prober
        self._target = self._prober.target(table)
        self.settable = [
            column.name for column in table.columns if self._prober.takes_values(column) and column.name not in gone
        ]

    def insert(self, row: Values) -> OldStatement:
        return OldStatement("insert", self._table.name, lambda spell: self._insert(row, spell))

    def upsert(self, row: Values, unique: Index) -> OldStatement:
        keys = {name for index in self._table.indexes if index.unique for name in index.columns or ()}
        columns = [name for name in self.settable if name not in keys]
        columns += [name for name in self.settable if name in (unique.columns or ())]
        clause = self._prober.upsert(self._session, unique, next(iter(columns), None))
        return OldStatement("upsert", self._table.name, lambda spell: f"{self._insert(row, spell)} {clause}")

    def update(self, row: Values, changes: Values) -> OldStatement:
        def text(spell: Spelling) -> str:
            quote = self._session.quote
            assignments = ", ".join(f"{quote(name)} = {spell(value, name)}" for name, value in changes.items())
            return f"UPDATE {self._target} SET {assignments} WHERE {self.where(row, spell)}"

        return OldStatement("update", self._table.name, text)

    def save(self, rows: Sequence[Values]) -> OldStatement:
        """It changes nothing, as when an application saves a row that it has read."""

        def text(spell: Spelling) -> str:
            assignments = ", ".join(f"{name} = {name}" for name in map(self._session.quote, self.settable))
            return f"UPDATE {self._target} SET {assignments} WHERE {' OR '.join(self.where(r, spell) for r in rows)}"

        return OldStatement("update", self._table.name, text)

    def delete(self, row: Values) -> OldStatement:
        return OldStatement(
            "delete", self._table.name, lambda spell: f"DELETE FROM {self._target} WHERE {self.where(row, spell)}"
        )

    def key_of(self, row: Values) -> Values:
        """Failing a key, all the values that any engine can compare."""
        for key in self._table.keys:
            if all(row.get(name) is not None and name not in self._gone for name in key):
                return {name: row[name] for name in key}
        plain = [column.name for column in self._table.columns if column.kind.family in ("integer", "text", "uuid")]
        return {name: row[name] for name in plain if row.get(name) is not None and name not in self._gone}

    def where(self, row: Values, spell: Spelling) -> str:
        tests = [f"{self._session.quote(name)} = {spell(value, name)}" for name, value in self.key_of(row).items()]
        return " AND ".join(tests) or "1 = 1"

    def _insert(self, row: Values, spell: Spelling) -> str:
        names = [name for name in row if name not in self._gone]
        if not names:
            return f"INSERT INTO {self._target} {self._prober.no_values}"
        overriding = "" if set(names) <= set(self.settable) else "OVERRIDING SYSTEM VALUE "
        values = ", ".join(spell(row[name], name) for name in names)
        return f"INSERT INTO {self._target} ({self._session.names(names)}) {overriding}VALUES ({values})"

"""A row that had no owner must get the one that an `owner` declaration gives."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from harness.checks.comparison.changes import Changes, Tally
from harness.checks.evidence import Evidence
from harness.checks.queries import unpaired
from harness.checks.secrecy import shown
from harness.checks.snapshot import Snapshot
from harness.engines import DatabaseError
from harness.engines.matching import cancel
from harness.engines.session import Row
from harness.errors import InputError
from harness.schema import Column, Table
from harness.suite.declarations import Owner


def wrong_owners(evidence: Evidence, changes: Changes, tenant_column: str) -> Tally:
    """The first declaration that covers the table decides. Rows are known by their key, so a table needs one."""
    intent, table, twin = evidence.intent, changes.old, changes.new
    if not (table and twin and table.keys):
        return Tally()
    declared = next((each for each in intent.owner if each.covers(table.name)), None)
    had, has = table.column(tenant_column), twin.column(tenant_column)
    if not (declared and has and (had is None or changes.filled[has.name])):
        return Tally()
    key = list(filter(None, map(table.column, table.keys[0])))
    new_key = list(filter(None, (twin.column(intent.new_column(table.name, column.name)) for column in key)))
    if len(new_key) < len(key):
        return Tally()
    old, new = _Side(evidence.old, table, key, tenant_column), _Side(evidence.new, twin, new_key, tenant_column)
    wrong = Tally()
    try:
        for row in _wrong_keys(declared, old, new):
            name = ", ".join(f"{c.name}={shown(value, c.name)}" for c, value in zip(key, row, strict=True))
            wrong.add(str, "" if evidence.hide_values else name)
            wrong.mark(row)
    except DatabaseError as error:
        raise InputError(f"The `owner` declaration for {table.name} fails: {error}") from None
    return wrong


@dataclass(frozen=True)
class _Side:
    """One table, in the old store or in the upgraded one."""

    at: Snapshot
    table: Table
    key: Sequence[Column]
    tenant_column: str

    @property
    def owner(self) -> str:
        return f"this.{self.at.session.quote(self.tenant_column)}" if self.table.column(self.tenant_column) else "NULL"

    def select(self, *values: str, where: str = "1 = 1") -> Iterator[Row]:
        selected = ", ".join([*map(self.at.session.engine.exactly, self.key), *values])
        with closing(self.at.session.stream(f"SELECT {selected} FROM {self.table.source} this WHERE {where}")) as rows:
            yield from rows

    def derived(self, declared: Owner) -> str:
        return f"COALESCE({self._owner_of_subject(declared)}, ({declared.to or 'NULL'}\n))"

    def _owner_of_subject(self, declared: Owner) -> str:
        if not (declared.subject and all(map(self.table.column, declared.subject))):
            return "NULL"
        session, cases = self.at.session, []
        name_column, id_column = map(session.quote, declared.subject)
        for (name,) in session.rows(f"SELECT DISTINCT {name_column} FROM {self.table.source}"):
            target = self.at.catalog.tables.get(str(name))
            if target and target.column(self.tenant_column) and target.keys and len(target.keys[0]) == 1:
                owner, key = session.quote(self.tenant_column), session.quote(target.keys[0][0])
                lookup = f"SELECT s.{owner} FROM {target.source} s WHERE s.{key} = this.{id_column}"
                cases.append(f"WHEN {session.literal(name)} THEN ({lookup})")
        return f"CASE this.{name_column} {' '.join(cases)} END" if cases else "NULL"


def _wrong_keys(declared: Owner, old: _Side, new: _Side) -> Iterator[Row]:
    """Where the old store gives no owner, the upgraded one does: the row's parent may only have got its own since."""
    had_none, before, after = f"{old.owner} IS NULL", old.derived(declared), new.derived(declared)
    given = old.select(before, where=f"{had_none} AND {before} IS NOT NULL")
    wrong = [row[:-1] for row in _missing(given, new.select(new.owner))]
    expected = after if declared.otherwise is None else f"COALESCE({after}, ({declared.otherwise}\n))"
    is_right = f"{new.owner} IS NULL OR {new.owner} = {expected}"
    wrong += _missing(old.select(where=f"{had_none} AND {before} IS NULL"), new.select(where=is_right))
    # A row that is gone, or that still has no owner, is for other findings.
    excused = set(_missing(wrong, new.select(where=f"{new.owner} IS NOT NULL"))) if wrong else set()
    return (key for key in wrong if key not in excused)


def _missing(wanted: Iterable[Row], found: Iterable[Row]) -> Iterator[Row]:
    return (row for side, row in unpaired(cancel(iter(wanted), iter(found))) if side == "old")

"""Whether an upgrade that was disturbed ended where a clean one does."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from harness.checks import integrity, queries, sequence
from harness.checks.comparison.changes import Tally
from harness.checks.comparison.tables import compare
from harness.checks.evidence import Evidence
from harness.checks.secrecy import shown
from harness.checks.snapshot import Snapshot
from harness.codes import Codes, Level
from harness.engines.session import Row
from harness.results import Finding
from harness.schema.diff import Difference, diff
from harness.suite.intent import Intent
from harness.trials.volatile import Ids, TablePair, Volatile
from harness.wording import rows


@dataclass(frozen=True)
class Departure:
    """One way in which a store differs from the clean run's."""

    what: str  # a finding's code, without its family
    table: str | None
    cause: str  # the same wherever the same thing went wrong
    message: str
    severity: Level | None = None
    database: str | None = None  # where the cell has several

    def finding(self, codes: Codes, message: str) -> Finding:
        found = codes.finding(self.what, self.table, message, cause=self.cause, severity=self.severity)
        return replace(found, database=self.database)


@dataclass
class Reference:
    """The clean run, and what further clean runs show to be no part of it."""

    intent: Intent
    hide_values: bool
    known: frozenset[tuple[str, str | None]]  # the clean run's own findings, by code and table
    _volatile: dict[str, Volatile] = field(default_factory=lambda: defaultdict(Volatile))
    _unsteady: set[tuple[str, str | None, str]] = field(default_factory=set)  # such as a backup named for its hour
    _extras: Counter[str] = field(default_factory=Counter)  # by kind, the objects that only another clean run had

    def learn(self, old: Snapshot, clean: Snapshot, again: Snapshot) -> None:
        """From another clean run."""
        differences = list(_schema_differences(clean, again))
        self._unsteady |= {(each.what, each.table, each.name) for each in differences}
        self._extras |= Counter(each.what for each in differences if each.expected is None)
        for pair in self._suspects(old, clean, again):
            self._volatile[pair.clean.table.name].learn(pair)

    def departures(self, old: Snapshot, clean: Snapshot, other: Snapshot) -> list[Departure]:
        found = list(self._schema(clean, other))
        for pair in self._suspects(old, clean, other):
            found += self._table(pair)
        # Where rows differ, all else that is wrong with them would only say it again.
        explained = {departure.table for departure in found if departure.what == "rows-differ"}
        for each in self._damage(old, clean, other):
            if each.fails and (each.code, each.table) not in self.known and each.table not in explained:
                found.append(Departure("damaged", each.table, each.code, f"{each.code}: {each.message}"))
        return found

    def _damage(self, old: Snapshot, clean: Snapshot, other: Snapshot) -> Iterator[Finding]:
        evidence = Evidence(old, other, None, self.intent, not self.intent.refusal, self.hide_values)
        yield from sequence.SequenceCheck().run(evidence)
        yield from integrity.check(clean, other, Intent())
        yield from queries.QueriesCheck().run(evidence)

    def _schema(self, clean: Snapshot, other: Snapshot) -> Iterator[Departure]:
        extras = self._extras.copy()
        for each in _schema_differences(clean, other):
            if each.expected is None and extras[each.what] > 0:
                extras[each.what] -= 1
            elif (each.what, each.table, each.name) not in self._unsteady:
                message = each.describe("this store", "the clean run's")
                yield Departure("schema-differs", each.table, message, message, "cosmetic" if each.cosmetic else None)

    def _suspects(self, old: Snapshot, clean: Snapshot, other: Snapshot) -> Iterator[TablePair]:
        ids = _renumbering(old, clean, other, self.intent)
        for changes in compare(clean, other, Intent(), hide_values=True):
            if changes.old and changes.new and (changes.any or changes.table in ids):
                yield TablePair.of(clean.session, changes.old, other.session, changes.new, ids.get(changes.table, {}))

    def _table(self, pair: TablePair) -> list[Departure]:
        table = pair.clean.table.name
        found = list(self._rows(pair))
        parts = [ledger.where for ledger in self.intent.ledger if ledger.covers(table) and ledger.where]
        if found and not self.intent.is_ledger(table):
            outside = list(self._rows(pair.without(parts))) if parts else found
            if outside:
                return outside
        return [Departure("ledger-differs", table, each.cause, each.message) for each in found]

    def _rows(self, pair: TablePair) -> Iterator[Departure]:
        table, names = pair.clean.table, pair.names
        volatile, tallies = self._volatile[table.name], defaultdict[str, Tally](Tally)
        key = [names.index(name) for name in next(filter(set(names).issuperset, table.keys), ())]

        def identify(row: Row) -> str:
            positions = key or range(0 if self.hide_values else min(len(names), 4))
            return ", ".join(f"{names[position]}={shown(row[position], names[position])}" for position in positions)

        def contrast(clean: Row, other: Row, position: int) -> str:
            wanted, got = (shown(row[position], names[position]) for row in (clean, other))
            return identify(clean) + ("" if self.hide_values else f" has {got}, not {wanted}")

        for clean, other in volatile.differences(pair):
            if clean is None or other is None:
                tallies["that a clean run lacks" if clean is None else "missing"].add(identify, clean or other)
                continue
            for position in volatile.differing(names, clean, other):
                tallies[f"with another {names[position]}"].add(contrast, clean, other, position)
        for cause, tally in tallies.items():
            yield Departure("rows-differ", table.name, cause, f"{rows(tally.count)} {cause}{tally}")


def _schema_differences(clean: Snapshot, other: Snapshot) -> Iterator[Difference]:
    return (each for each in diff(other.catalog, clean.catalog) if each.what != "not-compared")


def _renumbering(old: Snapshot, clean: Snapshot, other: Snapshot, intent: Intent) -> dict[str, dict[str, Ids]]:
    """A rollback uses up ids, so new rows may have later ones. They are matched in order, by table and column."""
    found: dict[str, dict[str, Ids]] = defaultdict(dict)
    there = {(counter.table, counter.name): counter for counter in sequence.counters(other)}
    for counter in sequence.counters(clean):
        twin = there.get((counter.table, counter.name))
        if not (twin and counter.remembers and counter.step > 0 and counter.furthest and twin.furthest):
            continue
        if twin.furthest <= counter.furthest:
            continue
        floors = [each.furthest for each in sequence.counters(old) if intent.new_table(each.table) == counter.table]
        wanted, got = (_new_ids(at, counter.table, counter.name, next(iter(floors), None)) for at in (clean, other))
        if len(wanted) == len(got):
            ids = {theirs: ours for theirs, ours in zip(got, wanted, strict=True) if theirs != ours}
            found[counter.table][counter.name] = ids
            for table, column in _columns_pointing_at(clean, counter.table, counter.name):
                found[table][column] = ids
    return found


def _columns_pointing_at(at: Snapshot, target: str, target_column: str) -> Iterator[tuple[str, str]]:
    for table in at.catalog.base_tables:
        for key in table.foreign_keys:
            for column, pointed_at in zip(key.columns, key.target_columns, strict=False):
                if (key.target, pointed_at) == (target, target_column):
                    yield table.name, column


def _new_ids(at: Snapshot, table: str, column: str, floor: int | None) -> list[object]:
    name = at.session.quote(column)
    above = f"{name} IS NOT NULL" if floor is None else f"{name} > {at.session.literal(floor)}"
    return at.session.values(f"SELECT {name} FROM {at.catalog.tables[table].source} WHERE {above} ORDER BY {name}")

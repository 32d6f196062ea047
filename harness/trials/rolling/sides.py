"""A clone of the old store and one of the upgraded store, which get the same statements in the same order."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.engines import DatabaseError, Session
from harness.engines.probing import SECONDS, Failure, Reason
from harness.engines.session import Row as Record
from harness.generate import Generator, Guidance, Row
from harness.generate.generator import roll_back
from harness.generate.links import declared_links
from harness.generate.rows import advances, in_groups
from harness.schema import Catalog, Table
from harness.schema.references import mentions
from harness.trials.rolling.statements import OldStatement, Values, Writes

logger = logging.getLogger(__name__)

_REFUSALS_OF_AN_EDGE = 5  # the old schema may well not allow it


@dataclass(frozen=True)
class RollingSide:
    session: Session
    catalog: Catalog

    def run(self, sql: str) -> list[Record] | Failure:
        prober = self.session.engine.prober
        try:
            return prober.run(self.session, sql)
        except DatabaseError as error:
            failure = prober.explain(error)
            logger.debug("A statement of the rolling trial fails: %s", failure.shown)
            return failure

    def rows(self, query: str) -> list[Record]:
        """No rows if it fails."""
        found = self.run(query)
        return [] if isinstance(found, Failure) else found

    def columns_of(self, source: str) -> list[str]:
        """No columns if it cannot be read."""
        try:
            return self.session.columns_in(source)
        except DatabaseError as error:
            logger.debug("Cannot read %s: %s", source, error)
            return []

    def select(self, selected: str, source: str, values: Values) -> list[Record]:
        condition = self.session.matching(values)
        return self.rows(f"SELECT {selected} FROM {source.removeprefix('ONLY ')} WHERE {condition} LIMIT 2")


@dataclass(frozen=True)
class RefusedStatement:
    """Of a statement that the old store took."""

    statement: OldStatement
    failure: Failure
    about: str | None  # the column or constraint that the statement was made to try


class RollingSides:
    def __init__(self, old: RollingSide, new: RollingSide, guidance: Guidance, closed: Sequence[str]) -> None:
        """No parent is made in the `closed` tables."""
        self.old, self.new = old, new
        self.generator = Generator(old.session, old.catalog, guidance, ledgers=closed)
        self.tried = 0
        self.refusals: list[RefusedStatement] = []
        self.untried: dict[str, str] = {}  # tables, each with the reason
        self.gone: dict[str, set[str]] = defaultdict(set)  # the columns of each table that cannot be read now

    def writes(self, table: Table) -> Writes:
        return Writes(self.old.session, table, self.gone[table.name])

    def old_takes(self, statement: OldStatement) -> bool:
        return not isinstance(self.old.run(statement.sql(self.old.session)), Failure)

    def new_takes(self, statement: OldStatement, about: str | None = None, row: Values | None = None) -> bool:
        """For a statement that the old store took. A refusal is kept, unless it is only for the `row` that it adds."""
        self.tried += 1
        started = time.monotonic()
        outcome = self.new.run(statement.sql(self.new.session))
        if not isinstance(outcome, Failure):
            return True
        if time.monotonic() - started >= SECONDS:
            self.untried[statement.table] = f"its {statement.operation} took more than {SECONDS} seconds"
        elif row is None or not self._clashes(self.old.catalog.tables[statement.table], row, outcome):
            self.refusals.append(RefusedStatement(statement, outcome, about))
        return False

    def both_take(self, statement: OldStatement, about: str | None = None) -> bool:
        return self.old_takes(statement) and self.new_takes(statement, about)

    def insert(self, table: Table, pinned: Values | None = None, about: str | None = None) -> Values | None:
        """A generated row, if the old store takes one. With nothing `pinned`, it must."""
        values = {**self._unused_ids(table), **(pinned or {})}
        if pinned is None:
            insertion = self.generator.insert(table.name, values)
            if insertion.row is None and values:  # a check or a partition may bound the ids
                insertion = self.generator.insert(table.name)
        else:
            insertion = self.generator.insert(
                table.name, values, most_refusals=_REFUSALS_OF_AN_EDGE, is_odd=bool(about)
            )
        if insertion.row is None:
            if pinned is None:
                self.untried[table.name] = f"no row could be generated for it: {insertion.reason}"
            return None
        for group in in_groups(insertion.rows):
            self._repeat(group, about if group[-1] is insertion.row else None)
        return insertion.row.values

    def new_has(self, table: Table, row: Values) -> bool:
        return bool(self.new.select("1", table.source, self.writes(table).key_of(row)))

    def _repeat(self, group: Sequence[Row], about: str | None) -> None:
        """On the upgraded store, the INSERTs that the generator ran on the old one."""
        session, last = self.new.session, group[-1]
        filling = session.engine.filling
        for row in group:
            filling.act_for(session, self.old.catalog, row.table, row.tenant)
        inserts = [self.writes(row.table).insert(row.values) for row in group]
        if len(group) == 1:
            self.new_takes(inserts[0], about, last.values)
        else:
            self._repeat_cycle(group, inserts)
        as_now = [replace(row, table=self.new.catalog.table(row.table.name) or row.table) for row in group]
        for statement in advances(session.engine, as_now):
            self.new.run(statement)

    def _repeat_cycle(self, group: Sequence[Row], inserts: Sequence[OldStatement]) -> None:
        session = self.new.session
        self.tried += len(inserts)
        try:
            with session.transaction():
                for sql in session.engine.filling.together([insert.sql(session) for insert in inserts]):
                    session.engine.prober.run(session, sql)
        except DatabaseError as error:
            logger.debug("The upgraded store refuses rows that refer to one another: %s", error)
            roll_back(session)
            session.engine.filling.prepare(session)
            failure = session.engine.prober.explain(error)
            if not any(self._clashes(row.table, row.values, failure, group) for row in group):
                named = [insert for insert in inserts if mentions(failure.message, insert.table)]
                self.refusals.append(RefusedStatement((named or inserts)[0], failure, None))

    def _clashes(self, table: Table, row: Values, failure: Failure, cycle: Sequence[Row] = ()) -> bool:
        """Whether an old key refuses the row for the rows that the upgraded store holds, which an application reads."""
        if failure.reason is not Reason.CONSTRAINT or failure.null_column or failure.check:
            return False
        if mentions(failure.message, "foreign key"):
            return self._lacks_a_parent(table, row, [each.table.name for each in cycle])
        uniques = [index.columns for index in table.indexes if index.unique and index.columns and not index.predicate]
        keys = [{name: row.get(name) for name in columns} for columns in uniques]
        return any(None not in key.values() and self.new.select("1", table.source, key) for key in keys)

    def _lacks_a_parent(self, table: Table, row: Values, made_with_it: Sequence[str]) -> bool:
        for link in declared_links(self.old.catalog, table):
            key = dict(zip(link.target_columns, map(row.get, link.columns), strict=True))
            if not link.target or link.target in made_with_it or None in key.values():
                continue
            if not self.new.select("1", self.old.catalog.tables[link.target].source, key):
                return True
        return False

    def _unused_ids(self, table: Table) -> Values:
        """Past those of both sides, for the upgrade may have added rows."""
        profiles, ids = self.generator.profiles, {}
        profile = profiles.of(table.name)
        linked = {name for link in profiles.links(table.name) for name in link.columns}
        for name in (profile.numbered & profile.columns.keys()) - linked - {profile.owner}:
            if profile.columns[name].conditions or profile.columns[name].rules:
                continue
            query = f"SELECT max({self.old.session.quote(name)}) FROM {table.source}"
            highest = [value for side in (self.old, self.new) for (value,) in side.rows(query)]
            ids[name] = 1 + max([0, *(value for value in highest if isinstance(value, int))])
        return ids

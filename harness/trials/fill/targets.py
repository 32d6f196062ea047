"""Which tables to aim at, and the rows that are made for them."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest

from harness.engines import Session
from harness.engines.tap.observer import Observer
from harness.generate import Generator, Guidance, Rule
from harness.generate.aims import Aim, Aims, child_of
from harness.generate.batches import Batch, RowGroup, ordinary
from harness.generate.filling import ROWS_A_TABLE
from harness.generate.links import parents_first
from harness.run.context import CellContext
from harness.schema import Column, Table
from harness.schema.references import mentions
from harness.trials.generating import closed_tables, guidance_of, open_tables

logger = logging.getLogger(__name__)

MOST_AIMS = 10_000  # at the tables that the upgrade is known to touch
MOST_OTHER_AIMS = 1000

_TABLE_FOLLOWS = re.compile(r"\b(?:FROM|JOIN|UPDATE|USING)\s+(?:ONLY\s+)?([\w.\"`]+)", re.I)


class TablesRead(Observer):
    """The bare names that an upgrade's statements read from, in lower case, where the engine shows statements."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def ran(self, text: str, seconds: float, statements: int) -> None:
        self.names.update(_bare(name) for name in _TABLE_FOLLOWS.findall(text))


@dataclass
class AimedBatch:
    batch: Batch
    unfilled: dict[str, str] = field(default_factory=dict)  # each table with the reason
    cut_short: set[str] = field(default_factory=set)  # the tables that had aims left when a limit was reached


class Targets:
    def __init__(self, context: CellContext, rules: Sequence[Rule]) -> None:
        self._context, self._catalog, self._rules = context, context.old_catalog, rules
        self._tables = open_tables(context, self._catalog)
        self.touched: set[str] = set()
        self.learn(context.first_run.changed)

    def learn(self, names: Collection[str]) -> None:
        """That the upgrade changes or reads these. Each may have its old name or its new one."""
        bare = set(map(_bare, names))
        partitions = [each for each in self._catalog.tables.values() if _bare(each.name) in bare]
        bare.update(_bare(each.partition_of) for each in partitions if each.partition_of)
        for table in self._tables:
            words = [table.name, self._context.intent.new_table(table.name), *(c.type for c in table.columns)]
            if not bare.isdisjoint(map(_bare, words)):
                self.touched.add(table.name)

    def twin_of(self, table: Table) -> Table | None:
        return self._context.upgraded_catalog.table(self._context.intent.new_table(table.name))

    def twin_column(self, table: Table, name: str) -> Column | None:
        twin = self.twin_of(table)
        return twin.column(self._context.intent.new_column(table.name, name)) if twin else None

    def make(self, session: Session) -> AimedBatch:
        """Ordinary rows in every table, and aimed ones first where the upgrade is known to go."""
        closed = closed_tables(self._catalog, self._tables)
        session.engine.filling.prepare_scratch(session, 0)
        aimed = AimedBatch(Batch(Generator(session, self._catalog, self._guidance(), ledgers=closed)))
        profiles = aimed.batch.generator.profiles
        parents = {table.name: [link.target for link in profiles.links(table.name)] for table in self._tables}
        aims = {table.name: self._aims_at(table, aimed.batch) for table in self._tables}
        last = self._add_ordinary(aimed, parents_first(parents))
        near = {name for name in parents if name in self.touched or not self.touched.isdisjoint(parents[name])}
        near |= {parent for name in self.touched for parent in parents[name]}
        by_table = {name: aims[name].all(group.row) for name, group in last.items()}
        self._add_in_turns(aimed, [by_table[name] for name in by_table if name in near], MOST_AIMS)
        self._add_in_turns(aimed, [by_table[name] for name in by_table if name not in near], MOST_OTHER_AIMS)
        return aimed

    def _add_in_turns(self, aimed: AimedBatch, by_table: Sequence[Iterator[Aim]], most: int) -> None:
        """One aim of each table in turn, so that the limit cuts all tables alike."""
        waiting = filter(None, chain.from_iterable(zip_longest(*by_table)))
        for aim in islice(waiting, most):
            self._add_aimed(aimed.batch, aim)
        aimed.cut_short |= {aim.table for aim in waiting}

    def _aims_at(self, table: Table, batch: Batch) -> Aims:
        becomes = {each.name: twin.kind for each in table.columns if (twin := self.twin_column(table, each.name))}
        return Aims(batch.generator.profiles, table.name, becomes)

    def _add_ordinary(self, aimed: AimedBatch, order: Sequence[str]) -> dict[str, RowGroup]:
        """Returns each table's last, which is the likeliest to have all its links."""
        last: dict[str, RowGroup] = {}
        reasons: dict[str, str] = {}
        for _ in range(ROWS_A_TABLE):
            for name in order:
                if name not in reasons:
                    added = aimed.batch.add(ordinary(name))
                    if isinstance(added, str):
                        reasons[name] = added
                    else:
                        last[name] = added
        aimed.unfilled = {name: reason for name, reason in reasons.items() if name not in last}
        return last

    def _add_aimed(self, batch: Batch, aim: Aim) -> None:
        added = batch.add(aim)
        if isinstance(added, str):
            logger.debug("%s admits no %s: %s", aim.table, aim.about, added)
            return
        if not aim.wants_children:
            return
        for name in sorted(self.touched):
            for link in batch.generator.profiles.links(name):
                if link.target == aim.table and (child := child_of(aim, added.row, name, link)):
                    batch.add(child, credited_to=aim)

    def _guidance(self) -> Guidance:
        intent = self._context.intent
        # Where only some of a table's rows are a ledger, no generated row may be one of them.
        outside = [Rule(table=each.table, check=f"NOT ({each.where}\n)") for each in intent.ledger if each.where]
        rules = [rule for rule in self._rules if not self._is_for_the_new_schema(rule)]
        distinct = {table.name: list(self._new_uniques(table)) for table in self._tables}
        return replace(guidance_of(self._context, [*rules, *outside]), distinct=distinct, prefers_usual_labels=True)

    def _is_for_the_new_schema(self, rule: Rule) -> bool:
        """The downgrade trial reads the same rules, so a check may name a column that the upgrade adds."""
        for table in filter(rule.covers, self._tables):
            twin = self.twin_of(table)
            added = [column.name for column in twin.columns if not table.column(column.name)] if twin else []
            if any(mentions(rule.check or "", name) for name in added):
                return True
        return False

    def _new_uniques(self, table: Table) -> Iterator[tuple[str, ...]]:
        """Only the rows that are aimed at one may break it, so that the others can go on once those are set aside."""
        twin, intent = self.twin_of(table), self._context.intent
        if twin is None:
            return
        old = [_columns_in(table, index.parts) for index in table.indexes if index.unique]
        for index in twin.indexes:
            text = " ".join(part.expression.text for part in index.parts)
            names = [c.name for c in table.columns if mentions(text, intent.new_column(table.name, c.name))]
            is_whole = names and not any(column.generated for column in table.columns if column.name in names)
            if index.unique and is_whole and not any(set(each) <= set(names) for each in old):
                yield tuple(names)


def _columns_in(table: Table, parts: Sequence[object]) -> list[str]:
    text = " ".join(map(str, parts))
    return [column.name for column in table.columns if mentions(text, column.name)]


def _bare(name: str) -> str:
    return name.rpartition(".")[2].strip('"`').lower()

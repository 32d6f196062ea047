"""Give every table of a scratch database some rows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from harness.engines import Session
from harness.generate import reach
from harness.generate.generator import MOST_REFUSALS, Generator
from harness.generate.links import parents_first
from harness.generate.rows import Row
from harness.generate.rules import Guidance
from harness.generate.settling import TriggerValues, trigger_texts
from harness.schema import Catalog, Table

ROWS_A_TABLE = 3

_LATER_REFUSALS = 80  # a table that has gained a row may simply have room for no more
_INSERT = re.compile(r"""\binsert\s+(?:\w+\s+){0,2}into\s+([^\s(]+)""", re.I)


@dataclass
class Filled:
    rows: list[Row] = field(default_factory=list)  # that were inserted. Triggers may have added others.
    gained: dict[str, int] = field(default_factory=dict)  # by table, where a partition's rows count as its parent's
    unfilled: dict[str, str] = field(default_factory=dict)  # each table with the reason
    empty: list[str] = field(default_factory=list)  # those of the unfilled tables that have no row at all
    ledgers: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fill(
    writer: Session, reader: Session, catalog: Catalog, guidance: Guidance, ledgers: Collection[str], seed: int
) -> Filled:
    """Only `writer` writes. `reader` counts the rows, so no row security may hide any from it."""
    filling = writer.engine.filling
    if reader.database == writer.database:  # it would see no more, and the writer may lock it out
        reader = writer
    tables = [table for table in catalog.tables.values() if table.name not in ledgers and filling.takes_rows(table)]
    before = reader.counts(tables)
    filling.prepare_scratch(writer, seed)
    generator = Generator(writer, catalog, guidance, ledgers=ledgers, seed=seed)
    trigger_values = TriggerValues(writer, catalog, tables)
    filled = Filled(ledgers=sorted(ledgers))
    reasons = dict.fromkeys(reach.outward_tables(writer.engine, catalog), reach.REASON)
    generator.profiles.closed |= reasons

    def add_rows(chosen: Iterable[Table], count: int) -> None:
        parents = {table.name: [link.target for link in generator.profiles.links(table.name)] for table in chosen}
        order = parents_first(parents)
        # A row of each table in turn, so that the later rows of a cycle can point at the earlier ones.
        for turn in range(count):
            for name in order:
                if name not in reasons:
                    insertion = generator.insert(name, most_refusals=_LATER_REFUSALS if turn else MOST_REFUSALS)
                    filled.rows += insertion.rows
                    if insertion.reason:
                        reasons[name] = insertion.reason

    def gains() -> dict[str, int]:
        return {name: rows - before[name][0] for name, (rows, _) in reader.counts(tables).items()}

    # A partition gets rows through its parent, and an audit table through its trigger. The rest is made up for after.
    written = _written_by_triggers(catalog)
    later = [table for table in tables if table.partition_of or table.bare_name.lower() in written]
    add_rows([table for table in tables if table not in later], ROWS_A_TABLE)
    for table in later:
        if reader.counts([table])[table.name][0] <= before[table.name][0]:
            add_rows([table], 1 if table.partition_of else ROWS_A_TABLE)
    filled.warnings += trigger_values.settle(filled.rows, seed)
    for name, gain in gains().items():
        if gain <= 0:
            filled.unfilled[name] = reasons.get(name, "a trigger removed as many rows as were inserted")
            if before[name][0] + gain == 0:
                filled.empty.append(name)
        elif catalog.tables[name].partition_of is None:
            filled.gained[name] = gain
    return filled


def _written_by_triggers(catalog: Catalog) -> set[str]:
    """Bare names, in lower case."""
    found: set[str] = set()
    for text in trigger_texts(catalog):
        found.update(name.rpartition(".")[2].strip('"`[]').lower() for name in _INSERT.findall(text))
    return found

"""Derive statements from the old schema, and send each to a clone of the old store and of the upgraded one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from harness.engines import DatabaseError
from harness.engines.databases import Databases
from harness.generate import Rule
from harness.generate.applying import runnable
from harness.generate.links import parents_first
from harness.results import Finding
from harness.run.context import CellContext
from harness.schema import Catalog, Table
from harness.schema.references import text_of
from harness.schema.triggers import OPERATIONS, text_of_triggers
from harness.trials.generating import guidance_of
from harness.trials.rolling import refusals
from harness.trials.rolling.findings import CODES, PartialReport
from harness.trials.rolling.moves import find_moves, try_move
from harness.trials.rolling.parents import try_deleting_parents
from harness.trials.rolling.reads import held_reads, try_reads
from harness.trials.rolling.sides import RollingSide, RollingSides
from harness.trials.rolling.writes import TableWrites
from harness.trials.use.scope import affected_tables
from harness.wording import counted


def try_statements(context: CellContext, rules: Sequence[Rule]) -> PartialReport:
    if not context.first_run.changed:
        return PartialReport("not tried, because the upgrade changed nothing")
    try:
        spare = context.spare
    except DatabaseError as error:
        message = f"the upgraded store cannot be copied, so no statement of the old release was tried: {error}"
        return PartialReport("it could not be tried", [CODES.finding("untried", None, message, severity="error")])
    context.discard_spare()  # it is written to below, so later trials get another
    with (
        context.clone(context.old) as copy,
        _side(context, copy, context.old, context.old_catalog) as old,
        _side(context, spare, context.upgraded, context.upgraded_catalog) as new,
    ):
        outward = [table.name for table in old.catalog.tables.values() if _reaches_outside(context, table)]
        ledgers = [name for name in {**old.catalog.tables, **new.catalog.tables} if context.intent.is_ledger(name)]
        old_rules, _ = runnable(old.session, old.catalog, rules)  # the rest are for the downgrade trial
        sides = RollingSides(old, new, guidance_of(context, old_rules), [*outward, *ledgers])
        quiet = list(_try_all(context, sides, outward, ledgers))
    refused = list(refusals.findings_of(sides, context))
    untried = [
        CODES.finding("untried", table, f"not all of the old release's statements were tried, because {reason}")
        for table, reason in sides.untried.items()
    ]
    summary = (
        f"{counted(sides.tried, 'statement')} tried on both stores, {len(sides.refusals)} refused after the upgrade"
    )
    return PartialReport(summary, [*refused, *quiet, *untried])


@contextmanager
def _side(context: CellContext, copy: Databases, original: Databases, catalog: Catalog) -> Iterator[RollingSide]:
    with context.login(copy).connect() as session:
        session.engine.prober.prepare_to_commit(session, context.settings, original.main.name)
        yield RollingSide(session, catalog)


def _try_all(context: CellContext, sides: RollingSides, outward: list[str], ledgers: list[str]) -> Iterator[Finding]:
    """Reads come first, while the stores are as the upgrade left them."""
    affected = _affected(context)
    tables = [table for table in sides.old.catalog.stored_tables if table.name not in ledgers]
    yield from _try_views(context, sides)
    for table in list(tables):
        if table.name not in affected:
            continue
        if try_reads(sides, table.name, table.source, [column.name for column in table.columns]):
            yield from held_reads(sides, table.name, table.source)
        else:
            tables.remove(table)
    prober = context.engine.prober
    for name in affected.intersection(outward):
        sides.untried[name] = "a write to it may reach another server"
    writable = {table.name: table for table in tables if prober.takes_writes(table) and table.name not in outward}
    moves = list(find_moves(sides, writable.values(), ledgers))
    chosen = [name for name in writable if name in affected]
    for name in parents_first({name: [key.target for key in writable[name].foreign_keys] for name in chosen}):
        now = sides.new.catalog.table(name) or sides.new.catalog.table(context.intent.new_table(name))
        yield from TableWrites(sides, writable[name], now, context.hide_values).run()
    for move in moves:
        yield from try_move(sides, move, context.hide_values)
    try_deleting_parents(sides, writable)


def _try_views(context: CellContext, sides: RollingSides) -> Iterator[Finding]:
    catalogs, prober = (sides.old.catalog, sides.new.catalog), context.engine.prober
    outward = {
        view.name for each in catalogs for view in each.of_kind("view") if prober.reaches_outside(text_of(view), each)
    }
    for view in sides.old.catalog.of_kind("view"):
        if view.source is None or view.name in outward:
            continue
        if try_reads(sides, view.name, view.source, sides.old.columns_of(view.source)):
            yield from held_reads(sides, view.name, view.source)


def _affected(context: CellContext) -> set[str]:
    """The old tables that the upgrade may have changed anything for, by their old names."""
    old, names = context.old_catalog, set()
    for catalog in (old, context.upgraded_catalog):
        for table in affected_tables(catalog, context.first_run.changed, context.intent):
            if was := old.table(table.partition_of or table.name):
                names.add(was.name)
    return names


def _reaches_outside(context: CellContext, table: Table) -> bool:
    for catalog in (context.old_catalog, context.upgraded_catalog):
        programs = [text_of_triggers(catalog, table.name, operation) for operation in OPERATIONS]
        programs += [column.default.text for column in (catalog.table(table.name) or table).columns if column.default]
        if context.engine.prober.reaches_outside(" ".join(programs), catalog):
            return True
    return False

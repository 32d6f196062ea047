"""What the trials that generate rows take from a cell: the tables that may get rows, and the suite's guidance."""

from collections.abc import Sequence

from harness.generate import Guidance, Rule
from harness.run.context import CellContext
from harness.schema import Catalog, Table
from harness.trials.use.scope import is_open_to_rows


def open_tables(context: CellContext, catalog: Catalog) -> list[Table]:
    """Not a ledger, nor a table in which an INSERT could reach beyond the scratch database."""
    outward = set()
    for table in catalog.tables.values():
        if not is_open_to_rows(context.engine, catalog, table):
            outward.add(table.partition_of or table.name)  # a partition gets rows through its parent
    stored = [table for table in catalog.stored_tables if table.name not in outward]
    return [table for table in stored if not context.intent.is_ledger(table.name)]


def closed_tables(catalog: Catalog, opened: Sequence[Table]) -> set[str]:
    """The rest, in which the generator must make no parent either."""
    return {table.name for table in catalog.stored_tables} - {table.name for table in opened}


def guidance_of(context: CellContext, rules: Sequence[Rule]) -> Guidance:
    tenant = context.intent.tenant
    return Guidance(rules, tenant.column, tenant.parents) if tenant else Guidance(rules)

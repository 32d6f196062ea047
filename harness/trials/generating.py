"""What the trials that generate rows take from a cell: the tables that may get rows, and the suite's guidance."""

from collections.abc import Sequence

from harness.generate import Guidance, Rule
from harness.generate.reach import outward_tables
from harness.run.context import CellContext
from harness.schema import Catalog, Table


def open_tables(context: CellContext, catalog: Catalog) -> list[Table]:
    """Not a ledger, nor a table in which an INSERT could reach beyond the scratch database."""
    outward = outward_tables(context.engine, catalog)
    stored = [table for table in catalog.stored_tables if table.name not in outward]
    stored = [table for table in stored if context.engine.filling.takes_rows(table)]
    return [table for table in stored if not context.intent.is_ledger(table.name)]


def closed_tables(catalog: Catalog, opened: Sequence[Table]) -> set[str]:
    """The rest, in which the generator must make no parent either."""
    return {table.name for table in catalog.stored_tables} - {table.name for table in opened}


def guidance_of(context: CellContext, rules: Sequence[Rule]) -> Guidance:
    tenant = context.intent.tenant
    return Guidance(rules, tenant.column, tenant.parents) if tenant else Guidance(rules)

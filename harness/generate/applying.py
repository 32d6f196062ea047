"""Which `generate` entries apply to a store. An entry may be for the schema before an upgrade, or after it."""

import logging
from collections.abc import Iterable

from harness.engines import DatabaseError, Session
from harness.generate.rules import Rule
from harness.schema import Catalog, Table
from harness.wording import guess

logger = logging.getLogger(__name__)


def misspelling(rule: Rule, catalog: Catalog) -> str | None:
    """A misspelt name would leave its rule without effect."""
    tables = [table for table in catalog.tables.values() if rule.covers(table)]
    if not tables:
        hint = guess(rule.table[0], catalog.tables)
        return f"The generate entry {rule.line()} names no table of the store. {hint}".strip()
    columns = [(table, column) for table in tables for column in table.columns]
    if rule.column and not any(rule.covers_column(table, column) for table, column in columns):
        hint = guess(rule.column[0], [column.name for _, column in columns])
        return f"The generate entry {rule.line()} names no column of its table. {hint}".strip()
    return None


def runnable(session: Session, catalog: Catalog, rules: Iterable[Rule]) -> tuple[list[Rule], list[str]]:
    """The rules, with each check kept only for the tables that can run it, and why the others cannot."""
    kept, problems = [], []
    for rule in rules:
        if rule.column:
            kept.append(rule.model_copy(update={"check": None}))
        if rule.check is None:
            continue
        for table in filter(rule.covers, catalog.tables.values()):
            if problem := check_problem(session, table, rule.check):
                problems.append(problem)
            elif not (table.partition_of and rule.covers(catalog.tables[table.partition_of])):
                kept.append(Rule(table=[table.name], check=rule.check))
    return kept, problems


def check_problem(session: Session, table: Table, check: str) -> str | None:
    try:
        session.rows(f"SELECT 1 FROM {table.source} WHERE ({check}\n) LIMIT 1")
    except DatabaseError as error:
        logger.debug("A condition does not fit the table %s: %s", table.name, error)
        return f"The generate check {check!r} cannot be run on {table.name}: {error}"
    return None

"""How a result names what belongs to one of several databases."""

from dataclasses import replace

from harness.engines.databases import qualified
from harness.results import Census, Finding


def told_where(found: Finding) -> Finding:
    return replace(found, message=f"in the database {found.database}: {found.message}") if found.database else found


def census_of(by_database: dict[str, Census]) -> Census:
    by_table = {}
    for database, census in by_database.items():
        by_table.update({qualified(name, database): table for name, table in census.by_table.items()})
    return Census.of(by_table)

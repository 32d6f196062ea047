"""A cell of 500 PostgreSQL schemas of 10 tables, against one of 50. The upgrade adds a column and an index to each.

python -m benchmarks.schemas [SCHEMAS]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import bare
from benchmarks.cell import cell
from benchmarks.measuring import Ratio, cpu_clock, forked, medians, show
from harness.api import Run, ServerPool
from harness.engines import Database

SUITE = """
stores = "old.sql"
[subject]
preload = ["subject"]
upgrade = { call = "subject:upgrade" }
fresh = { call = "subject:fresh" }
"""
SUBJECT = """
from harness.engines import database_at

def upgrade(url):
    run(url, "upgrade.sql")

def fresh(url):
    run(url, "fresh.sql")

def run(url, file):
    with database_at(url).connect() as session:
        for statement in open(file):
            session.execute(statement)
"""


def install(schema: str) -> str:
    lines = [f"CREATE SCHEMA {schema};\n"]
    for number in range(10):
        parent = f" REFERENCES {schema}.t{number - 1}" if number else ""
        columns = f"id serial PRIMARY KEY, name varchar(80) NOT NULL, parent integer{parent}, cents bigint DEFAULT 0"
        lines.append(f"CREATE TABLE {schema}.t{number} ({columns});\n")
    return "".join(lines)


def populate(schema: str) -> str:
    return "".join(
        f"INSERT INTO {schema}.t{number} (name, parent) VALUES ('a', 1), ('b', 1);\n" for number in range(10)
    )


def upgrade(schema: str) -> str:
    return (
        f"ALTER TABLE {schema}.t9 ADD COLUMN IF NOT EXISTS memo text;\n"
        f"CREATE INDEX IF NOT EXISTS by_name ON {schema}.t9 (name);\n"
    )


def run_of(count: int, folder: Path, pool: ServerPool, *, are_tenants: bool) -> Run:
    schemas = [f"t_{number}" for number in range(count)]
    files = {
        "old.sql": "".join(install(schema) + populate(schema) for schema in schemas),
        "upgrade.sql": "".join(map(upgrade, schemas)),
        "fresh.sql": "".join(install(schema) + upgrade(schema) for schema in (["t_new"] if are_tenants else schemas)),
        "subject.py": SUBJECT,
        "upgrade-harness.toml": f'tenant_schemas = "t_*"{SUITE}' if are_tenants else SUITE,
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return Run({"engines": "postgres"}, folder=folder, pool=pool)


def measured(count: int, *, are_tenants: bool) -> tuple[float, float]:
    """The harness's CPU seconds for a cell, and the bare driver's and the server's for one catalog's queries."""

    def processor_time() -> float:
        started = time.process_time()
        cell(whole)
        return time.process_time() - started

    with (
        tempfile.TemporaryDirectory() as folder,
        ServerPool("conda") as pool,
        run_of(count, Path(folder), pool, are_tenants=are_tenants) as whole,
    ):
        templates = whole.cell(whole.cells[0]).templates
        templates.fresh()
        old = templates.old().readable.main
        return forked(processor_time), catalog_queries(old, cpu_clock(pool.server("postgres").folder))


def catalog_queries(database: Database, clock: Callable[[], float]) -> float:
    """The connection stays open, for the clock misses a server's process while it ends."""

    def send() -> float:
        started = clock()
        for query in queries:
            session.connection.execute(query).fetchall()
        return clock() - started

    with database.connect() as session:
        with bare.recorded(database) as queries:
            session.catalog()
        return medians(3, send, warm_up=False)[0]


def ratios(count: int) -> Iterator[Ratio]:
    for are_tenants in (False, True):
        few, _ = measured(count // 10, are_tenants=are_tenants)
        many, queries = measured(count, are_tenants=are_tenants)
        work = f"CPU for {count} {'tenant schemas' if are_tenants else 'schemas'}"
        yield Ratio(work, many, f"{count // 10} schemas", few, 12)
        yield Ratio(work, many, "the catalog's queries", queries, 10)


if __name__ == "__main__":
    show(ratios(int(sys.argv[1]) if sys.argv[1:] else 500))

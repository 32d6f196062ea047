"""A cell of 500 PostgreSQL schemas of 10 tables, against one of 50. The upgrade adds a column and an index to each.

python -m benchmarks.schemas [SCHEMAS]
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from enum import Enum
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
# What each schema also has in the last suite. One function names its tables without their schema, as many do.
PROGRAMS = """\
CREATE FUNCTION {0}.tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name = trim(NEW.name); RETURN NEW; END';
CREATE FUNCTION {0}.total() RETURNS trigger LANGUAGE plpgsql SET search_path = {0} AS \
'BEGIN UPDATE t8 SET cents = cents + NEW.cents WHERE id = NEW.parent; RETURN NEW; END';
CREATE TRIGGER total AFTER INSERT ON {0}.t9 FOR EACH ROW EXECUTE FUNCTION {0}.total();
CREATE VIEW {0}.owed AS SELECT name, cents FROM {0}.t8;
"""
TRIGGER = "CREATE TRIGGER tidy BEFORE UPDATE ON {0}.t{1} FOR EACH ROW EXECUTE FUNCTION {0}.tidy();\n"


class Shape(Enum):
    PLAIN = "schemas"
    TENANTS = "tenant schemas"
    TRIGGERS = "tenant schemas with triggers"


def install(schema: str, shape: Shape) -> str:
    lines = [f"CREATE SCHEMA {schema};\n"]
    for number in range(10):
        parent = f" REFERENCES {schema}.t{number - 1}" if number else ""
        columns = f"id serial PRIMARY KEY, name varchar(80) NOT NULL, parent integer{parent}, cents bigint DEFAULT 0"
        lines.append(f"CREATE TABLE {schema}.t{number} ({columns});\n")
    if shape is Shape.TRIGGERS:
        lines += [PROGRAMS.format(schema), *(TRIGGER.format(schema, number) for number in range(10))]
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


def run_of(count: int, folder: Path, pool: ServerPool, shape: Shape) -> Run:
    schemas, are_tenants = [f"t_{number}" for number in range(count)], shape is not Shape.PLAIN
    installed = ["t_new"] if are_tenants else schemas
    files = {
        "old.sql": "".join(install(schema, shape) + populate(schema) for schema in schemas),
        "upgrade.sql": "".join(map(upgrade, schemas)),
        "fresh.sql": "".join(install(schema, shape) + upgrade(schema) for schema in installed),
        "subject.py": SUBJECT,
        "upgrade-harness.toml": f'tenant_schemas = "t_*"{SUITE}' if are_tenants else SUITE,
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return Run({"engines": "postgres"}, folder=folder, pool=pool)


def measured(count: int, shape: Shape) -> tuple[float, float]:
    """The harness's CPU seconds for a cell, and the bare driver's and the server's for one catalog's queries."""

    def processor_time() -> float:
        started = time.process_time()
        cell(whole)
        return time.process_time() - started

    with (
        tempfile.TemporaryDirectory() as folder,
        ServerPool("conda") as pool,
        run_of(count, Path(folder), pool, shape) as whole,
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
    for shape in Shape:
        few, _ = measured(count // 10, shape)
        many, queries = measured(count, shape)
        work = f"CPU for {count} {shape.value}"
        yield Ratio(work, many, f"{count // 10} schemas", few, 12)
        yield Ratio(work, many, "the catalog's queries", queries, 10)


if __name__ == "__main__":
    show(ratios(int(sys.argv[1]) if sys.argv[1:] else 500))

"""Attributing NULL rows against a bare UPDATE of the same rows, and the memory that it takes.

python -m benchmarks.attribution [ROWS] [ENGINE ...]

What is timed is all that apply does for them: the search for collisions, then step 1.
"""

import resource
import sys
import time
from collections.abc import Callable

from tabulate import tabulate

from harness.engines import Database
from harness.engines.host import Charset
from harness.ownership.ceremony import require_no_collision
from harness.ownership.deployment import Deployment
from harness.ownership.inventory import load_inventory
from harness.ownership.registry import load_registry
from harness.ownership.steps import owners
from harness.ownership.steps.step import Work
from harness.run.server_pool import ServerPool

PARENTS = 1000
# How the rows find their owner: their table, and its columns with their values for the row `n`.
CASES = {
    "the default, under a unique": ("shop_order", {"number": "n"}),
    "a parent": ("sys_upload_session", {"file_id": f"n % {PARENTS}"}),
    "a subject": ("sys_share_link", {"object_name": "'sys_file'", "record_id": f"n % {PARENTS}"}),
}


def deployment_on(database: Database) -> Deployment:
    return Deployment(database.connect(), load_registry(), load_inventory(), "single")


def fill(database: Database, table: str, values: dict[str, str], rows: int) -> None:
    deployment = deployment_on(database)
    with deployment.session as session:
        for name in ("sys_organization", "sys_file", table):
            deployment.alter(deployment.dialect.create_table(deployment.registry.tables[name].in_old_form()))
        session.insert("sys_organization", {"id": "default", "slug": "default"})
        session.execute("CREATE TABLE numbers (i integer)")
        session.execute(f"INSERT INTO numbers VALUES {', '.join(f'({i})' for i in range(PARENTS))}")
        session.execute("INSERT INTO sys_file (id, organization_id) SELECT i, i % 7 FROM numbers")
        numbered = f"SELECT a.i * {PARENTS} + b.i AS n FROM numbers a, numbers b WHERE a.i < {rows // PARENTS}"
        columns, selected = ", ".join(values), ", ".join(values.values())
        session.execute(f"INSERT INTO {table} (id, {columns}) SELECT 1000000 + n, {selected} FROM ({numbered}) q")
        session.rows(f"ANALYZE {'' if session.engine.transactional_ddl else 'TABLE'} {table}")


def attribute(deployment: Deployment, table: str) -> None:
    require_no_collision(deployment)
    with deployment.session.transaction():
        owners.attribute(Work(deployment, {}))


def update(deployment: Deployment, table: str) -> None:
    deployment.session.execute(f"UPDATE {table} SET organization_id = 'default' WHERE organization_id IS NULL")


def seconds(scratch: ServerPool, template: Database, table: str, work: Callable[[Deployment, str], None]) -> float:
    host = scratch.host(template.engine_name)
    deployment = deployment_on(host.clone(template))
    with deployment.session:
        started = time.perf_counter()
        work(deployment, table)
        elapsed = time.perf_counter() - started
        assert deployment.count(table, "organization_id IS NULL") == 0
    host.drop(deployment.session.database)
    return elapsed


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    results = []
    with ServerPool() as scratch:
        for engine in sys.argv[2:] or ("sqlite", "postgres", "mysql", "libsql"):
            for case, (table, values) in CASES.items():
                template = scratch.host(engine).create(Charset())
                fill(template, table, values, rows)
                bare, ours = (seconds(scratch, template, table, work) for work in (update, attribute))
                scratch.host(engine).drop(template)
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
                results.append([engine, case, f"{bare:.1f}", f"{ours:.1f}", f"{ours / bare:.1f}", peak])
    headings = ["Engine", "Owner from", "Bare UPDATE, s", "Attribution, s", "Ratio", "Peak so far, MB"]
    print(tabulate(results, headings, "github", disable_numparse=True))


if __name__ == "__main__":
    main()

"""Stores of a million rows and of ten million, in one table of 12 columns.

python -m benchmarks.rows [--rows N] [--times N] [ENGINE ...]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from tabulate import tabulate

from benchmarks import bare
from benchmarks.measuring import ENGINES, HARNESS, Ratio, command, medians, show, timed, with_memory
from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines import Database
from harness.engines.host import Charset, Host
from harness.run.server_pool import ServerPool
from harness.suite.intent import Intent

Memory = dict[tuple[str, int], float]  # peak MB, by work and rows

AT_MOST = {"sqlite": 1.5, "mysql": 4, "postgres": 8}
# Each column's type, and its value in the row `n`.
COLUMNS = {
    "id": ("integer PRIMARY KEY", "n"),
    "account": ("integer", "n % 5000"),
    "cents": ("bigint", "n * 37"),
    "quantity": ("integer", "n % 12"),
    "weight": ("double precision", "n / 8.0"),
    "status": ("varchar(20)", "CASE n % 3 WHEN 0 THEN 'open' ELSE 'settled' END"),
    "reference": ("varchar(40)", "'order-' || n"),
    "email": ("varchar(80)", "'customer' || (n % 90000) || '@example.com'"),
    "note": ("varchar(200)", "CASE WHEN n % 4 = 0 THEN 'Leave it at the door of house ' || n END"),
    "placed": ("timestamp", "'2025-03-04 05:06:07'"),
    "due": ("date", "'2025-04-01'"),
    "owner": ("varchar(40)", "NULL"),
}
UPGRADE = """
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as file:
    if "memo" not in [column[1] for column in file.execute("PRAGMA table_info(orders)")]:
        file.execute("ALTER TABLE orders ADD COLUMN memo text")
"""


@contextmanager
def filled(host: Host, rows: int) -> Iterator[Database]:
    database = host.create(Charset())
    with database.connect() as session:
        if session.engine.name == "mysql":
            session.execute("SET sql_mode = 'PIPES_AS_CONCAT'")
        session.execute(f"CREATE TABLE orders ({', '.join(f'{name} {kind}' for name, (kind, _) in COLUMNS.items())})")
        thousand = " UNION ALL ".join(f"SELECT {i} AS i" for i in range(10))
        thousand = f"SELECT a.i * 100 + b.i * 10 + c.i AS i FROM ({thousand}) a, ({thousand}) b, ({thousand}) c"
        values = ", ".join(value for _, value in COLUMNS.values())
        for start in range(0, rows, 100_000):
            numbers = f"SELECT {start} + a.i * 1000 + b.i AS n FROM ({thousand}) a, ({thousand}) b WHERE a.i < 100"
            session.execute(f"INSERT INTO orders SELECT {values} FROM ({numbers}) q WHERE n < {rows} ORDER BY n")
    yield database
    host.drop(database)


def scan(*copies: Database) -> None:
    for copy in copies:
        bare.send(copy, [f"SELECT {', '.join(f'COUNT({name})' for name in COLUMNS)} FROM orders"])


def comparing(old: Database, new: Database, filled_rows: int = 0) -> float:
    with snapshot(old, None) as before, snapshot(new, None) as after:
        found = []
        seconds = timed(lambda: found.extend(compare(before, after, Intent(), hide_values=False)))
    assert (found[0].filled["owner"], found[0].any) == (filled_rows, bool(filled_rows))
    return seconds


def fetching(old: Database, new: Database) -> float:
    return timed(lambda: bare.changed(bare.fetch(old, ["orders"]), bare.fetch(new, ["orders"])))


def apart(work: Callable[..., float], *arguments: object) -> float:
    """In a new process, whose memory is its own."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def whole_run(store: Database) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "upgrade.py").write_text(UPGRADE)
        upgrade = f"{sys.executable} upgrade.py {{path}}"
        return command(HARNESS, "run", "--store", store.name, "--upgrade", upgrade, folder=Path(folder))


def ratios(host: Host, engine: str, rows: int, times: int, memory: Memory) -> Iterator[Ratio]:
    def watched(work: str, size: int, run: Callable[..., float], *arguments: object) -> float:
        seconds, megabytes = with_memory(partial(run, *arguments))
        memory[work, size] = max(memory.get((work, size), 0), megabytes)
        return seconds

    def growth(work: str, few: Sequence[object], many: Sequence[object], run: Callable[..., float]) -> Ratio:
        small, large = medians(
            3, partial(watched, work, rows, run, *few), partial(watched, work, rows * times, run, *many), warm_up=False
        )
        return Ratio(f"{work}, {rows * times:,} rows", large, f"{rows:,} rows", small, 1.2 * times)

    work = f"Comparing on {engine}"
    with filled(host, rows) as old, filled(host, rows) as new:
        ours, least = medians(3, lambda: comparing(old, new), lambda: timed(scan, old, new))
        yield Ratio(work, ours, "a bare scan", least, AT_MOST.get(engine))
        if engine == "sqlite":
            yield Ratio("A whole run", whole_run(old), "fetch and compare", apart(fetching, old, new), 0.5)
        if times > 1:
            with filled(host, rows * times) as large_old, filled(host, rows * times) as large_new:
                scan(large_old, large_new)  # PostgreSQL writes hints at the first reading
                yield growth(work, (old, new), (large_old, large_new), partial(apart, comparing))
                if engine == "sqlite":
                    yield growth("A whole run", [old], [large_old], whole_run)
        bare.send(new, ["UPDATE orders SET owner = 'acme'"])
        title = f"{work}, every row filled in"
        yield Ratio(title, watched(title, rows, apart, comparing, old, new, rows), "a bare scan", least)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--times", type=int, default=10, help="how much larger the second store is")
    parser.add_argument("engines", nargs="*", default=ENGINES)
    asked, memory = parser.parse_args(), Memory()
    with ServerPool() as scratch:
        show(r for e in asked.engines for r in ratios(scratch.host(e), e, asked.rows, asked.times, memory))
    peaks = [[work, f"{n:,}", round(mb), f"200, {'met' if mb < 200 else 'MISSED'}"] for (work, n), mb in memory.items()]
    print("\n" + tabulate(peaks, ["Work", "Rows", "Peak MB", "Under"], "github", disable_numparse=True))


if __name__ == "__main__":
    main()

"""The comparison of rows, where it cannot set them aside as equal.

python -m benchmarks.growth [--rows N] [--only moved|keyless] [ENGINE ...]
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from benchmarks import bare
from benchmarks.measuring import Ratio, show
from benchmarks.rows import COLUMNS, filled, scan
from harness.checks.comparison.changes import Changes
from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines import Database
from harness.engines.host import Host
from harness.run.server_pool import ServerPool
from harness.suite.binding import bound
from harness.suite.declarations import Intent

Clock = Callable[[], float]

DECLARED = Intent.model_validate({"rewrite": [{"table": "orders", "columns": "cents"}]})
NAMES = ", ".join(COLUMNS)
RETYPED = ", ".join(f"{name} {'varchar(20)' if name == 'cents' else kind}" for name, (kind, _) in COLUMNS.items())
GAPPED = [f"c{number}" for number in range(12)]


@contextmanager
def upgraded(host: Host, old: Database, statements: Sequence[str]) -> Iterator[Database]:
    new = host.clone(old)
    bare.send(new, statements)
    yield new
    host.drop(new)


def comparing(old: Database, new: Database, clock: Clock, intent: Intent | None = None) -> tuple[float, Changes]:
    with snapshot(old, None) as before, snapshot(new, None) as after:
        intent = bound(intent or Intent(), before.catalog, after.catalog, None)
        started = clock()
        (found,) = compare(before, after, intent, hide_values=False)
        return clock() - started, found


def moved(host: Host, engine: str, rows: int, clock: Clock) -> Iterator[Ratio]:
    retype = [
        "ALTER TABLE orders RENAME TO former",
        f"CREATE TABLE orders ({RETYPED})",
        f"INSERT INTO orders SELECT {NAMES} FROM former",
        "DROP TABLE former",
    ]
    with filled(host, rows) as old:
        with upgraded(host, old, []) as new:
            scan(old, new)
            equal = sorted(comparing(old, new, clock)[0] for _ in range(3))[1]

        def ratio(work: str, seconds: float) -> Ratio:
            return Ratio(f"{rows:,} rows {work} on {engine}", seconds, "equal rows", equal, 4)

        with upgraded(host, old, ["UPDATE orders SET cents = cents + 1"]) as new:
            scan(new)
            seconds, found = comparing(old, new, clock, DECLARED)
            assert found.rewritten["cents"].count == rows
            yield ratio("rewritten as declared", seconds)
            seconds, found = comparing(old, new, clock)
            assert found.changed["cents"].count == rows
            yield ratio("changed", seconds)
        with upgraded(host, old, ["DELETE FROM orders"]) as new:
            seconds, found = comparing(old, new, clock)
            assert found.lost.count == rows
            yield ratio("lost", seconds)
        with upgraded(host, old, retype) as new:
            scan(new)
            seconds, found = comparing(old, new, clock)
            assert not found.any
            yield ratio("retyped", seconds)


def filling(host: Host, rows: int, clock: Clock) -> float:
    """The bits of a row's number say which of its columns are NULL, so that all 4,096 patterns occur."""
    values = [f"CASE WHEN id & {2**bit} = 0 THEN id % {9973 + bit} END AS {name}" for bit, name in enumerate(GAPPED)]
    backfill = f"UPDATE gaps SET {', '.join(f'{name} = COALESCE({name}, 0)' for name in GAPPED)}"
    with filled(host, rows) as old:
        bare.send(old, [f"CREATE TABLE gaps AS SELECT {', '.join(values)} FROM orders", "DROP TABLE orders"])
        with upgraded(host, old, [backfill]) as new:
            seconds, found = comparing(old, new, clock)
    assert (found.lost.count, found.filled["c0"]) == (0, rows // 2)
    return seconds


def keyless(host: Host, engine: str, rows: int, clock: Clock) -> Iterator[Ratio]:
    sizes = [rows // 100, rows // 10, rows]
    seconds = [filling(host, size, clock) for size in sizes]
    for step in (1, 2):
        work = f"{sizes[step]:,} keyless rows filled on {engine}"
        yield Ratio(work, seconds[step], f"{sizes[step - 1]:,} rows", seconds[step - 1], 12)


def main() -> None:
    works = {"moved": moved, "keyless": keyless}
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=works)
    parser.add_argument("--cpu", action="store_true", help="count this process's CPU time, which is all on SQLite")
    parser.add_argument("engines", nargs="*", default=["sqlite", "postgres", "mysql"])
    asked = parser.parse_args()
    clock = time.process_time if asked.cpu else time.perf_counter
    with ServerPool() as scratch:
        for name in [asked.only] if asked.only else works:
            # Keyless rows are paired in the same way whichever engine they come from.
            for engine in asked.engines[:1] if name == "keyless" else asked.engines:
                show(works[name](scratch.host(engine), engine, asked.rows, clock))


if __name__ == "__main__":
    main()

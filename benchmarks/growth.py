"""The comparison of rows, where it cannot set them aside as equal. Times are CPU seconds, with the server's.

python -m benchmarks.growth [--rows N] [--only moved|keyless|value] [ENGINE ...]
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import bare
from benchmarks.measuring import Ratio, cpu_clock, show
from benchmarks.rows import COLUMNS, apart, filled, scan
from harness.checks.comparison.changes import Changes
from harness.checks.comparison.tables import compare
from harness.checks.snapshot import snapshot
from harness.engines import Database
from harness.engines.host import Charset, Host
from harness.run.server_pool import ServerPool
from harness.suite.binding import bound
from harness.suite.intent import Intent

Clock = Callable[[], float]

DECLARED = Intent.model_validate({"rewrite": [{"table": "orders", "columns": "cents"}]})
PICKED = Intent.model_validate({"rewrite": [{"table": "orders", "columns": "cents", "where": "id >= 0"}]})
NAMES = ", ".join(COLUMNS)
RETYPED = ", ".join(f"{name} {'varchar(20)' if name == 'cents' else kind}" for name, (kind, _) in COLUMNS.items())
LONG_TEXT = {  # its column's type, and its value
    "sqlite": ("text", "hex(zeroblob(50000000))"),
    "libsql": ("text", "hex(zeroblob(50000000))"),
    "postgres": ("text", "repeat('0', 100000000)"),
    "mysql": ("longtext", "repeat('0', 100000000)"),
    "mariadb": ("longtext", "repeat('0', 100000000)"),
}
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


def wait_until_idle(clock: Clock) -> None:
    """MySQL purges what an upgrade replaced in the background, and the clock would count that."""
    while True:
        before = clock()
        time.sleep(1)
        if clock() - before < 0.1:
            return


def moved(host: Host, engine: str, rows: int, clock: Clock) -> Iterator[Ratio]:
    retype = [
        "ALTER TABLE orders RENAME TO former",
        f"CREATE TABLE orders ({RETYPED})",
        f"INSERT INTO orders SELECT {NAMES} FROM former",
        "DROP TABLE former",
    ]
    with filled(host, rows) as old, upgraded(host, old, []) as twin:
        scan(old, twin)

        def ratio(work: str, new: Database, count: Callable[[Changes], int], intent: Intent | None = None) -> Ratio:
            def differing() -> float:
                seconds, found = comparing(old, new, clock, intent)
                assert count(found) == rows
                return seconds

            scan(new)
            wait_until_idle(clock)
            turns = [(differing(), comparing(old, twin, clock)[0]) for _ in range(3)]
            seconds, equal = map(min, zip(*turns, strict=True))  # a shared processor only ever adds time
            return Ratio(f"{rows:,} rows {work} on {engine}", seconds, "equal rows", equal, 4)

        with upgraded(host, old, ["UPDATE orders SET cents = cents + 1"]) as new:
            yield ratio("rewritten as declared", new, lambda found: found.rewritten["cents"].count, DECLARED)
            yield ratio("rewritten under a `where`", new, lambda found: found.rewritten["cents"].count, PICKED)
            yield ratio("changed", new, lambda found: found.changed["cents"].count)
        with upgraded(host, old, ["UPDATE orders SET email = upper(email)"]) as new:
            yield ratio("changed in a text", new, lambda found: found.changed["email"].count)
        with upgraded(host, old, ["DELETE FROM orders"]) as new:
            yield ratio("lost", new, lambda found: found.lost.count)
        with upgraded(host, old, retype) as new:
            yield ratio("retyped", new, lambda found: 0 if found.any else found.rows)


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


def peak_megabytes(old: Database, new: Database) -> float:
    """Of this process, over its whole life."""
    assert comparing(old, new, time.perf_counter)[1].any
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 10**6


def value(host: Host, engine: str) -> Iterator[Ratio]:
    kind, body = LONG_TEXT[engine]
    for table, key in (("with a key", "PRIMARY KEY"), ("with no key", "")):
        old = host.create(Charset())
        create = f"CREATE TABLE files (id integer {key}, owner text, body {kind})"
        bare.send(old, [create, f"INSERT INTO files VALUES (1, NULL, {body})"])
        for work, assignment in (
            ("its row filled in", "owner = 'acme'"),
            ("changed", "body = replace(body, '0', '1')"),
        ):
            with upgraded(host, old, [f"UPDATE files SET {assignment}"]) as new:
                peak = apart(peak_megabytes, old, new)
            yield Ratio(f"One value on {engine}, {table}, {work}", peak, "the value", 100, 4)
        host.drop(old)


def main() -> None:
    works = {"moved": moved, "keyless": keyless}
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=[*works, "value"])
    parser.add_argument("engines", nargs="*", default=["sqlite", "postgres", "mysql"])
    asked = parser.parse_args()
    with ServerPool("conda") as scratch:
        for name in [asked.only] if asked.only else [*works, "value"]:
            # Keyless rows are paired in the same way whichever engine they come from.
            for engine in asked.engines[:1] if name == "keyless" else asked.engines:
                host = scratch.host(engine)
                if name == "value":
                    show(value(host, engine), unit="MB")
                else:
                    show(works[name](host, engine, asked.rows, cpu_clock(scratch.server(engine).folder)))


if __name__ == "__main__":
    main()

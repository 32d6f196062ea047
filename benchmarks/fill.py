"""Filling a store of 110 tables against restoring it, and 1,100 tables against 110.

python -m benchmarks.fill [ENGINE ...]
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import ENGINES, HARNESS, Ratio, Stopwatch, command, medians, show, with_memory
from benchmarks.tables import table
from harness.api import ServerPool
from harness.engines.settings import Settings
from harness.generate import Guidance
from harness.generate.filling import fill
from harness.stores.store import Store, load_store

FIXTURE = Path(__file__).parents[1] / "fixtures/fixture-17.4.0"


def restoring(pool: ServerPool, store: Store, engine: str) -> float:
    with pool.share() as scratch, (watch := Stopwatch()).running():
        scratch.restore(store, engine, superuser=False)
    return watch.seconds


def filling(pool: ServerPool, store: Store, engine: str, tenant_column: str) -> float:
    """From the restored copy to the filled one."""
    with pool.share() as scratch:
        database = scratch.restore(store, engine, superuser=False)
        login = scratch.host(engine).login(database, Settings())
        with (watch := Stopwatch()).running(), login.connect() as session:
            filled = fill(session, session, session.catalog(), Guidance(tenant_column=tenant_column), (), 0)
    assert not filled.unfilled
    return watch.seconds


def store_of(tables: int, engine: str, folder: Path) -> Store:
    path = folder / f"{tables}.sql"
    path.write_text("".join(map(table, range(tables))))
    return load_store(path, [engine])


def ratios(pool: ServerPool, engine: str, folder: Path) -> list[Ratio]:
    few, many, real = store_of(110, engine, folder), store_of(1100, engine, folder), load_store(FIXTURE)
    small, restore, fixture, its_restore = medians(
        3,
        partial(filling, pool, few, engine, "org"),
        partial(restoring, pool, few, engine),
        partial(filling, pool, real, engine, "organization_id"),
        partial(restoring, pool, real, engine),
    )
    (large,) = medians(3, partial(filling, pool, many, engine, "org"), warm_up=False)
    return [
        Ratio(f"Filling 110 tables on {engine}", small, "their restore", restore, 3),
        Ratio(f"Filling fixture-17.4.0 on {engine}", fixture, "its restore", its_restore, 3),
        Ratio(f"Filling 1,100 tables on {engine}", large, "110 tables", small, 12),
    ]


def main() -> None:
    engines = sys.argv[1:] or ENGINES
    with tempfile.TemporaryDirectory() as folder:
        with ServerPool() as pool:
            show(ratio for engine in engines for ratio in ratios(pool, engine, Path(folder)))
        print()
        for engine in engines:
            words = (HARNESS, "fill", FIXTURE, "--engine", engine, "--out", Path(folder, engine))
            seconds, megabytes = with_memory(partial(command, *words))
            print(f"The whole command on fixture-17.4.0, {engine}: {seconds:.1f} s, {megabytes:.0f} MB (at most 200)")


if __name__ == "__main__":
    main()

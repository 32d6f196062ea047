"""Put the faults that only some rows show, and their fixes, before pytest-mrt's test of a revision.

PYTHONPATH=tests python -m benchmarks.row_faults PYTHON

PYTHON is that of an environment with pytest-mrt, psycopg and PyMySQL. The harness's own score on these faults is what
tests/trials/test_fill_faults.py asserts.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import IO

from tabulate import tabulate

from harness.engines.host import Charset
from harness.engines.settings import Settings
from harness.run.server_pool import ServerPool

lab, migrate, cases = (import_module(f"support.{name}") for name in ("lab", "migrate", "row_faults"))

_CREATED = re.compile(r"CREATE TABLE (\w+)")
_COLUMN = re.compile(r'[(,]\s*("?[a-z_]+"?) (?:integer|bigint|text|varchar|decimal|datetime|timestamp|enum)')


def downgrade(old: str, upgrade: str) -> Iterator[str]:
    """pytest-mrt needs one. This makes the old tables anew, and carries every row back."""
    tables = {found[1]: sql for sql in migrate.statements(old) if (found := _CREATED.match(sql))}
    for name, sql in tables.items():
        yield f"CREATE TABLE kept_{name} AS SELECT {', '.join(_COLUMN.findall(sql))} FROM {name}"
    for name in reversed([*tables, *_CREATED.findall(upgrade)]):
        yield f"DROP TABLE IF EXISTS {name}"
    for name, sql in tables.items():
        yield from (sql, f"INSERT INTO {name} SELECT * FROM kept_{name}", f"DROP TABLE kept_{name}")


def objection(pool: ServerPool, ask: IO[str], answer: IO[str], engine: str, old: str, upgrade: str) -> str:
    """With the store's rows, and again without them, in case they keep its own out."""
    empty = re.sub(r"(?m)^INSERT .*\n", "", old)
    said = (_ask(pool, ask, answer, engine, store, upgrade) for store in dict.fromkeys([old, empty]))
    return next(filter(None, said), "")


def _ask(pool: ServerPool, ask: IO[str], answer: IO[str], engine: str, old: str, upgrade: str) -> str:
    with pool.share() as scratch:
        host = scratch.host(engine)
        url = host.login(host.create(Charset()), Settings()).placeholders()["url"]
        scripts = {"old": old, "up": upgrade, "down": ";\n".join(downgrade(old, upgrade))}
        case = {name: migrate.statements(lab.in_dialect(sql, engine)) for name, sql in scripts.items()}
        print(json.dumps({"url": url, **case}), file=ask, flush=True)
        return " ".join(" ".join(json.loads(answer.readline())).split())[:100]


def main() -> None:
    rows, words = [], [sys.argv[1], str(Path(__file__).with_name("mrt_peer.py"))]
    with (
        ServerPool() as pool,
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer,
    ):
        assert peer.stdin
        assert peer.stdout
        for fault in cases.FAULTS:
            if "TRY " not in fault.faulty:  # a step whose failure is passed over needs more than SQL
                engine = fault.engines[0]
                said = [
                    objection(pool, peer.stdin, peer.stdout, engine, fault.old, upgrade)
                    for upgrade in (fault.faulty, fault.fixed)
                ]
                rows.append([fault.name, engine, *said])
    print(tabulate(rows, ["Fault", "Engine", "Of the fault", "Of its fix"], "github"))
    caught, alarms = (sum(bool(row[column]) for row in rows) for column in (2, 3))
    print(f"\npytest-mrt fails {caught} of {len(rows)} faults, and {alarms} of their fixes.")


if __name__ == "__main__":
    main()

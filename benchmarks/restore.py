"""Restore a large dump with the harness and with the engine's own client, on the same server. Linux only.

python -m benchmarks.restore [MEGABYTES [ENGINE ...]]

It needs `sqlite3` on PATH, and free space of four times the dump in the temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tabulate import tabulate

from benchmarks.measuring import cpu_seconds_in
from harness.engines import DEFAULT_ENGINES, Database
from harness.engines.host import Charset
from harness.run.server_pool import ServerPool
from harness.servers import conda, local

TABLE = """CREATE TABLE orders (id bigint PRIMARY KEY, customer integer, code varchar(40), email varchar(80),
  total decimal(12, 2), placed timestamp NULL, coupon varchar(20), note text{});
"""
INDEX = "CREATE INDEX by_customer ON orders (customer);\n"
NOTES = [
    *["Leave it with the neighbour at number twelve; ring twice, and mind the dog - it is friendly."] * 8,
    "Zoë's order: two inner tubes, a bell and 3 m of brake cable, to be collected in Zürich.",
    "Second floor, left.\nThe lift is out of order until the end of the month, so please call.",
]
ROWS_A_BATCH = 5000  # about 1 MB, which is what mysqldump puts in a statement
RESTORE = """
import sys, pathlib
from harness.api import ServerPool
from harness.stores.store import load_store
run, engine, path = sys.argv[1:]
with ServerPool("conda", run_id=run) as scratch:
    print(scratch.restore(load_store(pathlib.Path(path), [engine]), engine, superuser=False).name)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # the server's too
    megabytes: float
    output: str


def rows(batch: int, form: str, notes: Sequence[str]) -> Iterator[str]:
    for n in range(batch * ROWS_A_BATCH, (batch + 1) * ROWS_A_BATCH):
        code, placed = f"{n * 0x9E3779B97F4A7C15:032x}", f"2024-{n % 12 + 1:02}-{n % 28 + 1:02} 12:{n % 60:02}:00"
        yield form.format(n + 1, n // 7, code, f"user{n}@example.com", n % 9973 / 4 - 50, placed, notes[n % 10])


def parts(engine: str) -> tuple[str, Iterator[str], str]:
    """A dump's start, its rows without end and its end, in the form that the engine's dump tool gives them."""
    values = "({},{},'{}','{}',{},'{}',NULL,{})"
    if engine == "postgres":
        form, notes = "{}\t{}\t{}\t{}\t{}\t{}\t\\N\t{}\n", [note.replace("\n", "\\n") for note in NOTES]
        body = ("".join(rows(batch, form, notes)) for batch in count())
        start = TABLE.format("").replace(" PRIMARY KEY", "") + "COPY orders FROM stdin;\n"
        return start, body, f"\\.\nALTER TABLE orders ADD PRIMARY KEY (id);\n{INDEX}"
    notes = ["'" + note.replace("'", "''").replace("\n", "\\n") + "'" for note in NOTES]
    if engine == "mysql":
        body = (f"INSERT INTO `orders` VALUES {','.join(rows(batch, values, notes))};\n" for batch in count())
        return "SET NAMES utf8mb4, unique_checks = 0;\n" + TABLE.format(", KEY (customer)"), body, ""
    notes = [f"replace({note},'\\n',char(10))" if "\\n" in note else note for note in notes]
    body = ("".join(rows(batch, f"INSERT INTO orders VALUES{values};\n", notes)) for batch in count())
    return "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n" + TABLE.format(""), body, f"{INDEX}COMMIT;\n"


def write_dump(engine: str, path: Path, megabytes: int) -> int:
    """Returns how many rows it has."""
    (start, body, end), written = parts(engine), 0
    with path.open("wb") as file:
        file.write(start.encode())
        while file.tell() < megabytes * 2**20:
            file.write(next(body).encode())
            written += ROWS_A_BATCH
        file.write(end.encode())
    return written


def client(database: Database) -> tuple[list[str], Mapping[str, str] | None]:
    if not database.engine.server_spec:
        return ["sqlite3", "-bail", "-cmd", "PRAGMA synchronous = OFF", database.name], None
    recipe = local.local_spec_of(database.engine)
    environment, (name, *where) = recipe.client(database.url)
    flags = {"psql": ["--no-psqlrc", "--set=ON_ERROR_STOP=1"], "mysql": ["--no-defaults", "--ssl-mode=DISABLED"]}
    flags["mysql"].append("--get-server-public-key")
    return [str(conda.install(recipe.packages, recipe.default_version) / name), *flags[name], *where], environment


def cost(command: list[str], environment: Mapping[str, str] | None, dump: Path, server: Path | None) -> Cost:
    started, before = time.perf_counter(), cpu_seconds_in(server)
    with dump.open() as text, subprocess.Popen(command, env=environment, stdin=text, stdout=subprocess.PIPE) as child:
        output = b"".join(child.stdout or ()).decode().strip()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed.")
    cpu_seconds = usage.ru_utime + usage.ru_stime + cpu_seconds_in(server) - before
    return Cost(time.perf_counter() - started, cpu_seconds, usage.ru_maxrss / 1024, output)


def compare(scratch: ServerPool, engine: str, dump: Path, megabytes: int) -> list[str]:
    expected, host, server = write_dump(engine, dump, megabytes), scratch.host(engine), scratch.server(engine).folder

    def check_and_drop(database: Database) -> None:
        with database.connect(read_only=True) as session:
            if (found := session.value("SELECT count(*) FROM orders")) != expected:
                raise SystemExit(f"On {engine}, {found:,} of {expected:,} rows arrived.")
        host.drop(database)

    database = host.create(Charset())
    theirs = cost(*client(database), dump, server)
    check_and_drop(database)
    ours = cost([sys.executable, "-c", RESTORE, scratch.folder.run_id, engine, str(dump)], None, dump, server)
    check_and_drop(database.named(ours.output))
    pairs = (ours.seconds, theirs.seconds), (ours.cpu_seconds, theirs.cpu_seconds)
    times = [f"{our:.1f} / {their:.1f} = {our / their:.2f}" for our, their in pairs]
    return [f"{engine} {host.version()}", f"{expected:,}", *times, f"{ours.megabytes:.0f}"]


def main(megabytes: int = 1024, engines: Sequence[str] = DEFAULT_ENGINES) -> None:
    table = []
    for engine in engines:
        with tempfile.TemporaryDirectory() as folder, ServerPool("conda") as scratch:
            table.append(compare(scratch, engine, Path(folder) / "dump.sql", megabytes))
    headers = ["Engine", "Rows", "Seconds, harness / client", "CPU seconds, with the server's", "Harness's peak MB"]
    print(tabulate(table, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1024, sys.argv[2:] or DEFAULT_ENGINES)

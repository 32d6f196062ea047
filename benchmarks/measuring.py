"""Time, memory, and the table that shows them."""

import gc
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tabulate import tabulate

ENGINES = ("sqlite", "libsql", "postgres", "mysql")
HARNESS = Path(sys.executable).with_name("upgrade-harness")

_SERVERS = ("postgres", "mysqld", "initdb")


@dataclass(frozen=True)
class Ratio:
    work: str
    seconds: float
    against: str
    its_seconds: float
    at_most: float | None = None

    def row(self) -> list[str]:
        ratio = self.seconds / self.its_seconds
        target = "" if self.at_most is None else f"{self.at_most:.3g}, {'met' if ratio <= self.at_most else 'MISSED'}"
        return [self.work, f"{self.seconds:.3g}", self.against, f"{self.its_seconds:.3g}", f"{ratio:.2f}", target]


def show(ratios: Iterable[Ratio], unit: str = "s") -> None:
    headings = ["Work", unit, "Against", unit, "Ratio", "At most"]
    print(tabulate([ratio.row() for ratio in ratios], headings, "github", disable_numparse=True), flush=True)


class Stopwatch:
    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started


def timed(work: Callable[..., object], *arguments: object) -> float:
    with (watch := Stopwatch()).running():
        work(*arguments)
    return watch.seconds


def cpu_seconds_in(folder: Path | None) -> float:
    """Of the processes that work in a server's folder, and of those that they have waited for."""
    ticks = 0
    for process in Path("/proc").glob("[0-9]*") if folder else ():
        with suppress(OSError):
            if folder in (process / "cwd").readlink().parents:
                ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def cpu_clock(server: Path | None) -> Callable[[], float]:
    """It counts this process's CPU seconds and the server's, which other work on the machine disturbs little."""
    return lambda: time.process_time() + cpu_seconds_in(server)


def medians(rounds: int, *works: Callable[[], float], warm_up: bool = True) -> list[float]:
    """Each gives its own seconds. They take turns, so that a busy spell slows all alike."""
    taken = [[work() for work in works] for _ in range(warm_up + rounds)][warm_up:]
    return [median(column) for column in zip(*taken, strict=True)]


def forked(work: Callable[[], float]) -> float:
    """In a copy of this process, so that what it learns is forgotten."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", 0.0)

    def as_a_worker() -> None:
        gc.freeze()
        seconds.value = work()

    process = context.Process(target=as_a_worker)
    process.start()
    process.join()
    assert process.exitcode == 0
    return float(seconds.value)


def command(*words: object, folder: Path | None = None, **environment: str) -> float:
    """Its seconds, with bytecode cached as on a user's machine."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with (watch := Stopwatch()).running():
        done = subprocess.run(list(map(str, words)), cwd=folder, env=inherited | environment, capture_output=True)
    if done.returncode:
        sys.exit((done.stdout + done.stderr).decode())
    return watch.seconds


def with_memory(work: Callable[[], float]) -> tuple[float, float]:
    """Its seconds, and the peak MB of the processes that it starts, without database servers. Linux only."""
    with ThreadPoolExecutor(1) as thread:
        running, peak = thread.submit(work), 0.0
        while not wait([running], 0.25).done:
            peak = max(peak, _megabytes_under(os.getpid()))
    return running.result(), peak


def _megabytes_under(root: int) -> float:
    """Proportional set size, so that pages which forked processes share count once."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = stat.read_text().partition("(")[2].rpartition(")")
            if name not in _SERVERS:
                children.setdefault(int(rest.split()[1]), []).append(int(stat.parent.name))
    family, kilobytes = children.get(root, []), 0
    for process in family:
        family += children.get(process, [])
        with suppress(OSError, IndexError):
            kilobytes += int(Path(f"/proc/{process}/smaps_rollup").read_text().partition("\nPss:")[2].split()[0])
    return kilobytes / 1024

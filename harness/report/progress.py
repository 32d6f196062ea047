"""Show how far a long job has come."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from harness.report.layout import WIDTH, wrapped

Item = TypeVar("Item")

QUIET_SECONDS = 60.0


def is_terminal(descriptor: int) -> bool:
    return os.isatty(descriptor) and os.environ.get("TERM") != "dumb"


def with_bar(
    finished: Iterable[Item],
    total: int,
    unit: str,
    descriptor: int,
    title: str = "",
    line: int = 0,
    remark: Callable[[], str] = str,
) -> Iterator[Item]:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # no thread of its own: the workers are forked

    columns = min(os.get_terminal_size(descriptor).columns or WIDTH, WIDTH) - 1
    with (
        open(descriptor, "w", closefd=False) as screen,
        Bar(
            desc=title,
            total=total,
            leave=False,
            file=screen,
            ncols=columns,
            mininterval=0,
            unit=unit,
            position=line,
            nrows=20,
        ) as bar,
    ):
        for item in finished:
            yield item
            bar.set_postfix_str(remark(), refresh=False)
            bar.update()


def with_heartbeat(finished: Iterable[Item], total: int, unit: str, descriptor: int, title: str) -> Iterator[Item]:
    """For a log: a line now and then, as CI services end a job that stays silent."""
    last = time.monotonic()
    for done, item in enumerate(finished, 1):
        yield item
        if time.monotonic() - last >= QUIET_SECONDS:
            last, text = time.monotonic(), wrapped(f"{title}: {done} of {total} {unit}s")
            os.write(descriptor, f"{text}\n".encode())

"""Work on many things at once, in forked processes that die with this one."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from harness.errors import HarnessError

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[[Any], Any]  # a worker's


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Iterator[Result]:
    """Results come as they are ready."""
    if min(jobs, len(items)) <= 1:
        yield from map(work, items)
        return
    # Forked, so that workers share this process's imports and its lease on the run's folder.
    context, others = multiprocessing.get_context("fork"), set(multiprocessing.active_children())
    with ProcessPoolExecutor(min(jobs, len(items)), context, _start, (work,)) as pool:
        try:
            for future in as_completed([pool.submit(_call, item) for item in items]):
                yield future.result()
        except BrokenProcessPool:
            raise HarnessError("A worker was killed, perhaps for lack of memory. Try --jobs 1.") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _call(item: object) -> Any:
    return _work(item)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    gc.freeze()  # a collection would touch all that the parent has loaded, and so copy it
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

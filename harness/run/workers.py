"""Spread a trial's work over the run's jobs, and show how far it has come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from harness.report.progress import is_terminal, with_bar, with_heartbeat
from harness.run.forking import in_parallel
from harness.servers.folder import RunFolder

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    folder: RunFolder
    jobs: int
    progress: int | None  # a file descriptor

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str, unit: str) -> list[Result]:
        """In the order of the items. Every cell may do this at once, and together they keep to the run's jobs."""

        def in_turn(number: int) -> tuple[int, Result]:
            with self.folder.one_of(self.jobs, "job"):
                return number, work(items[number])

        finished = in_parallel(in_turn, range(len(items)), self.jobs)
        results = dict(self.counted(finished, len(items), title, unit))
        return [results[number] for number in range(len(items))]

    def counted(self, finished: Iterable[Item], total: int, title: str, unit: str) -> Iterator[Item]:
        """With a bar on a line of its own, or else a line now and then."""
        if self.progress is None:
            yield from finished
        elif is_terminal(self.progress):
            with self.folder.one_of(self.jobs + 1, "line") as line:
                yield from with_bar(finished, total, unit, self.progress, title, line + 1)
        else:
            yield from with_heartbeat(finished, total, unit, self.progress, title)

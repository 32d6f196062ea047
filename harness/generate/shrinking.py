"""Find the few items of many that show a fault, with as few tests as can be."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def shrinking(
    items: Sequence[Item], shows: Callable[[Sequence[Item]], bool], guesses: Iterable[Sequence[Item]] = ()
) -> Iterator[Sequence[Item]]:
    """Ever fewer items that show it, so the caller may stop at any time. Where there is a choice, early ones stay.

    All the items show it, and none at all do not. `guesses` are the parts to try first.
    """
    for guess in guesses:
        if 0 < len(guess) < len(items) and shows(guess):
            items = guess
            yield items
            break
    needed: list[Item] = []
    while items:
        too_few, enough = 0, len(items)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if shows([*items[:middle], *needed]):
                enough = middle
                yield [*items[:middle], *needed]
            else:
                too_few = middle
        needed.insert(0, items[enough - 1])
        items = items[: enough - 1]
        if items and shows(needed):
            yield needed
            return

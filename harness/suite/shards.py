"""Split a run's cells between machines."""

import re
from collections.abc import Sequence

from harness.errors import InputError
from harness.results import Cell, DealtCell, Shard


def deal(cells: Sequence[Cell], asked: str) -> tuple[Shard, list[Cell]]:
    """The shard `I/N` and its cells. They are dealt engine by engine, so that all get their share of the slow ones."""
    numbers = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", asked.strip())
    index, count = map(int, numbers.groups()) if numbers else (0, 0)
    if not 1 <= index <= count:
        raise InputError(f"{asked!r} is no shard. Write I/N, with I from 1 to N, such as 1/4.")
    if count > len(cells):
        raise InputError(f"{count} shards would leave some with no cell. Use at most {len(cells)}.")
    # By name, so that the order of the flags does not matter.
    in_order = sorted(cells, key=lambda cell: (cell.engine, cell.store, cell.posture))
    owners = {cell: position % count + 1 for position, cell in enumerate(in_order)}
    plan = tuple(DealtCell(cell.store, cell.posture, cell.engine, owners[cell]) for cell in cells)
    return Shard(index, count, plan), [cell for cell in cells if owners[cell] == index]

"""Make one run of several: its shards, or its parts by engine or store."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from harness.errors import InputError
from harness.results import AXES, GRAVEST_FIRST, Cell, CellResult, Finding, Measurement, status_of

Item = TypeVar("Item")


def merge(parts: Sequence[Measurement]) -> Measurement:
    """A shard on its own is a run that lacks the others' cells."""
    results = [cell for part in parts for cell in part.cells]
    worst = {cell.id: cell for cell in sorted(results, key=lambda cell: -GRAVEST_FIRST.index(cell.verdict))}
    owed = [*(cell for part in parts for cell in part.missing), *_of_absent_shards(parts)]
    missing = {cell.id: _bare(cell) for cell in owed if cell.id not in worst}
    left_out = (cell for part in parts for cell in part.left_out if cell.id not in worst and cell.id not in missing)
    times = Counter(cell.id for cell in results)
    doubled = [*(cell for part in parts for cell in part.doubled), *(_bare(c) for c in results if times[c.id] > 1)]
    order = _CellOrder([*(cell for part in parts if part.shard for cell in part.shard.plan), *results, *owed])
    merged = Measurement(
        format=1,
        cells=tuple(sorted(worst.values(), key=order.place)),
        harness_version=", ".join(_distinct(part.harness_version for part in parts)),
        tenant_column=_agreed("tenant columns", [part.tenant_column for part in parts]),
        stores={name: made for part in parts for name, made in part.stores.items()},
        no_dump=_distinct(line for part in parts for line in part.no_dump),
        findings=_distinct([*(found for part in parts for found in part.findings), *_stale(parts, worst.values())]),
        subject_version=_agreed("versions of the subject", [part.subject_version for part in parts if part.cells]),
        named_engines=_distinct(engine for part in parts for engine in part.named_engines),
        incomplete=bool(missing) or any(part.incomplete and not part.missing for part in parts),
        missing=tuple(sorted(missing.values(), key=order.place)),
        left_out=_distinct(left_out),
        doubled=_distinct(doubled),
        withheld=_distinct(name for part in parts for name in part.withheld),
        optional_trials={name: covers for part in parts for name, covers in part.optional_trials.items()},
        codes=tuple(code for code in parts[0].codes if all(code in part.codes for part in parts)),
    )
    return replace(merged, exit_status=status_of(merged))


class _CellOrder:
    """By store, posture and engine, each in the order in which its names first come."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._names = {axis: _distinct(getattr(c, axis) for c in cells) for axis in AXES}

    def place(self, cell: Cell) -> list[int]:
        return [names.index(getattr(cell, axis)) for axis, names in self._names.items()]


def _of_absent_shards(parts: Sequence[Measurement]) -> Iterator[Cell]:
    shards = [part.shard for part in parts if part.shard]
    present = {(frozenset(shard.plan), shard.index) for shard in shards}
    for shard in shards:
        plan = frozenset(shard.plan)
        yield from (cell for cell in shard.plan if (plan, cell.shard) not in present)


def _stale(parts: Sequence[Measurement], cells: Iterable[CellResult]) -> list[Finding]:
    """Acceptances that matched nothing in any shard, now that all their cells are judged."""
    judged = {cell.id for cell in cells if cell.is_judged and cell.coverage}
    first, *others = (
        [found for each in part.shard.unmatched if judged.issuperset(each.awaits) for found in each.findings]
        if part.shard
        else []
        for part in parts
    )
    return [found for found in first if all(found in other for other in others)]


def _agreed(what: str, values: Sequence[str | None]) -> str | None:
    if len(distinct := _distinct(values)) > 1:
        named = " and ".join(repr(value) if value else "none" for value in distinct)
        raise InputError(f"These reports are not of one run: they have different {what}, {named}. Report each alone.")
    return distinct[0] if distinct else None


def _bare(cell: Cell) -> Cell:
    return Cell(cell.store, cell.posture, cell.engine)


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))

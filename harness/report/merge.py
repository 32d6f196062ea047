"""Make one run of several: its shards, or its parts by engine or store."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from harness.errors import InputError
from harness.results import AXES, GRAVEST_FIRST, Cell, CellResult, Finding, Measurement, status_of

Item = TypeVar("Item")


def merge(parts: Sequence[Measurement]) -> Measurement:
    """A shard on its own is a run that lacks the others' cells."""
    results = _joined(part.cells for part in parts)
    worst = {cell.id: cell for cell in sorted(results, key=lambda cell: -GRAVEST_FIRST.index(cell.verdict))}
    owed = [*_joined(part.missing for part in parts), *_of_absent_shards(parts)]
    missing = {cell.id: _bare(cell) for cell in owed if cell.id not in worst}
    left_out = _joined(part.left_out for part in parts)
    times = Counter(cell.id for cell in results)
    doubled = _joined(part.doubled for part in parts)
    doubled += [_bare(cell) for cell in results if times[cell.id] > 1]
    findings = _joined(part.findings for part in parts) + _unused_in_all(parts, worst.values())
    planned = _joined(part.shard.plan for part in parts if part.shard)
    order = _CellOrder([*planned, *results, *owed])
    merged = Measurement(
        format=1,
        cells=tuple(sorted(worst.values(), key=order.place)),
        harness_version=", ".join(_distinct(part.harness_version for part in parts)),
        tenant_column=_agreed("tenant columns", [part.tenant_column for part in parts]),
        stores=dict(_joined(part.stores.items() for part in parts)),
        no_dump=_distinct(_joined(part.no_dump for part in parts)),
        findings=_distinct(findings),
        subject_version=_agreed("versions of the subject", [part.subject_version for part in parts if part.cells]),
        named_engines=_distinct(_joined(part.named_engines for part in parts)),
        incomplete=bool(missing) or any(part.incomplete and not part.missing for part in parts),
        missing=tuple(sorted(missing.values(), key=order.place)),
        left_out=_distinct(cell for cell in left_out if cell.id not in worst and cell.id not in missing),
        doubled=_distinct(doubled),
        withheld=_distinct(_joined(part.withheld for part in parts)),
        optional_trials=dict(_joined(part.optional_trials.items() for part in parts)),
        codes=tuple(_in_all([part.codes for part in parts])),
    )
    return replace(merged, exit_status=status_of(merged))


class _CellOrder:
    """By store, posture and engine, each in the order in which its names first come."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._names: dict[str, tuple[str, ...]] = {}
        for axis in AXES:
            self._names[axis] = _distinct(getattr(cell, axis) for cell in cells)

    def place(self, cell: Cell) -> list[int]:
        return [names.index(getattr(cell, axis)) for axis, names in self._names.items()]


def _of_absent_shards(parts: Sequence[Measurement]) -> Iterator[Cell]:
    shards = [part.shard for part in parts if part.shard]
    present = {(frozenset(shard.plan), shard.index) for shard in shards}
    for shard in shards:
        plan = frozenset(shard.plan)
        yield from (cell for cell in shard.plan if (plan, cell.shard) not in present)


def _unused_in_all(parts: Sequence[Measurement], cells: Iterable[CellResult]) -> list[Finding]:
    """The acceptances and declarations that did nothing in any shard, now that all their cells are judged."""
    judged = {cell.id for cell in cells if cell.is_judged and cell.coverage}
    by_part = []
    for part in parts:
        if part.shard is None:
            return []
        unused: dict[Hashable, tuple[Finding, int]] = {}
        for each in part.shard.unmatched:
            if judged.issuperset(each.awaits):
                unused |= {_declared_by(found): (found, len(each.awaits)) for found in each.findings}
        by_part.append(unused)
    findings = []
    for declared in _in_all([list(unused) for unused in by_part]):
        # Each shard tells it from its own cells. The milder code wins, and then the shard that judged most of them.
        told = [unused[declared] for unused in by_part]
        found, _ = min(told, key=lambda pair: (pair[0].code == "suite.stale-acceptance", pair[1]))
        findings.append(found)
    return findings


def _declared_by(found: Finding) -> Hashable:
    """Its message starts with the declaration's label, such as `rewrite[2]`, in every release."""
    return found.message.partition(",")[0], found.table, found.object


def _agreed(what: str, values: Sequence[str | None]) -> str | None:
    if len(distinct := _distinct(values)) > 1:
        named = " and ".join(repr(value) if value else "none" for value in distinct)
        raise InputError(f"These reports are not of one run: they have different {what}, {named}. Report each alone.")
    return distinct[0] if distinct else None


def _bare(cell: Cell) -> Cell:
    return Cell(cell.store, cell.posture, cell.engine)


def _joined(groups: Iterable[Iterable[Item]]) -> list[Item]:
    return list(chain.from_iterable(groups))


def _in_all(groups: Sequence[Sequence[Item]]) -> list[Item]:
    """In the order of the first."""
    shared = list(groups[0])
    for group in groups[1:]:
        shared = [item for item in shared if item in group]
    return shared


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))

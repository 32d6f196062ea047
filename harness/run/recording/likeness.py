"""Whether a restored dump is the database that it was made from."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from harness.checks import integrity
from harness.checks.comparison.loose import loosely
from harness.checks.snapshot import Snapshot
from harness.engines import Session
from harness.engines.counters import IdCounter
from harness.engines.dumping import Dumper, Masks, stored_columns
from harness.engines.matching import Selection
from harness.engines.session import Row
from harness.schema import Column, Definition, Table
from harness.schema.diff import diff
from harness.suite.intent import Intent


def differences(
    original: Dumper, copy: Snapshot, masks: Masks, earlier: Sequence[IdCounter], skipped: Sequence[Definition]
) -> Iterator[str]:
    """`earlier` are the original's counters from before the dump. No message holds a value of a row."""
    definitions = tuple(each for each in original.catalog.definitions if each not in skipped)
    expected = replace(original.catalog, definitions=definitions)
    found = [each for each in diff(copy.catalog, expected) if each.what != "not-compared"]
    for each in found:
        if each.what != "name":
            yield each.describe("the dump", "the source")
    if any(not each.cosmetic for each in found):
        return
    kept = copy.session.engine.settings(copy.session)
    for name, value in original.session.engine.settings(original.session).items():
        if kept[name] != value:
            yield f"{name} is {kept[name]} in the dump, and {value} in the source"
    for table in original.tables_with_rows():
        # A generated column may follow a masked one.
        columns = stored_columns(table) if table.name in masks.columns else table.columns
        if not _same_rows(original.session, copy.session, table, columns, masks):
            names = [c.name for c in columns if not _same_rows(original.session, copy.session, table, [c], masks)]
            where = f" in {', '.join(names)}" if names else ""
            message = f"the rows of {table.name} differ{where}"
            if table.name in original.unsteady:
                message += ". Its storage engine has no snapshots: stop its writers"
            yield message
    yield from _counters(original, copy, masks, earlier)
    if masks.columns:
        before = Snapshot(original.session, original.catalog, copy.census)
        for finding in integrity.check(before, copy, Intent()):
            if finding.fails:
                yield f"{finding.table}: {finding.message}"


def _same_rows(original: Session, copy: Session, table: Table, columns: Sequence[Column], masks: Masks) -> bool:
    masked = masks.positions(table, columns)
    expected = masks.applied(table, columns, Selection(original, table, columns).rows())
    return _digest(expected, masked) == _digest(Selection(copy, table, columns).rows(), masked)


def _digest(rows: Iterable[Row], masked: Sequence[int]) -> int:
    """Of whole rows with their types, in any order. A stand-in has only to keep its value."""
    total = 0
    for row in rows:
        values = list(row)
        for position in masked:
            values[position] = loosely(values[position])
        total += int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=20).digest())
    return total


def _counters(original: Dumper, copy: Snapshot, masks: Masks, earlier: Sequence[IdCounter]) -> Iterator[str]:
    """No snapshot holds a counter still, so the dump's may be anywhere on its way."""
    engine = original.session.engine
    later = {(c.table, c.name): c.next for c in engine.counters(original.session, original.catalog)}
    restored = {(c.table, c.name): c.next for c in engine.counters(copy.session, copy.catalog)}
    restarted = original.restarted_counters(masks)
    for counter in earlier:
        place = counter.table, counter.name
        low, high = sorted([counter.next, later[place]])
        if place not in restarted and not low <= restored.get(place, low) <= high:
            yield f"the next {'.'.join(place)} is {restored[place]} in the dump, and {counter.next} in the source"

"""What is wrong in a history of locks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from harness.codes import Codes
from harness.engines import Engine
from harness.engines.locking import Blocks, Locking, Work
from harness.engines.tap.statements import beginning, shape
from harness.results import Finding
from harness.trials.locks.history import Event

CODES = Codes(
    "locks",
    errors=["rewrite", "index-build", "scan", "backfill", "held", "unwatched"],
    advice=["no-timeout", "several-tables", "unbatched", "replica-identity", "long-write"],
)
DOING: dict[Work, str] = {
    "rewrite": "rewrites",
    "index-build": "builds an index on",
    "scan": "scans",
    "backfill": "backfills",
}

_LISTED = 6


def findings_of(history: Sequence[Event], unseen: Iterable[tuple[str, str]], engine: Engine) -> list[Finding]:
    found = [unwatched(shape(beginning(text), engine.dialect), why) for text, why in unseen]
    if engine.locking.online_ways:
        found += _waits(history, engine.locking)
        found += _no_timeout(history, engine.locking)
        found += _unbatched(history)
        found += _of_transactions(history)
    else:
        found += _long_writes(history)
    distinct: dict[object, Finding] = {}
    for finding in found:
        distinct.setdefault((finding.code, finding.table, finding.fingerprint), finding)
    return list(distinct.values())


def unwatched(statement: str, why: str) -> Finding:
    if statement:
        message = f"the locks of a statement are not known: {why}.\nThe statement is: {statement}"
        return CODES.finding("unwatched", None, message, cause=statement)
    return CODES.finding("unwatched", None, f"the upgrade's locks are not known: {why}")


def listed(tables: Iterable[str]) -> str:
    names = sorted(tables)
    if len(names) > _LISTED:
        return f"{', '.join(names[:_LISTED])} and {len(names) - _LISTED} more"
    return ", ".join(names)


def _waits(history: Sequence[Event], locking: Locking) -> Iterator[Finding]:
    for event in history:
        waiting = event.waiting
        if not waiting:
            continue
        named = set(event.taken_now)
        for table, work in event.work.items():
            locked = table if table in waiting else min(waiting)
            named.add(locked)
            lines = [
                f"{waiting[locked].blocks} of {locked} wait while the upgrade {DOING[work]} {table}",
                f"The statement is: {event.statement}",
                _lock_line(event, locked),
            ]
            if others := waiting.keys() - {locked}:
                lines.append(f"Also locked meanwhile: {listed(others)}.")
            lines.append(locking.online_ways[work])
            yield CODES.finding(work, table, "\n".join(lines), cause=event.statement)
        table, work = next(iter(event.work.items()))
        for locked in sorted(waiting.keys() - named):
            lines = [
                f"{waiting[locked].blocks} of {locked} still wait while the upgrade {DOING[work]} {table}",
                f"The statement is: {event.statement}",
                _lock_line(event, locked),
                f"Let go of {locked} before that statement, by ending the transaction.",
            ]
            yield CODES.finding("held", locked, "\n".join(lines))


def _lock_line(event: Event, table: str) -> str:
    if table in event.taken_now:
        return f"It takes {event.locks[table].mode}."
    return f"{event.locks[table].mode} is still held from: {event.taken_by[table]}"


def _no_timeout(history: Sequence[Event], locking: Locking) -> Iterator[Finding]:
    for event in history:
        if event.taken_now and not event.has_timeout:
            message = (
                f"the upgrade asks for a lock on {listed(event.taken_now)} with no lock timeout. "
                "While it waits for a long transaction, others queue behind it\n"
                f"The first such statement is: {event.statement}\n"
                f"Run {locking.way_to_time_out} first, and try again when it expires."
            )
            yield CODES.finding("no-timeout", None, message)
            return


def _unbatched(history: Sequence[Event]) -> Iterator[Finding]:
    for event in history:
        for table, work in event.work.items():
            if work == "backfill" and not event.waiting:
                message = (
                    "an unbatched backfill goes through the whole table, and each row that it changes stays locked "
                    f"until the commit\nThe statement is: {event.statement}\n"
                    "Change the rows in batches, by ranges of the key, with a commit after each."
                )
                yield CODES.finding("unbatched", table, message, cause=event.statement)


def _of_transactions(history: Sequence[Event]) -> Iterator[Finding]:
    transactions: dict[int, list[Event]] = defaultdict(list)
    for event in history:
        transactions[event.transaction].append(event)
    for events in transactions.values():
        yield from _several_tables(events)
        for table in sorted(events[-1].without_identity):
            cause = next(event for event in events if table in event.without_identity)
            message = (
                "the table is left without a replica identity, so its updates and deletes fail or are slow "
                f"to replicate\nThe statement is: {cause.statement}\n"
                "Give it its new key, or another replica identity, in the statement that drops the old one."
            )
            yield CODES.finding("replica-identity", table, message)


def _several_tables(events: Sequence[Event]) -> Iterator[Finding]:
    """A foreign key cannot be added without stopping the writers of two tables, so that alone is not reported."""
    for event in reversed(events):
        locked = {table: lock for table, lock in event.locks.items() if lock.blocks}
        closed = [table for table, lock in locked.items() if lock.blocks == Blocks.READERS_AND_WRITERS]
        adds_to_earlier = bool(event.taken_now) and bool(locked.keys() - event.taken_now)
        if adds_to_earlier or (event.taken_now and len(closed) > 1):
            message = (
                f"one transaction locks {listed(locked)} together. Each stays locked while it waits for the next, "
                f"and that can deadlock\nThe last is locked by: {event.statement}\n"
                "Change one table in each transaction, and detach a partition CONCURRENTLY."
            )
            yield CODES.finding("several-tables", None, message, cause=" ".join(sorted(locked)))
            return


def _long_writes(history: Sequence[Event]) -> Iterator[Finding]:
    for event in history:
        for table, work in event.work.items():
            doing = "rebuilds the table" if work == "rewrite" else "rewrites every row"
            message = (
                f"transaction {event.transaction} {doing}, and all other writers wait for it\n"
                f"Its last write is: {event.statement}"
            )
            yield CODES.finding("long-write", table, message, cause=event.statement)

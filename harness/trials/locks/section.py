"""A history of locks as the reports show it: a list of statements, and a timeline."""

from collections.abc import Sequence
from dataclasses import replace

from harness.engines.locking import Lock
from harness.results import Section, SectionRow, Span, Timeline, Tone
from harness.trials.locks.findings import DOING, listed
from harness.trials.locks.history import Event
from harness.wording import counted

_MOST_STATEMENTS = 1000  # beyond them, only those that make someone wait are shown


def section_of(history: Sequence[Event], *, is_whole: bool) -> Section:
    events = _worth_showing(history)
    tables = {table for event in events for table, lock in event.locks.items() if lock.blocks}
    waits = len({event.statement for event in events if event.waiting})
    summary = f"{counted(len(tables), 'old table')} locked; {counted(waits, 'statement')} would block on a large table"
    if not is_whole:
        summary += "; not all could be watched"
    if not events:
        return Section("Locks", summary)
    rows = tuple(_row(number, event) for number, event in enumerate(events, 1))
    timeline = Timeline(tuple(event.statement for event in events), _spans(events))
    return Section("Locks", summary, ("Number", "Who waits", "Statement", "What it does"), rows, timeline=timeline)


def _worth_showing(history: Sequence[Event]) -> list[Event]:
    """Each statement that takes a lock or does work, and the last under each lock. A repeated one is shown once."""
    last_of = {event.transaction: event for event in history}
    events: list[Event] = []
    for event in history:
        if events and (events[-1].statement, events[-1].work) == (event.statement, event.work):
            continue
        is_routine = not (event.taken_now or event.work or event is last_of[event.transaction])
        if event.waiting or (not is_routine and len(events) < _MOST_STATEMENTS):
            events.append(event)
    return events


def _row(number: int, event: Event) -> SectionRow:
    doing = [f"takes {event.locks[table].mode} on {table}" for table in sorted(event.taken_now)]
    doing += [f"{DOING[work]} {table}" for table, work in event.work.items()]
    tone: Tone
    if waiting := event.waiting:
        who, tone = str(max(lock.blocks for lock in waiting.values())), "fail"
        doing.append(f"meanwhile it holds {listed(waiting)}")
    elif blocks := max((lock.blocks for lock in event.locks.values()), default=None):
        who, tone = f"{blocks}, briefly", "unknown"
    else:
        who, tone = "nobody", "pass"
    return SectionRow(str(number), who, tone, (event.statement, "; ".join(doing)))


def _spans(events: Sequence[Event]) -> tuple[Span, ...]:
    spans: list[Span] = []
    latest: dict[tuple[int, str], int] = {}  # by transaction and table, a place in `spans`
    for moment, event in enumerate(events):
        waiting = event.waiting
        for table, lock in event.locks.items():
            tone: Tone = "fail" if table in waiting else _tone(lock)
            span = Span(table, moment, moment, f"{lock.mode}, which stops {lock.blocks}", tone)
            place = latest.get((event.transaction, table))
            if place is not None and (spans[place].label, spans[place].tone) == (span.label, span.tone):
                spans[place] = replace(spans[place], last=moment)
            else:
                latest[event.transaction, table] = len(spans)
                spans.append(span)
    return tuple(spans)


def _tone(lock: Lock) -> Tone:
    return "unknown" if lock.blocks else "pass"

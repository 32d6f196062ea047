"""The suite's own SQL: moves, in which an old query must equal a new one, and assertions."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice

from harness.checks.codes import finding, rows
from harness.checks.comparison import EXAMPLES, Tally
from harness.checks.intent import Assertion, Intent, Move
from harness.checks.pairing import Pile
from harness.checks.snapshot import Snapshot
from harness.checks.values import names_a_secret, same, shown
from harness.engines import DatabaseError
from harness.engines.matching import Sided, cancel
from harness.engines.session import Row
from harness.results import Finding


def check(
    old: Snapshot, new: Snapshot, intent: Intent, hide_values: bool, *, finished: bool = True
) -> Iterator[Finding]:
    for declared in (*intent.move, *(intent.assertion if finished else ())):
        try:
            if isinstance(declared, Move):
                yield from _move(
                    declared, old, new, hide_values or names_a_secret(declared.old + declared.new), finished
                )
            else:
                yield from _assertion(declared, new, hide_values or names_a_secret(declared.sql))
        except DatabaseError as error:
            yield finding("rows.query-failed", declared.table, f"{declared.name}: {error}")


def _move(move: Move, old: Snapshot, new: Snapshot, hide_values: bool, finished: bool) -> Iterator[Finding]:
    def wherever_they_are() -> Generator[Row]:
        # An upgrade that refused may have moved some rows, all or none.
        for query in (move.new, move.old):
            with suppress(DatabaseError):
                yield from new.session.stream(query)

    missing, unexpected = Tally(), Tally()
    arrived = new.session.stream(move.new) if finished else wherever_they_are()
    with closing(old.session.stream(move.old)) as left, closing(arrived):
        for side, row in unpaired(cancel(left, arrived)):
            (missing if side == "old" else unexpected).add(str, "" if hide_values else _spell(row))
    problems = [f"{rows(missing.count)} of the old query not in the new one{missing}"] if missing.count else []
    if unexpected.count and finished:
        problems.append(f"{rows(unexpected.count)} of the new query not in the old one{unexpected}")
    if problems:
        yield finding("rows.move-differs", move.table, f"{move.name}: {'. '.join(problems)}")


def unpaired(sided: Iterator[Sided]) -> Iterator[Sided]:
    """The rows that have no equal on the other side."""
    first = next(sided, None)
    if first is None:
        return
    width = len(first[1])

    def checked() -> Iterator[Sided]:
        for side, row in chain([first], sided):
            if len(row) != width:
                raise DatabaseError("the two queries select different numbers of columns")
            yield side, row

    with Pile(checked(), range(width)) as pile:
        for old, new in pile.pairs():
            if old is None or new is None or not all(map(same, old, new)):
                if old is not None:
                    yield "old", old
                if new is not None:
                    yield "new", new


def _assertion(assertion: Assertion, new: Snapshot, hide_values: bool) -> Iterator[Finding]:
    expected = assertion.equals
    wanted = [] if expected is None else expected if isinstance(expected, list) else [expected]
    wanted = [tuple(row) if isinstance(row, list) else (row,) for row in wanted]
    with closing(new.session.stream(assertion.sql)) as stream:
        found = list(islice(stream, len(wanted) + EXAMPLES))
    pairs = zip(wanted, found, strict=False)
    if len(found) != len(wanted) or not all(len(a) == len(b) and all(map(same, a, b)) for a, b in pairs):
        got = "other rows" if hide_values else _list(found)
        yield finding(
            "rows.assertion-failed", assertion.table, f"{assertion.name}: expected {_list(wanted)}, got {got}"
        )


def _spell(row: Row) -> str:
    return f"({', '.join(map(shown, row))})"


def _list(found: list[Row]) -> str:
    return "; ".join(map(_spell, found[:EXAMPLES])) + "; ..." * (len(found) > EXAMPLES) or "no rows"

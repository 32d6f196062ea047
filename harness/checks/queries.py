"""The suite's own SQL: moves, in which an old query must equal a new one, and assertions."""

import logging
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, islice

from harness.checks.comparison.changes import EXAMPLES, Tally
from harness.checks.comparison.spool import RowSpool
from harness.checks.comparison.values import same
from harness.checks.evidence import Check, Evidence
from harness.checks.moves import queries_of
from harness.checks.secrecy import names_a_secret, shown
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines import DatabaseError
from harness.engines.matching import Sided, cancel
from harness.engines.session import Row
from harness.results import Finding
from harness.suite.declarations import Assertion, Move
from harness.wording import rows

logger = logging.getLogger(__name__)

CODES = Codes("rows", errors=["move-differs", "assertion-failed", "query-failed"])


class QueriesCheck(Check):
    name, codes, order = "queries", CODES, 20

    def run(self, evidence: Evidence, options: object = None) -> Iterator[Finding]:
        intent = evidence.intent
        for declared in (*intent.move, *(intent.assertion if evidence.finished else ())):
            try:
                if isinstance(declared, Move):
                    yield from _move(declared, evidence)
                else:
                    hide_values = evidence.hide_values or _reads_a_secret(declared.sql, evidence)
                    yield from _assertion(declared, evidence.new, hide_values)
            except DatabaseError as error:
                yield CODES.finding("query-failed", declared.table, f"{declared.name}: {error}", object=declared.name)


def _reads_a_secret(sql: str, evidence: Evidence) -> bool:
    """By name, or through a star."""
    names = [sql]
    if re.search(r"(?i)(select|distinct|,|\.)\s*\*|\btable\b", sql):
        for table in (*evidence.old.catalog.tables.values(), *evidence.new.catalog.tables.values()):
            if table.bare_name.lower() in sql.lower():
                names += [column.name for column in table.columns]
    return any(map(names_a_secret, names))


def _move(move: Move, evidence: Evidence) -> Iterator[Finding]:
    old_query, new_query = queries_of(move, evidence)
    hide_values = evidence.hide_values or _reads_a_secret(f"{old_query} {new_query}", evidence)
    session = evidence.new.session

    def wherever_they_are() -> Generator[Row]:
        # An upgrade that refused may have moved some rows, all or none.
        for query in dict.fromkeys([new_query, old_query]):
            try:
                yield from session.stream(query)
            except DatabaseError as error:
                logger.debug("After a refusal, a query of the move %s fails: %s", move.name, error)

    missing, unexpected = Tally(), Tally()
    arrived = session.stream(new_query) if evidence.finished else wherever_they_are()
    with closing(evidence.old.session.stream(old_query)) as left, closing(arrived):
        for side, row in unpaired(cancel(left, arrived)):
            tally = missing if side == "old" else unexpected
            tally.add(str, "" if hide_values else _spell(row))
            if side == "old" and not hide_values:
                missing.mark(row)
    problems, count = [], missing.count
    if missing.count:
        where = f"of {move.source} not in {move.to}" if move.source else "of the old query not in the new one"
        problems.append(f"{rows(missing.count)} {where}{missing}")
    if unexpected.count and evidence.finished and not move.source:  # a table may hold other rows too
        problems.append(f"{rows(unexpected.count)} of the new query not in the old one{unexpected}")
        count += unexpected.count
    if problems:
        message = f"{move.name}: {'. '.join(problems)}"
        yield CODES.finding("move-differs", move.table, message, object=move.name, rows=count, marks=missing.marks)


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

    with RowSpool(checked(), range(width)) as spool:
        for old, new in spool.pairs():
            if old is None or new is None or not all(map(same, old, new)):
                if old is not None:
                    yield "old", old
                if new is not None:
                    yield "new", new


def _assertion(assertion: Assertion, new: Snapshot, hide_values: bool) -> Iterator[Finding]:
    wanted = assertion.rows
    with closing(new.session.stream(assertion.sql)) as stream:
        found = list(islice(stream, len(wanted) + EXAMPLES))
    pairs = zip(wanted, found, strict=False)
    if len(found) != len(wanted) or not all(len(a) == len(b) and all(map(same, a, b)) for a, b in pairs):
        got = "other rows" if hide_values else _list(found)
        message = f"{assertion.name}: expected {_list(wanted)}, got {got}"
        yield CODES.finding("assertion-failed", assertion.table, message, object=assertion.name)


def _spell(row: Row) -> str:
    return f"({', '.join(map(shown, row))})"


def _list(found: list[Row]) -> str:
    listed = "; ".join(map(_spell, found[:EXAMPLES])) or "no rows"
    return f"{listed}; ..." if len(found) > EXAMPLES else listed

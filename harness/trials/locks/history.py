"""The watched statements, in their transactions, as findings and reports speak of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import dataclass

from harness.engines.locking import FEW_ROWS, Lock, LockWatch, Watched, Work
from harness.engines.tap.statements import beginning, shape
from harness.engines.tap.watcher import KEPT_TEXT


@dataclass(frozen=True)
class Event:
    """A statement that ran under a lock on an old table, or did work that grows with one."""

    statement: str  # without its values
    transaction: int
    locks: Mapping[str, Lock]
    taken_by: Mapping[str, str]  # for each lock that keeps someone out, the statement that took it
    taken_now: Set[str]
    work: Mapping[str, Work]
    has_timeout: bool
    without_identity: Set[str]

    @property
    def waiting(self) -> dict[str, Lock]:
        """The tables whose readers or writers wait for its work."""
        if not self.work:
            return {}
        return {table: lock for table, lock in self.locks.items() if lock.blocks and not lock.is_brief}


class _Transaction:
    def __init__(self, number: int, rows: Mapping[str, int]) -> None:
        self._number, self._rows = number, rows
        self._locks: Mapping[str, Lock] = {}
        self._taken_by: dict[str, str] = {}
        self._runs: Counter[str] = Counter()
        self._changed: Counter[tuple[str, str]] = Counter()

    def event(self, watched: Watched, statement: str, locks: Mapping[str, Lock]) -> Event:
        taken_now = set()
        for table, lock in locks.items():
            if lock.blocks > (self._locks[table].blocks if table in self._locks else 0):
                taken_now.add(table)
        self._locks, self._taken_by = locks, self._taken_by | dict.fromkeys(taken_now, statement)
        work = self._loops(watched, statement) | dict(watched.work)
        if set(work.values()) - {"scan"}:  # which is then only a means to the other work
            work = {table: kind for table, kind in work.items() if kind != "scan"}
        return Event(
            statement,
            self._number,
            locks,
            self._taken_by,
            taken_now,
            work,
            watched.has_timeout,
            watched.without_identity,
        )

    def _loops(self, watched: Watched, statement: str) -> dict[str, Work]:
        """A statement that is repeated until it has changed every row is a backfill, however little each run does."""
        self._runs[statement] += 1
        self._changed.update({(statement, table): count for table, count in watched.rows_changed.items()})
        loops: dict[str, Work] = {}
        for table in watched.locks:
            rows = self._rows.get(table, 0)
            if self._runs[statement] > 1 and self._changed[statement, table] >= rows > FEW_ROWS:
                loops[table] = "backfill"
        return loops


def history_of(watch: LockWatch, dialect: str, is_ledger: Callable[[str], bool]) -> list[Event]:
    """Only upgraders wait for a ledger, so its locks are left out."""
    transactions: dict[Hashable, _Transaction] = defaultdict(lambda: _Transaction(len(transactions) + 1, watch.rows))
    ledgers = set(filter(is_ledger, {table for watched in watch.statements for table in watched.locks}))
    history = []
    for watched in watch.statements:
        transaction = transactions[watched.transaction]
        locks = {table: lock for table, lock in watched.locks.items() if table not in ledgers}
        if locks or watched.work:
            statement = shape(beginning(watched.text)[:KEPT_TEXT], dialect) or "(not known)"
            history.append(transaction.event(watched, statement, locks))
    return history

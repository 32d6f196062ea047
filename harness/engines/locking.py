"""What watching locks asks of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum
from typing import ClassVar, Literal

from harness.engines.database import Database
from harness.engines.tap.observer import Observer

Work = Literal["rewrite", "index-build", "backfill", "scan"]


FEW_ROWS = 2  # to change no more than these is no sign of a loop over a table, even if it has no others


class Blocks(IntEnum):
    NOBODY = 0
    WRITERS = 1
    READERS_AND_WRITERS = 2

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Lock:
    mode: str  # in the engine's words
    blocks: Blocks
    is_brief: bool = False  # it is let go while the work is done


@dataclass(frozen=True)
class Watched:
    """One statement. Tables go by the names that they have in the old store."""

    text: str
    transaction: Hashable  # the same for statements whose locks add up
    locks: Mapping[str, Lock] = field(default_factory=dict)  # the strongest on each old table, earlier ones included
    work: Mapping[str, Work] = field(default_factory=dict)  # only what grows with an old table
    has_timeout: bool = True  # on its wait for a lock
    rows_changed: Mapping[str, int] = field(default_factory=dict)
    without_identity: Set[str] = frozenset()  # the tables that had a replica identity, and now have none


class LockWatch(Observer):
    """Collects what one run of the subject locks."""

    follows_commits = True

    def __init__(self, rows: Mapping[str, int]) -> None:
        self.rows = rows  # in this store, of each old table that may be large in a user's
        self.statements: list[Watched] = []
        self.unseen: list[tuple[str, str]] = []  # a statement, or nothing for all, and why it could not be watched


class Locking(ABC):
    online_ways: ClassVar[Mapping[Work, str]] = {}  # none where every write stops all other writers
    way_to_time_out: ClassVar[str] = ""

    @abstractmethod
    def watch(self, database: Database, rows: Mapping[str, int]) -> AbstractContextManager[LockWatch]:
        """`database` is a clone of the old store that serves nothing else."""

    def can_stop_halfway(self, statement: str) -> bool:
        """Whether it commits a part of its work before it ends."""
        return False

    def stopping_halfway(self, database: Database) -> AbstractContextManager[None]:
        """Meanwhile, such a statement fails after its first commit."""
        return nullcontext()

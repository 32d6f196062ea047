"""What trying a statement on a clone asks of an engine."""

from __future__ import annotations

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from harness.engines.session import DatabaseError, Row, Session

if TYPE_CHECKING:
    from harness.engines.settings import Settings
    from harness.schema import Catalog, Column, Index, Table

logger = logging.getLogger(__name__)

SECONDS = 2  # for one statement
SAMPLE = 5  # rows to search for
_LONGEST_TEXT = 2000  # characters, in which words to search for are sought
_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,30}(?!\S)")
_QUOTED_VALUE = re.compile(r"""(?<!column )(?<!sequence )(?<!\w)['"].*['"]""", re.S)
_DUPLICATE = re.compile(r"(?<=Duplicate entry )'.*'(?= for key)", re.S)
_SCRATCH_DATABASE = re.compile(r"`?harness_[0-9a-f]{12}_[0-9a-f]{8}`?\.")


class Reason(Enum):
    CONSTRAINT = auto()
    GUARD = auto()  # a RAISE, a SIGNAL, a policy or a missing right
    INCONCLUSIVE = auto()  # it ran out of time, or needs what only the application's connection has
    OVERFLOW = auto()  # a number or an id is too large
    VALUE = auto()  # other values might have worked
    BROKEN = auto()  # no values would have


@dataclass(frozen=True)
class Failure:
    reason: Reason
    message: str
    names: tuple[str, ...] = ()  # of what is missing, or of the routines that were running
    table: str | None = None  # whose constraint refused, if the engine says
    null_column: str | None = None  # the NOT NULL column that refused
    check: str | None = None  # the name of the check that refused, or else its text
    missing_function: str | None = None  # on an engine where applications bring their own
    in_trigger: bool | None = None  # None where the engine does not say

    @property
    def shown(self) -> str:
        """Nothing says which column a value in an error came from, so none is shown."""
        message = _SCRATCH_DATABASE.sub("", self.message)
        if self.reason in (Reason.BROKEN, Reason.CONSTRAINT):
            return _DUPLICATE.sub("?", message)
        return _QUOTED_VALUE.sub("?", message)


@dataclass(frozen=True)
class IndexSearch:
    """It gives a row if the index holds what it should."""

    table: str
    index: str
    statement: str
    shown: str  # the statement, without a row's values
    is_certain: bool = True  # False if finding nothing is a fault only where the old store finds something
    is_integrity_check: bool = False  # it gives no row, and fails if the index is wrong


@dataclass(frozen=True)
class HeldType:
    """What a prepared SELECT holds on to."""

    identity: tuple[int, ...]
    shown: str = field(compare=False)


class Prober(ABC):
    no_values = "DEFAULT VALUES"
    begin, undo = "BEGIN", "ROLLBACK"

    @abstractmethod
    def prepare(self, session: Session, settings: Settings, original: str) -> None:
        """Give the session time limits, and what an application would have on `original`, of which this is a clone."""

    @abstractmethod
    def prepare_to_commit(self, session: Session, settings: Settings, original: str) -> None:
        """The same, for `run` alone: each statement commits, under the foreign keys that an application would have."""

    @abstractmethod
    def explain(self, error: DatabaseError) -> Failure: ...

    @abstractmethod
    def first_row(self, table: Table) -> str:
        """What ends an UPDATE or a DELETE of one row, in a table that has no key."""

    @abstractmethod
    def searches(self, session: Session, catalog: Catalog, table: Table) -> Iterator[IndexSearch]:
        """Of the table's full-text indexes, for rows that it holds."""

    def readable(self, session: Session, column: Column) -> str:
        """What to select for a value whose literal the column takes back."""
        return session.quote(column.name)

    def target(self, table: Table) -> str:
        """What an INSERT calls the table."""
        return table.source

    def upsert(self, session: Session, unique: Index, column: str | None) -> str:
        """What ends an INSERT that sets `column` in the row that it meets under this unique."""
        clause = f"ON CONFLICT ({session.names(unique.columns or ())})"
        if unique.predicate:
            clause += f" WHERE {unique.predicate.text}"
        if column is None:
            return f"{clause} DO NOTHING"
        return f"{clause} DO UPDATE SET {session.quote(column)} = excluded.{session.quote(column)}"

    def held_types(self, session: Session, source: str) -> dict[str, HeldType]:
        """By column of a table or view. None where a prepared statement follows a change of type by itself."""
        return {}

    def takes_values(self, column: Column) -> bool:
        return column.generated is None

    def takes_writes(self, table: Table) -> bool:
        """False for a table that only its module or its triggers know how to write."""
        return True

    def reads_session_state(self, text: str) -> bool:
        """Whether this SQL reads a setting or a variable that an application sets on its connection."""
        return False

    def reaches_outside(self, text: str, catalog: Catalog) -> bool:
        """Whether this SQL may connect to another server, which no probe is to do."""
        return False

    def view_as_table(self, session: Session, name: str, source: str) -> Table | None:
        """For writing through its triggers, where a view can have any."""
        return None

    def triggers_that_stop_a_clone(self, catalog: Catalog) -> dict[str, str]:
        """Each one's name, with what is wrong with it."""
        return {}

    def repeated_id(
        self, session: Session, catalog: Catalog, table: Table, column: Column, triggers: str
    ) -> str | None:
        """An id that the default or the insert `triggers` are going to compute, though a row has it."""
        return None

    @contextmanager
    def opened(self, session: Session, catalog: Catalog, table: Table) -> Iterator[None]:
        """Within it, foreign keys neither refuse nor cascade, so a write costs the same in a table of any size."""
        yield

    def run(self, session: Session, statement: str) -> list[Row]:
        """Within the time limit."""
        return session.rows(statement)

    def attempt(self, session: Session, statement: str, after: Sequence[str] = ()) -> list[Row] | Failure:
        """All is rolled back. It is inconclusive if one of the statements that are to come first fails."""
        session.execute(self.begin)
        try:
            try:
                for earlier in after:
                    self.run(session, earlier)
            except DatabaseError as error:
                return Failure(Reason.INCONCLUSIVE, str(error))
            try:
                return self.run(session, statement)
            except DatabaseError as error:
                return self.explain(error)
        finally:
            self._roll_back(session)

    def read(self, session: Session, query: str) -> list[Row]:
        """No rows if it fails."""
        found = self.attempt(session, query)
        return [] if isinstance(found, Failure) else found

    def _roll_back(self, session: Session) -> None:
        try:
            session.execute(self.undo)
        except DatabaseError as error:  # SQLite's RAISE(ROLLBACK) has done it already
            logger.debug("Cannot roll a probe back: %s", error)


def words_in(values: Sequence[object]) -> list[str]:
    """A few from each text, which any tokenizer would keep whole."""
    words = []
    for value in values:
        if isinstance(value, str):
            words += _WORD.findall(value[:_LONGEST_TEXT])[:3]
    return words

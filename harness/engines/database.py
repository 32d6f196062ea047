"""A database that can be connected to."""

from typing import Self

from harness.engines.address import Address
from harness.engines.driver import DatabaseError, EngineType
from harness.engines.session import Session


class Database(Address[EngineType]):
    @classmethod
    def of(cls, session: Session[EngineType]) -> Self:
        return cls(session.engine, session.database.address)

    def connect(self, *, read_only: bool = False) -> Session[EngineType]:
        try:
            with self.engine.translating_errors():
                session = Session(self, self.engine.open(self, read_only))
        except DatabaseError as error:
            failure = DatabaseError(f"Cannot connect to {self.label}: {error}")
            failure.code = error.code
            raise failure from None
        try:
            for statement in self.engine.session_settings(read_only):
                session.execute(statement)
        except BaseException:
            session.close()
            raise
        return session

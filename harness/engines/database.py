"""The address of a database."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.engines.session import DatabaseError, Session

if TYPE_CHECKING:
    from sqlalchemy import URL

    from harness.engines.base import Engine


@dataclass(frozen=True, repr=False)
class Database:
    engine_name: str
    address: URL | str  # a file's is its path, for SQLAlchemy takes longer to import than a small cell to run

    def __repr__(self) -> str:
        return self.label

    @property
    def engine(self) -> Engine:
        from harness.engines import get_engine

        return get_engine(self.engine_name)

    @property
    def url(self) -> URL:
        from sqlalchemy import URL

        return URL.create(self.engine.driver, database=self.address) if isinstance(self.address, str) else self.address

    @property
    def name(self) -> str:
        """The database's name on its server, or its file."""
        return self.address if isinstance(self.address, str) else self.address.database or ""

    @property
    def label(self) -> str:
        """Where it is, with no credentials."""
        url = self.url
        return str(url.create(self.engine.schemes[0], host=url.host, port=url.port, database=url.database))

    @property
    def is_scratch(self) -> bool:
        """Whether the harness created it."""
        return self.engine.is_scratch(self)

    def named(self, name: str) -> Database:
        return replace(self, address=name if isinstance(self.address, str) else self.address.set(database=name))

    def placeholders(self) -> dict[str, str]:
        unused = dict.fromkeys(("path", "host", "port", "user", "password"), "")
        return unused | {"database": self.name, "engine": self.engine_name} | self.engine.placeholders(self)

    def connect(self, *, read_only: bool = False) -> Session:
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

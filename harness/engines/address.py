"""Where a database is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, Self
from urllib.parse import quote, urlencode

from harness.engines.driver import EngineType

if TYPE_CHECKING:
    from sqlalchemy import URL


@dataclass(frozen=True, repr=False)
class Address(Generic[EngineType]):
    engine: EngineType
    address: URL | str  # a file's is its path, for SQLAlchemy takes longer to import than a small cell to run

    def __repr__(self) -> str:
        return self.label

    @property
    def engine_name(self) -> str:
        return self.engine.name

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

    def placeholders(self) -> dict[str, str]:
        unused = dict.fromkeys(("path", "host", "port", "user", "password"), "")
        values = unused | {"database": self.name, "engine": self.engine_name} | self.engine.placeholders(self)
        return {"jdbc": self._jdbc(values)} | values

    def _jdbc(self, parts: dict[str, str]) -> str:
        """JDBC's drivers take the login from the query, and not from before the host."""
        scheme = self.engine.schemes[0]
        if isinstance(self.address, str):
            return f"jdbc:{scheme}:{self.address}"
        host = f"[{parts['host']}]" if ":" in parts["host"] else parts["host"]
        query = {"user": parts["user"], "password": parts["password"], **self.address.query}
        return f"jdbc:{scheme}://{host}:{parts['port']}/{quote(self.name)}?{urlencode(query, True, quote_via=quote)}"

    def named(self, name: str) -> Self:
        return replace(self, address=name if isinstance(self.address, str) else self.address.set(database=name))

"""The ceremony's own SQL, where it differs between engines."""

from harness.engines import Engine
from harness.ownership.dialects.base import Dialect
from harness.ownership.dialects.mysql import Mysql
from harness.ownership.dialects.postgres import Postgres
from harness.ownership.dialects.sqlite import RemoteLibsql, Sqlite

__all__ = ["Dialect", "dialect_of"]


def dialect_of(engine: Engine) -> Dialect:
    dialects: dict[str, type[Dialect]] = {"sqlite": Sqlite, "postgres": Postgres, "mysql": Mysql}
    return (dialects[engine.dialect] if engine.has_sessions else RemoteLibsql)(engine)

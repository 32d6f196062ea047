"""The ceremony's own SQL, where it differs between engines."""

from harness.engines import Engine
from harness.ownership.dialects.base import Dialect
from harness.ownership.dialects.mysql import MysqlDialect
from harness.ownership.dialects.postgres import PostgresDialect
from harness.ownership.dialects.sqlite import RemoteLibsqlDialect, SqliteDialect

__all__ = ["Dialect", "dialect_of"]


def dialect_of(engine: Engine) -> Dialect:
    dialects: dict[str, type[Dialect]] = {"sqlite": SqliteDialect, "postgres": PostgresDialect, "mysql": MysqlDialect}
    if not engine.has_sessions:
        return RemoteLibsqlDialect(engine)
    return dialects[engine.dialect](engine)

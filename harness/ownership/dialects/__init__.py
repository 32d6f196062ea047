"""The ceremony's own SQL, where it differs between engines."""

from harness.engines import Engine, InputError
from harness.ownership.dialects.base import Dialect
from harness.ownership.dialects.mysql import MysqlDialect
from harness.ownership.dialects.postgres import PostgresDialect
from harness.ownership.dialects.sqlite import RemoteLibsqlDialect, SqliteDialect

__all__ = ["Dialect", "dialect_of"]

_BY_FAMILY: dict[str, type[Dialect]] = {
    "sqlite": SqliteDialect,
    "postgres": PostgresDialect,
    "mysql": MysqlDialect,
    "libsql-remote": RemoteLibsqlDialect,
}


def dialect_of(engine: Engine) -> Dialect:
    if engine.ddl_family not in _BY_FAMILY:
        raise InputError(f"The ownership commands do not run on {engine.name}. Use sqlite, postgres, mysql or libsql.")
    return _BY_FAMILY[engine.ddl_family](engine)

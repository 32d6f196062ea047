"""Everything that differs between database engines, behind one interface."""

from functools import cache
from importlib import import_module

from harness.engines.base import Engine
from harness.engines.database import Database
from harness.engines.session import ConstraintError, DatabaseError, Session
from harness.errors import HarnessError, InputError, unknown

__all__ = [
    "DEFAULT_ENGINES",
    "ENGINES",
    "ConstraintError",
    "Database",
    "DatabaseError",
    "Engine",
    "HarnessError",
    "InputError",
    "Session",
    "database_at",
    "get_engine",
]

_MODULES = {
    "sqlite": "sqlite",
    "postgres": "postgres",
    "mysql": "mysql",
    "libsql": "libsql",
    "libsql-remote": "libsql.remote",
}

ENGINES = tuple(_MODULES)
DEFAULT_ENGINES = ENGINES[:3]  # one for each kind of dump


@cache
def get_engine(label: str) -> Engine:
    """A label is a name, or a name and a server's version: postgres@16."""
    name, at, version = label.partition("@")
    if name not in ENGINES:
        raise unknown("engine", name, ENGINES)
    engine: Engine = import_module(f"harness.engines.{_MODULES[name]}").ENGINE
    if at and not (engine.server_spec and engine.server_spec.takes_version(version)):
        raise InputError(f"{label!r} names no server version. Write postgres@16, mysql@8.0 or libsql-remote@v0.24.32.")
    return engine


def database_at(address: str) -> Database:
    """The database at a URL, whichever driver the URL names."""
    files = {"file://": "sqlite", "file:": "sqlite", "sqlite:///": "sqlite", "sqlite+libsql:///": "libsql"}
    for prefix, name in files.items():
        if address.startswith(prefix):  # the rest is a path as it stands, whatever signs it has
            return Database(name, address.removeprefix(prefix))
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        # The address stays out of the message: it may hold a password.
        raise InputError(
            "That is not a database URL. Write sqlite:///PATH, postgresql://USER:PASSWORD@HOST:PORT/NAME "
            "or mysql://USER:PASSWORD@HOST:PORT/NAME, with signs in the password percent-encoded."
        ) from None
    engines = {scheme: get_engine(name) for name in reversed(ENGINES) for scheme in get_engine(name).schemes}
    if url.get_backend_name() not in engines:
        raise unknown("URL scheme", url.get_backend_name(), sorted(engines))
    engine = engines[url.get_backend_name()]
    if engine.server_spec is None:
        return Database(engine.name, url.database or "")
    return Database(engine.name, url.set(drivername=engine.driver or url.drivername))

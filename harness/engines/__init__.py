"""Everything that differs between database engines, behind one interface."""

from importlib import import_module

from harness.engines.base import Database, Engine, Session
from harness.engines.driver import ConstraintError, DatabaseError
from harness.engines.registry import database_at, default_engines, dump_kinds, engine_names, get_engine
from harness.errors import HarnessError, InputError

__all__ = [
    "DEFAULT_ENGINES",
    "DUMP_KINDS",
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

# Each registers its engine, and none imports its driver until it connects. Users see engines in this order.
for _module in ("sqlite", "postgres", "mysql", "mariadb", "libsql", "libsql.remote"):
    import_module(f"{__name__}.{_module}")

ENGINES = engine_names()
DEFAULT_ENGINES = default_engines()
DUMP_KINDS = dump_kinds()

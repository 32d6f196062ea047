"""Imported once by the launcher, so that each forked step finds its modules and data ready."""

from contextlib import suppress
from importlib import import_module

from harness.engines import ENGINES, HarnessError, get_engine
from harness.ownership.inventory import load_inventory
from harness.ownership.registry import load_registry
from harness.schema import Expression

for module in ("harness.ownership.cli", "harness.ownership.commands"):
    import_module(module)
load_registry(None)
_ = load_inventory(None).digest
for engine in map(get_engine, ENGINES):
    _ = Expression("COALESCE(a, '')", engine.dialect).coalesced
    with suppress(HarnessError):  # its driver is not installed
        _ = engine.dbapi
        import_module(f"sqlalchemy.dialects.{engine.schemes[0]}")

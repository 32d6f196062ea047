"""Imported once by the launcher, so that each forked step finds its modules and data ready."""

import logging
from importlib import import_module

from harness.engines import DEFAULT_ENGINES, get_engine
from harness.ownership.inventory import load_inventory
from harness.ownership.registry import load_registry
from harness.schema import Expression
from harness.schema.meaning import parse

logger = logging.getLogger(__name__)

for module in ("harness.ownership.cli", "harness.ownership.commands"):
    import_module(module)
load_registry(None)
load_inventory(None)
for engine in map(get_engine, (*DEFAULT_ENGINES, "libsql")):
    parse(Expression("COALESCE(a, '')", engine.dialect))
    try:
        import_module(engine.module)
        import_module(f"sqlalchemy.dialects.{engine.schemes[0]}")
    except ImportError as error:
        logger.debug("The driver of %s is not preloaded: %s", engine.name, error)

"""Work out which server a cell needs."""

from collections.abc import Iterable

from harness.engines import get_engine
from harness.results import Cell
from harness.servers.needs import USUAL, Needs
from harness.stores.extensions import extensions_of
from harness.stores.store import Store
from harness.suite.model import Suite


def needs_of(suite: Suite, stores: Iterable[Store], cell: Cell) -> Needs:
    """`stores` are all those of the run, which share their servers and fresh installs."""
    spec = get_engine(cell.engine).server_spec
    if spec is None:
        return USUAL
    return Needs(
        settings=suite.settings(cell.posture, cell.engine).others,
        extensions=spec.extensions_called(suite.extensions),
        likely_extensions=extensions_of(stores, cell.engine),
        image=suite.images.get(cell.engine) or suite.images.get(cell.engine_name),
    )

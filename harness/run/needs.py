"""Work out which server a cell needs."""

from collections.abc import Iterable

from harness.results import Cell
from harness.servers.needs import USUAL, Needs
from harness.stores.store import Store
from harness.suite.model import Suite


def needs_of(suite: Suite, stores: Iterable[Store], cell: Cell) -> Needs:
    """`stores` are all those of the run, which share their servers and fresh installs."""
    return USUAL

"""What generating rows asks of an engine."""

from harness.engines.filling import Filling


class SqliteFilling(Filling):
    pass

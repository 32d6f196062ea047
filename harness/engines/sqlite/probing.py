"""What trying a statement on a clone asks of an engine."""

from harness.engines.probing import Prober


class SqliteProber(Prober):
    pass

"""What watching locks asks of an engine."""

from harness.engines.locking import Locking


class PostgresLocking(Locking):
    pass

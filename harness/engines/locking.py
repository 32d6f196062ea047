"""What watching locks asks of an engine."""


class Locking:
    pass

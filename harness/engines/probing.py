"""What trying a statement on a clone asks of an engine."""


class Prober:
    pass

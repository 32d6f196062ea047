"""What generating rows asks of an engine."""


class Filling:
    pass

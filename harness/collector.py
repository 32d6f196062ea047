"""Keep Python's garbage collector from slowing our short processes."""

import atexit
import gc


def collect_rarely() -> None:
    """Only for a process of our own, and never for a caller of the library."""
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # or the last collection would go through them all

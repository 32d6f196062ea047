"""Show the log on stderr. The library itself adds no handler that prints."""

import logging
import sys
from typing import TextIO

from harness.report.text import printable, without_passwords


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = printable(without_passwords(record.getMessage()))
        if record.levelno >= logging.WARNING:
            return f"Warning: {message}"
        return f"{self.formatTime(record, '%H:%M:%S')} [{record.process}] {message}"


def show(*, verbose: bool, stream: TextIO | None = None) -> logging.Handler:
    """Warnings, and if `verbose` all that the harness does."""
    handler, logger = logging.StreamHandler(stream or sys.stderr), logging.getLogger("harness")
    handler.setFormatter(_Formatter())
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG if verbose else logging.WARNING)
    return handler

"""What a suite asks of its servers."""

from harness.validation import Model


class ServerKeys(Model):
    """Top-level keys of the suite file."""

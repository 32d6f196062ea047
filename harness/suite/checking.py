"""The `[check]` table of a suite file."""

from harness.validation import Model


class CheckKeys(Model):
    """How `upgrade-harness check` builds the base's store."""

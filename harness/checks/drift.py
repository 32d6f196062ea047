"""The upgraded schema against a fresh install's, in both directions."""

from collections.abc import Iterator

from harness.checks.codes import finding
from harness.checks.intent import Intent
from harness.results import Finding
from harness.schema import Catalog
from harness.schema.diff import diff


def check(
    upgraded: Catalog,
    fresh: Catalog,
    intent: Intent,
    sides: tuple[str, str] = ("the upgraded store", "a fresh install"),
) -> Iterator[Finding]:
    for difference in diff(upgraded, fresh):
        # An install made straight from the models has no ledger, and the application does not read one.
        is_ledger = difference.what in ("table-extra", "table-missing") and intent.is_ledger(difference.table or "")
        message = difference.describe(*sides)
        yield finding(f"drift.{difference.what}", difference.table, message, "warning" if is_ledger else None)

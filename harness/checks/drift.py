"""The upgraded schema against a fresh install's, in both directions."""

from collections.abc import Iterator

from harness.checks.codes import finding
from harness.results import Finding
from harness.schema import Catalog
from harness.schema.diff import diff


def check(
    upgraded: Catalog, fresh: Catalog, sides: tuple[str, str] = ("the upgraded store", "a fresh install")
) -> Iterator[Finding]:
    for difference in diff(upgraded, fresh):
        yield finding(f"drift.{difference.what}", difference.table, difference.describe(*sides))

"""What became of the rights that roles had."""

from collections.abc import Iterator

from harness.checks.schema.upgrade import Harm, SchemaUpgrade
from harness.schema.grants import grant_differences


def harms(upgrade: SchemaUpgrade) -> Iterator[Harm]:
    for difference in grant_differences(upgrade.new, upgrade.old):
        gained, lost = difference.things
        if lost:
            yield Harm("grant-lost", difference)
        elif gained.by_default:  # the old store had revoked it, and making the object anew has brought it back
            yield Harm("revoke-lost", difference)

"""Step 8: an edited sharing rule gives up the declared name that it has."""

from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT

TABLE = "sys_sharing_rule"


def rename_copies(work: Work) -> None:
    deployment = work.deployment
    if not deployment.has(TABLE, TENANT):
        return
    declared = work.session.among(deployment.registry.declared("sharing_rules"))
    edited = f"name IN {declared} AND NOT {deployment.inventory.fates[TABLE].leaves}"
    for row in work.session.records(f"SELECT * FROM {TABLE} WHERE {edited} ORDER BY id"):
        if deployment.walled:
            work.block(
                TABLE,
                [row["id"]],
                "behind a wall, one organization's edit cannot switch off everyone's rule: rename it",
            )
        else:
            work.keep_as_custom(TABLE, "sharing_rule", row)

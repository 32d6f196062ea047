"""Step 1: the anchors first, then under `single` the Default Organization for what is left."""

from harness.ownership.attribution import default_organization, follow_anchors, unowned_rows
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT


def attribute(work: Work) -> None:
    deployment = work.deployment
    unowned = unowned_rows(deployment)
    work.attributed += follow_anchors(work.session, unowned)
    work.summary["anchored"] = work.attributed.total()
    left = [each for each in unowned if each.rows > work.attributed[each.table]]
    if left and (default := default_organization(deployment)):
        owner = default.id or deployment.create("sys_organization", name="Default Organization", slug="default")
        for each in left:
            count = work.session.update(each.table, {TENANT: owner}, each.where)
            work.attributed[each.table] += count
            work.summary["defaulted"] += count

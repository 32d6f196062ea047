"""Step 10: delete the rows that only copy the code."""

from harness.ownership.steps import permissions, rules, templates
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT

SHARES = "sys_record_share"


def delete_mirrors(work: Work) -> None:
    permissions.require_resolution(work)
    promoted = templates.promoted(work)
    if not work.blockers:
        delete_departures(work)
    if work.blockers:
        return
    if promoted:
        work.remove(templates.TABLE, f"id IN {work.session.among(promoted)}", "promoted")
    for table, fate in work.deployment.fates("mirror-deletion"):
        work.remove(table.name, fate.leaves, "mirrors")


def delete_departures(work: Work) -> None:
    deployment = work.deployment
    if deployment.has(rules.TABLE, TENANT) and deployment.has(SHARES):
        _share_by_name(work)
    if work.blockers:
        return
    for table, fate in deployment.fates("attribution"):
        departure = fate.departure
        if departure and not departure.move_to and (deployment.walled or not departure.unanchored):
            work.remove(table.name, f"{TENANT} IS NULL" if departure.unanchored else fate.leaves, departure.id)


def _share_by_name(work: Work) -> None:
    session, deployment = work.session, work.deployment
    mirrors = f"FROM {rules.TABLE} WHERE {deployment.inventory.fates[rules.TABLE].leaves}"
    declared = f"(name IN {session.among(deployment.registry.declared('sharing_rules'))}) IS TRUE"
    orphaned = f"source = 'rule' AND source_id IN (SELECT id {mirrors} AND NOT ({declared}))"
    work.block(
        SHARES,
        deployment.ids(deployment.catalog.tables[SHARES], orphaned),
        "its rule is no longer declared: name it in a registry, or delete the share",
    )
    if work.blockers:
        return
    for rule, name in session.rows(f"SELECT id, name {mirrors} AND {declared}"):
        of_rule = session.matching({"source": "rule", "source_id": rule})
        work.summary["repointed"] += session.update(SHARES, {"source_id": name}, of_rule)

"""The plan: what the ceremony would do to each table. Making one only reads."""

from typing import Any

from harness.ownership import marker
from harness.ownership.deployment import Deployment
from harness.ownership.forecast import Forecast
from harness.ownership.inventory import Fate
from harness.ownership.naming import object_of
from harness.ownership.steps import metadata, moves, not_null, templates, webhooks
from harness.ownership.terms import CEREMONY, TENANT, RefusalError, now
from harness.schema import Expression, Table

KIND = "organization-ownership-plan"


def make_plan(deployment: Deployment) -> dict[str, Any]:
    require_platform(deployment)
    with_fates = list(deployment.fates())
    counts = deployment.session.counts([table for table, _ in with_fates], TENANT)
    with Forecast(deployment) as forecast:
        tables = [_table(deployment, forecast, table, fate, *counts[table.name]) for table, fate in with_fates]
        default = forecast.default
        is_needed = False
        if default and not default.id:
            is_needed = any(forecast.unanchored(table) for table, _ in with_fates)
        return {
            "kind": KIND,
            "format": 1,
            "ceremony": CEREMONY,
            "generatedAt": now(),
            "database": deployment.session.database.label,
            "posture": deployment.posture,
            "inventoryDigest": deployment.inventory.digest,
            "defaultOrganization": default and {"id": default.id, "willCreate": is_needed},
            "tables": tables,
            "collisions": forecast.collisions(),
            "conflicts": conflicts(deployment),
        }


def conflicts(deployment: Deployment) -> dict[str, list[list[str]]]:
    """Groups of rows of which a flag must choose one."""
    return {"metadata": metadata.conflicts(deployment), "template": templates.conflicts(deployment)}


def require_platform(deployment: Deployment) -> None:
    if not deployment.has("sys_organization", "id", "slug"):
        label = deployment.session.database.label
        raise RefusalError("not-an-objectstack-database", f"{label} has no sys_organization. Check the URL.")
    if not deployment.has(marker.TABLE):
        raise RefusalError("ledger-absent", f"There is no {marker.TABLE}. Boot the new release once; it will refuse.")
    for table, fate in deployment.fates():
        needed: set[str] = set()
        for anchor in fate.anchors:
            needed.update(["id", *anchor.own_columns])
        if fate.mirror or fate.departure:
            needed |= Expression(fate.leaves, "sqlite").columns
        if absent := sorted(name for name in needed if not table.column(name)):
            detail = f"{table.name} lacks {', '.join(absent)}, which its fate reads. Boot once to add it."
            raise RefusalError("missing-column", detail)


def _table(
    deployment: Deployment, forecast: Forecast, table: Table, fate: Fate, total: int, null: int
) -> dict[str, Any]:
    has_tenant = table.column(TENANT) is not None
    unowned = forecast.unowned[table.name].rows if table.name in forecast.unowned else 0
    unanchored = forecast.unanchored(table)
    leaves = f"{fate.leaves} AND {TENANT} IS NULL" if table.name == moves.SETTINGS else fate.leaves
    leaving = deployment.count(table.name, leaves) if total and (fate.mirror or fate.departure) else 0
    left, ids, reason = 0, [], "no anchor leads to an owner, and there is no Default Organization"
    if fate.fate == "report" and null:
        left, ids, reason = (null, deployment.ids(table, f"{TENANT} IS NULL"), "reported: its owner is not guessed")
    elif unanchored and not forecast.default:
        if deployment.walled and fate.departure and fate.departure.unanchored:
            leaving += unanchored
        else:
            copies = webhooks.ownerless_copies(deployment) if table.name == webhooks.TABLE else set()
            ids = [row_id for row_id in forecast.unanchored_ids(table) if row_id not in copies]
            left, leaving = unanchored - len(copies), leaving + len(copies)
    why_not = not_null.reason_to_stay_nullable(deployment, table, fate, left)
    return {
        "object": object_of(table.name),
        "fate": fate.fate,
        "physical": table.name,
        "rows": {"total": total, "organizationNull": null, "stamped": total - null if has_tenant else 0},
        "attributable": unowned if forecast.default else unowned - unanchored,
        "leaving": leaving,
        "dropsColumn": has_tenant and fate.fate == "column-drop",
        "exempt": fate.exempt,
        "unattributableCount": left,
        "unattributable": [{"id": row_id, "reason": reason} for row_id in ids],
        "notNull": {"willReceive": why_not is None, "reason": why_not or "every row has an owner, or will"},
    }

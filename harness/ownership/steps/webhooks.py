"""Step 7: the database stops holding copies of the webhooks that the code declares."""

import json
import logging
from typing import Any

from harness.ownership.deployment import Deployment
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT

TABLE = "sys_webhook"

_SECRET_COLUMNS = ("headers_secret", "signing_secret")

Record = dict[str, Any]

logger = logging.getLogger(__name__)


def ownerless_copies(deployment: Deployment) -> set[str]:
    """The ownerless copies that this step deletes, which therefore need no owner."""
    return {row["id"] for row in _copies(deployment) if row[TENANT] is None and not row["customized"]}


def retire_copies(work: Work) -> None:
    for row in _copies(work.deployment):
        if not row["customized"]:
            _retire(work, row)
        elif work.deployment.walled:
            work.block(TABLE, [row["id"]], "behind a wall, one organization's edit cannot become everyone's: rename it")
        elif _is_as_declared(row):
            work.switch("webhook", row["name"], active=bool(row["active"]))
            _retire(work, row)
        else:
            work.keep_as_custom(TABLE, "webhook", row)


def _copies(deployment: Deployment) -> list[Record]:
    if not deployment.has(TABLE, TENANT):
        return []
    declared = deployment.session.among(deployment.registry.declared("webhooks"))
    return deployment.session.records(
        f"SELECT * FROM {TABLE} WHERE managed_by IN ('package', 'platform') AND name IN {declared} ORDER BY id"
    )


def _is_as_declared(row: Record) -> bool:
    """But for `active`. The row keeps the declaration that it was made from, in `definition_json`."""
    try:
        declared = json.loads(row["definition_json"])
        triggers = json.loads(row["triggers"] or "[]")
        return (row["label"], row["object_name"], triggers, row["url"], row["method"], row["description"]) == (
            declared.get("label", row["name"]),
            declared.get("object"),
            declared.get("triggers", []),
            declared["url"],
            declared.get("method", "post").lower(),
            declared.get("description"),
        )
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        logger.debug(
            "The webhook %s counts as edited, as its declaration is unreadable: %s", row["id"], type(error).__name__
        )
        return False


def _retire(work: Work, row: Record) -> None:
    session, deployment = work.session, work.deployment
    if deployment.has("sys_http_delivery"):
        repointed = {"ref_id": f"declared:{row['name']}"}
        work.summary["repointed"] += session.update(
            "sys_http_delivery", repointed, session.matching({"ref_id": row["id"]})
        )
    others = f"id <> {session.literal(row['id'])}"
    for reference in {row.get(column) for column in _SECRET_COLUMNS} - {None, ""}:
        if not deployment.count(TABLE, f"{others} AND {session.literal(reference)} IN ({', '.join(_SECRET_COLUMNS)})"):
            work.remove("sys_secret", session.matching({"id": str(reference).removeprefix("secret:")}), "secrets")
    work.remove(TABLE, session.matching({"id": row["id"]}), "retired")

"""Step 3: an organization's overlay of a view, dashboard, report, translation or mail template becomes everyone's."""

from collections import defaultdict
from typing import Any

from harness.ownership.deployment import Deployment
from harness.ownership.steps import history
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT

TABLE = "sys_metadata"

_TYPES = ("view", "dashboard", "report", "translation", "email_template")
_KEY = ("type", "name", "package_id", "bundle_member")

Record = dict[str, Any]


def conflicts(deployment: Deployment) -> list[list[str]]:
    """Behind a wall even a lone row waits to be chosen."""
    found = []
    for rows in _groups(deployment):
        if len(rows) > 1 or deployment.walled:
            found.append([row["id"] for row in rows])
    return found


def promote(work: Work) -> None:
    walled = work.deployment.walled
    for rows in _groups(work.deployment):
        winner = next((row for row in rows if row["id"] in work.choices["metadata"]), None)
        if winner is None and len(rows) == 1 and not walled:
            winner = rows[0]
        if winner is None:
            if not walled:
                work.block(TABLE, (row["id"] for row in rows), "rows share its key: pick one with --metadata-choice")
        elif winner[TENANT] is not None and winner["type"] == "view" and '"sharing"' in str(winner["metadata"]):
            work.block(
                TABLE,
                [winner["id"]],
                "only the application can tell whether it withdraws a public form: promote it there, or delete it",
            )
        else:
            if not walled:
                losers = work.session.among(row["id"] for row in rows if row is not winner)
                work.remove(TABLE, f"id IN {losers}", "superseded")
            if winner[TENANT] is not None:
                _clear_owner(work, winner)


def _clear_owner(work: Work, row: Record) -> None:
    session = work.session
    work.summary["promoted"] += session.update(TABLE, {TENANT: None}, session.matching({"id": row["id"]}))
    if work.deployment.has(history.TABLE, TENANT):
        # Once its history has no owner, nothing could tell its numbers from the unowned ones.
        history.renumber(work)
        session.update(
            history.TABLE, {TENANT: None}, session.matching({name: row[name] for name in ("type", "name", TENANT)})
        )


def _groups(deployment: Deployment) -> list[list[Record]]:
    """The rows of each key that has an owned row."""
    if not deployment.has(TABLE, TENANT):
        return []
    session, groups = deployment.session, defaultdict(list)
    for row in session.records(f"SELECT * FROM {TABLE} WHERE type IN {session.among(_TYPES)} ORDER BY id"):
        groups[tuple(row.get(name) or "" for name in _KEY)].append(row)
    return [rows for rows in groups.values() if _any_is_owned(rows)]


def _any_is_owned(rows: list[Record]) -> bool:
    return any(row[TENANT] is not None for row in rows)

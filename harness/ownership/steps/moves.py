"""Steps 5 and 6: rows that belong to no organization move to a table that has no tenant column."""

import json
import logging
from collections import defaultdict
from operator import itemgetter

from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT

SETTINGS = "sys_setting"
MAIL = "sys_email"

_MUST_AGREE = ("value", "value_enc", "encrypted", "locked", "locked_reason")

logger = logging.getLogger(__name__)


def move_settings(work: Work) -> None:
    """One row for each namespace and key: copy it, read it back, and only then delete."""
    session = work.session
    if not (route := _route(work, SETTINGS, f"{TENANT} IS NULL")):
        return
    where, target, columns = route
    groups = defaultdict(list)
    for row in session.records(f"SELECT * FROM {SETTINGS} WHERE {where} ORDER BY id"):
        groups[row["namespace"], row["key"]].append(row)
    for (namespace, key), rows in groups.items():
        ids, same_key = [row["id"] for row in rows], session.matching({"namespace": namespace, "key": key})
        values = set(map(itemgetter(*_MUST_AGREE), rows))
        if len(values) == 1 and not work.deployment.count(target, same_key):
            first = session.matching({"id": ids[0]})
            session.execute(f"INSERT INTO {target} ({columns}) SELECT {columns} FROM {SETTINGS} WHERE {first}")
        arrived = set(session.rows(f"SELECT {session.names(_MUST_AGREE)} FROM {target} WHERE {same_key}"))
        if len(values) == 1 and arrived == values:
            work.remove(SETTINGS, f"id IN {session.among(ids)}", "moved")
        else:
            work.block(SETTINGS, ids, f"{namespace}.{key} has another value here or in {target}: keep one")


def move_siblings(work: Work) -> None:
    """Whatever their owner, and with their ids."""
    session, deployment = work.session, work.deployment
    for table, fate in list(deployment.fates("attribution")):
        if table.name == SETTINGS or not (fate.departure and fate.departure.move_to):
            continue
        if not (route := _route(work, table.name, "1 = 1")):
            continue
        where, target, columns = route
        moving = f"SELECT id FROM {table.source} WHERE {where}"
        if taken := deployment.ids(deployment.catalog.tables[target], f"id IN ({moving})"):
            work.block(table.name, taken, f"{target} already has a row of its id: delete one of the two")
            continue
        session.execute(f"INSERT INTO {target} ({columns}) SELECT {columns} FROM {table.source} WHERE {where}")
        for activity in deployment.physical("sys_activity"):
            about = f"object_name = {session.literal(table.name)} AND record_id IN ({moving})"
            work.summary["repointed"] += session.update(activity.name, {"object_name": target}, about)
        if table.name == MAIL and deployment.has("sys_job_queue"):
            _repoint_jobs(work, where, target)
        work.remove(table.name, where, "moved")


def _route(work: Work, table: str, condition: str) -> tuple[str, str, str] | None:
    """Which rows move, to where, and in which columns; None if none can."""
    deployment, fate = work.deployment, work.deployment.inventory.fates[table]
    assert fate.departure
    where, name = f"{condition} AND {fate.leaves}", fate.departure.move_to or ""
    if not deployment.has(table, TENANT) or not deployment.count(table, where):
        return None
    if (target := deployment.catalog.table(name)) is None:
        work.block(table, [None], f"{name} does not exist: boot the new release once, and it will add it")
        return None
    shared = [c.name for c in deployment.catalog.tables[table].columns if target.column(c.name) and not c.generated]
    return where, name, work.session.names(shared)


def _repoint_jobs(work: Work, moving: str, target: str) -> None:
    session = work.session
    live = "queue = 'email.send.async' AND status IN ('pending', 'running')"
    for job, text in session.rows(f"SELECT id, payload_json FROM sys_job_queue WHERE {live}"):
        try:
            payload = json.loads(text)
            if work.deployment.count(MAIL, f"{session.matching({'id': str(payload['rowId'])})} AND {moving}"):
                repointed = {"payload_json": _naming(target, text, payload)}
                work.summary["repointed"] += session.update("sys_job_queue", repointed, session.matching({"id": job}))
        except (ValueError, TypeError, KeyError) as error:
            logger.debug("The job %s names no mail, and is left as it is: %s", job, type(error).__name__)


def _naming(table: str, text: str, payload: dict[str, object]) -> str:
    """Where the key is new, the rest of the text stays as it is, to the last digit of a number."""
    if "object" in payload:
        return json.dumps({**payload, "object": table})
    return f'{{"object": {json.dumps(table)}, {text.lstrip()[1:]}'

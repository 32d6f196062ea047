"""Step 4: a mail template that is no mere mirror of the code must live on as metadata."""

import json
import logging
from collections import defaultdict
from typing import Any

from harness.ownership.deployment import Deployment
from harness.ownership.steps.step import Work

TABLE = "sys_email_template"

# A row's columns, and their keys in the metadata.
_CONTENT = {"subject": "subject", "body_html": "bodyHtml", "body_text": "bodyText"}

Record = dict[str, Any]

logger = logging.getLogger(__name__)


def conflicts(deployment: Deployment) -> list[list[str]]:
    found = []
    for (name, _), rows in _groups(deployment).items():
        if name and _differ(rows):
            found.append([row["id"] for row in rows])
    return found


def promote(work: Work) -> None:
    work.summary["promoted"] = len(promoted(work))


def promoted(work: Work) -> list[str]:
    """The rows whose content the metadata holds, and those that lost to a choice. Any other row blocks."""
    done = []
    for (name, locale), rows in _groups(work.deployment).items():
        ids = [row["id"] for row in rows]
        chosen = [row for row in rows if row["id"] in work.choices["template"]]
        if not name:
            work.block(TABLE, ids, "it has no name: name it, or delete it")
        elif _differ(rows) and not chosen:
            work.block(TABLE, ids, "rows of its name and locale differ: pick one with --template-choice")
        elif _content((chosen or rows)[0]) in _saved(work, name, locale):
            done += ids
        else:
            work.block(
                TABLE,
                [(chosen or rows)[0]["id"]],
                "only the application can save it as metadata: do so there, or delete it",
            )
    return done


def _groups(deployment: Deployment) -> dict[tuple[str, str], list[Record]]:
    groups = defaultdict(list)
    if deployment.has(TABLE):
        authored = f"NOT {deployment.inventory.fates[TABLE].leaves}"
        for row in deployment.session.records(f"SELECT * FROM {TABLE} WHERE {authored} ORDER BY id"):
            groups[row["name"], row["locale"] or "en-US"].append(row)
    return groups


def _content(row: Record) -> tuple[str, ...]:
    return tuple(row[column] or "" for column in _CONTENT)


def _differ(rows: list[Record]) -> bool:
    return len(set(map(_content, rows))) > 1


def _saved(work: Work, name: str, locale: str) -> list[tuple[str, ...]]:
    found, named = [], work.session.matching({"type": "email_template", "name": name, "state": "active"})
    for text in work.session.values(f"SELECT metadata FROM sys_metadata WHERE {named}"):
        try:
            saved = json.loads(text)
            if saved.get("locale", "en-US") == locale:
                found.append(tuple(saved.get(key) or "" for key in _CONTENT.values()))
        except (ValueError, TypeError, AttributeError) as error:
            logger.debug("A metadata row named %s holds no template: %s", name, type(error).__name__)
    return found

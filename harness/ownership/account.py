"""An apply's report in words: each step, and then what kept the store from being certified, with the way out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from harness.ownership.inventory import Inventory
from harness.ownership.naming import object_of
from harness.ownership.terms import TENANT

NOT_CERTIFIED = "The ceremony did not certify the store."  # a suite's `explains_from` looks for this

_SHOWN_IDS = 20


def account(report: dict[str, Any], inventory: Inventory, posture: str) -> Iterator[str]:
    for step in report["steps"]:
        counts = ", ".join(f"{name} {count}" for name, count in step["summary"].items())
        heading = f"{step['step']}: {step['status']}"
        yield f"{heading} ({counts})" if counts else heading
        yield from (f"  {note}" for note in step["notes"])
    exempt = {name for name, fate in inventory.fates.items() if fate.exempt}
    left = [table for table in report["tables"] if table["remaining"]]
    yield from _rows("These rows need no owner, and have none:", [t for t in left if object_of(t["object"]) in exempt])
    if not report["blocking"]:
        yield "Certified."
        return
    yield NOT_CERTIFIED
    for step in report["steps"]:
        yield from _blockers(step)
    if unowned := [table for table in left if object_of(table["object"]) not in exempt]:
        yield from _rows("These rows have no owner:", unowned)
        yield f"Set the {TENANT} of each to the organization that it belongs to, or delete it."
        if posture != "single":
            yield f"Under {posture}, no Default Organization takes the rows that no anchor reaches."
        elif any(_needs_a_default(table, inventory) for table in unowned):
            yield "Or give one organization the slug 'default', and it takes the rows that no anchor reaches."
    yield f"Blocked by {report['blocking']}. Settle them, then apply again."


def listed(table: str, ids: Sequence[str], count: int) -> str:
    more = f" and {count - _SHOWN_IDS} more" if count > _SHOWN_IDS else ""
    return f"  {table}: {', '.join(ids[:_SHOWN_IDS])}{more}"


def _needs_a_default(table: dict[str, Any], inventory: Inventory) -> bool:
    fate = inventory.fates.get(object_of(table["object"]))
    return fate is None or fate.fate == "attribution"


def _rows(heading: str, tables: Sequence[dict[str, Any]]) -> Iterator[str]:
    if tables:
        yield heading
    for table in tables:
        yield listed(table["object"], [row["id"] for row in table["remaining"]], table["remainingCount"])


def _blockers(step: dict[str, Any]) -> Iterator[str]:
    alike = defaultdict(list)
    for blocker in step["blockers"]:
        alike[blocker["reason"], blocker["table"]].append(blocker["id"] or "the whole table")
    for (reason, table), ids in alike.items():
        yield f"The step {step['step']} is blocked by:"
        yield listed(table, ids, len(ids))
        yield f"    {reason}"

"""Which triggers a write to a table could fire."""

import re

from harness.schema.model import Catalog, Definition
from harness.schema.references import mentions, text_of, with_what_it_uses

OPERATIONS = ("insert", "update", "delete")
_TABLE_FOLLOWS = re.compile(r"\s(ON|TO)\s", re.I)


def triggers_on(catalog: Catalog, table: str) -> list[Definition]:
    """PostgreSQL's rules count as triggers."""
    found = []
    for each in [*catalog.of_kind("trigger"), *catalog.of_kind("rule")]:
        if catalog.fold(each.table or "") == catalog.fold(table):
            found.append(each)
    return found


def fires_on(trigger: Definition, operation: str) -> bool:
    text = str(trigger.attributes.get("fires") or text_of(trigger))
    if trigger.kind == "rule":
        return mentions(text, f"ON {operation} TO")
    return mentions(_TABLE_FOLLOWS.split(text)[0], operation)


def operations_of(catalog: Catalog, table: str) -> list[str]:
    """Those that fire a trigger."""
    triggers = triggers_on(catalog, table)
    return [operation for operation in OPERATIONS if any(fires_on(trigger, operation) for trigger in triggers)]


def reachable_triggers(catalog: Catalog, table: str, operation: str) -> list[tuple[Definition, str]]:
    """The table's own, then those of the tables that they mention. Each comes with its text and its routines'."""
    own = [trigger for trigger in triggers_on(catalog, table) if fires_on(trigger, operation)]
    found = [(trigger, with_what_it_uses(text_of(trigger), catalog)) for trigger in own]
    waiting = [trigger for trigger in catalog.of_kind("trigger") if trigger.table != table]
    for _, text in found:
        reached = [trigger for trigger in waiting if mentions(text, trigger.table or "")]
        waiting = [trigger for trigger in waiting if trigger not in reached]
        found += [(trigger, with_what_it_uses(text_of(trigger), catalog)) for trigger in reached]
    return found


def text_of_triggers(catalog: Catalog, table: str, operation: str) -> str:
    return "\n".join(text for _, text in reachable_triggers(catalog, table, operation))

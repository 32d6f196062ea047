"""Which triggers a write to a table could fire."""

import re

from harness.schema.model import Catalog, Definition
from harness.schema.references import mentions, text_of, with_what_it_uses

OPERATIONS = ("insert", "update", "delete")
_TABLE_FOLLOWS = re.compile(r"\s(ON|TO)\s", re.I)


def triggers_on(catalog: Catalog, table: str) -> list[Definition]:
    """PostgreSQL's rules count as triggers."""
    return catalog.attached_to(table, "trigger", "rule")


def function_of(trigger: Definition) -> str:
    """The name that the catalog has for the routine which a trigger of PostgreSQL calls."""
    call = str(trigger.attributes.get("fires", "")).partition(" EXECUTE FUNCTION ")[2]
    return call.replace('"', "").partition("(")[0] + "()"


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
    own = triggers_on(catalog, table)
    found = [(each, with_what_it_uses(text_of(each), catalog)) for each in own if fires_on(each, operation)]
    if not found:
        return []
    seen = {trigger.likeness for trigger in own}
    waiting = [trigger for trigger in catalog.distinct("trigger") if trigger.likeness not in seen]
    for _, text in found:
        reached = [trigger for trigger in waiting if mentions(text, trigger.table or "")]
        waiting = [trigger for trigger in waiting if trigger not in reached]
        found += [(trigger, with_what_it_uses(text_of(trigger), catalog)) for trigger in reached]
    return found


def text_of_triggers(catalog: Catalog, table: str, operation: str) -> str:
    return "\n".join(text for _, text in reachable_triggers(catalog, table, operation))

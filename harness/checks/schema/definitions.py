"""What became of a view, a trigger, a routine or any other object that is not a table."""

import re
from collections.abc import Iterator

from harness.checks.schema import dependents, sequences, triggers
from harness.checks.schema.upgrade import (
    Harm,
    Rule,
    SchemaUpgrade,
    always,
    if_gained,
    if_lost,
    if_none_is_lost,
    if_none_is_switched_off,
    unexplained,
)
from harness.schema import Definition, Expression
from harness.schema.diff import Difference

KINDS = ("view", "trigger", "routine", "enum", "sequence", "policy", "event")  # those with codes of their own

_LABEL = re.compile(r"'(?:[^']|'')*'")


def _if_labels_keep_their_order(was: str, now: str) -> bool:
    old = _LABEL.findall(was)
    return [label for label in _LABEL.findall(now) if label in old] == old


def _if_switched_on(was: str, now: str) -> bool:
    """D is disabled and A is always. With no value, it is on except in a replica."""
    return now == "A" or (was == "D" and not now)


_HARMLESS: dict[str, dict[str, Rule]] = {
    "view": {
        **dict.fromkeys(("", "as", "query"), always),  # each engine's name for the body
        "with": if_none_is_switched_off,
        "check": lambda was, now: not was or now == "CASCADED",
        "security": lambda was, now: now == "INVOKER",
    },
    "trigger": {"does": always, "enabled": _if_switched_on},
    "rule": {"enabled": _if_switched_on},
    "routine": {**dict.fromkeys(("does", "source", "language"), always), "set": if_none_is_lost(", ")},
    "event": {"does": always, "disabled": if_lost, "ends": if_lost, "preserved": if_gained},
    "enum": {"labels": _if_labels_keep_their_order},
    "sequence": sequences.HARMLESS,
    "domain": {"not null": if_gained, "not valid": if_lost, "default": lambda was, now: bool(now)},
    "type": {"fields": if_none_is_lost(", ")},
}


def harms(difference: Difference, upgrade: SchemaUpgrade) -> Iterator[Harm]:
    now, was = difference.things
    kind = was.kind if was.kind in KINDS else "object"
    if now is None and was.kind == "sequence":
        now = sequences.successor(was, upgrade)
    if now is None:
        if not dependents.goes_with_a_drop(was, upgrade):
            yield Harm(f"{kind}-lost", difference)
        return
    for key, aspect in unexplained(difference, was.attributes, now.attributes, _HARMLESS.get(was.kind, {})):
        if not _does_as_much(key, was, now, upgrade):
            yield Harm(f"{kind}-changed", aspect)


def opens_more_rows(added: Definition, upgrade: SchemaUpgrade) -> bool:
    """A row passes if any permissive policy lets it, so one more loosens the row security that a table had."""
    if added.kind != "policy" or "restrictive" in added.attributes:
        return False
    old = upgrade.old.table(added.table or "")
    return old is not None and "row security" in old.options


def _does_as_much(key: str, was: Definition, now: Definition, upgrade: SchemaUpgrade) -> bool:
    """For the attributes that their texts alone do not settle."""
    before, after = was.attributes.get(key), now.attributes.get(key)
    if upgrade.same(was.table, before, after):
        return True
    match was.kind, key:
        case "trigger", "" | "fires":
            return triggers.fires_as_often(before, after, was.table or "", upgrade)
        case "trigger", "order":
            return triggers.keeps_its_turn(was, now, upgrade)
        case "view", "indexes":
            return all(any(old.means(new) for new in _indexes(after)) for old in _indexes(before))
        case "domain", "check" if before is None:
            return True
        case ("domain", "check") | ("policy", "using" | "check"):
            from harness.schema.implication import implies  # it loads the parser

            if isinstance(before, Expression) and isinstance(after, Expression):
                return implies([after], before, frozenset(), upgrade.retyped(was.table))
    return False


def _indexes(listed: str | Expression | None) -> Iterator[Expression]:
    """Those of a materialized view, without their names."""
    if isinstance(listed, Expression):
        for statement in listed.text.split("; "):
            yield listed.with_text(statement.partition(" INDEX ")[0] + " " + statement.partition(" USING ")[2])

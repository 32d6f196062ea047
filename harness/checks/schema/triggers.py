"""When a trigger fires. That is no part of its body, so it may not narrow."""

from dataclasses import dataclass

from harness.checks.schema.upgrade import SchemaUpgrade
from harness.schema import Catalog, Definition, Expression
from harness.schema.tokens import text_of, tokenize

_EVENTS = ("INSERT", "UPDATE", "DELETE", "TRUNCATE")
_MANNERS = ("AFTER", "INSTEAD", "STATEMENT", "DEFERRED")  # BEFORE and FOR EACH ROW may go unsaid


@dataclass
class Firing:
    manner: set[str]
    events: dict[str, set[str]]  # each with the columns that it is limited to, if it is
    condition: Expression | None

    @classmethod
    def of(cls, text: Expression) -> "Firing":
        """`text` follows the trigger's name, and may go on with its body."""
        tokens = tokenize(text.text, text.dialect)
        words = [token.word for token in tokens]
        on = words.index("ON")
        body = next((at for at in range(on + 2, len(words)) if words[at] in ("BEGIN", "EXECUTE")), len(words))
        when = words.index("WHEN") if "WHEN" in words[:body] else body
        events: dict[str, set[str]] = {}
        for before, token in zip(["", *words], tokens[:on], strict=False):
            if token.word in _EVENTS:
                events[token.word] = set()
            elif before in ("OF", ","):
                events["UPDATE"].add(text.fold(token.text))
        condition = None
        if when < body:
            condition = Expression(text_of(text.text, tokens[when + 1 : body]), text.dialect, fold=text.fold)
        return cls(set(words[:when]).intersection(_MANNERS), events, condition)


def fires_as_often(was: object, now: object, table: str, upgrade: SchemaUpgrade) -> bool:
    if not (isinstance(was, Expression) and isinstance(now, Expression)):
        return False
    old, new = Firing.of(was), Firing.of(now)
    if old.manner != new.manner or not upgrade.same(table, old.condition, new.condition):
        return False
    for event, columns in old.events.items():
        if event not in new.events:
            return False
        remaining = {name for name in columns if not upgrade.dropped_column(table, name)}
        if new.events[event] and not (columns and remaining <= new.events[event]):
            return False
    return True


def keeps_its_turn(was: Definition, now: Definition, upgrade: SchemaUpgrade) -> bool:
    """Its number also changes when another trigger comes or goes, which leaves the order of the rest alone."""
    old, new = _turns(was, upgrade.old), _turns(now, upgrade.new)
    return [name for name in old if name in new] == [name for name in new if name in old]


def _turns(trigger: Definition, catalog: Catalog) -> list[str]:
    turns = {}
    for other in catalog.attached_to(trigger.table or "", "trigger"):
        if other.attributes.get("fires") == trigger.attributes.get("fires"):
            turns[int(str(other.attributes.get("order", 1)))] = other.name
    return [turns[turn] for turn in sorted(turns)]

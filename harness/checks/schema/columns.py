"""What became of a column."""

import re
from collections.abc import Iterator

from harness.checks.schema.constraints import hashes_a_key_as_tight
from harness.checks.schema.upgrade import Harm, Rule, SchemaUpgrade, if_gained, if_lost, unexplained
from harness.checks.schema.widening import is_widened, is_wider_collation
from harness.schema import Column, Table
from harness.schema.diff import Difference
from harness.schema.model import Attributes

_HARMLESS: dict[str, Rule] = {"on update": if_gained, "invisible": if_lost, "srid": if_gained}
# These promise more than to number a row that brings no id: never to reuse an id, or to refuse one that is brought.
_STRICT_IDENTITIES = ("autoincrement", "generated always")
_ON_UPDATE = re.compile(r"on update (\w+)(?:\(\d*\))?")


def harms(difference: Difference, upgrade: SchemaUpgrade) -> Iterator[Harm]:
    now, was = difference.things
    table = difference.table
    match difference.what:
        case "column-missing":
            if (table, was.name) not in upgrade.known_drops:
                yield Harm("column-dropped", difference)
        case "column-type":
            if not is_widened(was, now):
                yield Harm("column-type", difference)
        case "column-nullability":
            if now.nullable:
                yield Harm("not-null-lost", difference)
        case "column-default":
            if not (now.default or now.identity):
                yield Harm("default-lost", difference)
        case "column-identity":
            if code := _identity_harm(was, now, upgrade.tables(difference)[1]):
                yield Harm(code, difference)
        case "column-collation":
            if not is_wider_collation(was.collation or "", now.collation or ""):
                yield Harm("column-collation", difference)
        case "column-generated":
            if not (upgrade.same(table, was.generated, now.generated) or hashes_a_key_as_tight(difference, upgrade)):
                yield Harm("column-generated", difference)
        case "column-changed":
            for key, aspect in unexplained(difference, _options(was), _options(now), _HARMLESS):
                if key != "generation" or (was.generated and now.generated):  # or else column-generated says it
                    yield Harm("column-changed", aspect)
        case _:
            yield Harm("column-changed", difference)


def _identity_harm(was: Column, now: Column, table: Table) -> str | None:
    if was.identity is None:
        return None
    if not (now.identity or now.default):
        joins_a_wider_key = any(now.name in key and len(key) > 1 for key in table.keys[:1])
        return "column-identity" if joins_a_wider_key else "default-lost"
    still_numbers = now.identity or (now.default and "nextval(" in now.default.text)
    return "column-identity" if was.identity in _STRICT_IDENTITIES or not still_numbers else None


def _options(column: Column) -> Attributes:
    """With the words of `extra` taken apart, so that each is an aspect of its own."""
    options = dict(column.options)
    extra = str(options.pop("extra", ""))
    if on_update := _ON_UPDATE.search(extra):
        options["on update"] = on_update[1]  # its digits follow the type's
    for word in _ON_UPDATE.sub("", extra).split():
        if word in ("stored", "virtual"):
            options["generation"] = word
        elif word != "generated":
            options[word] = "yes"
    return options

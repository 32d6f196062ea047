"""Take a catalog apart by schema, so that schemas of different names can be compared with each other."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

from harness.schema.model import Catalog, Definition, Grant, Table

Thing = TypeVar("Thing")

DEFAULT = "public"  # names in it have no schema before them
_IN_A_SCHEMA = ("view", "sequence", "trigger", "policy", "rule", "routine", "aggregate", "enum", "domain", "type")


def schema_of(name: str, schemas: Collection[str]) -> str | None:
    """Which of these a qualified name is in. A schema's own name may hold a dot."""
    parts = name.split(".")
    for count in range(1, len(parts)):
        if (schema := ".".join(parts[:count]).strip('"')) in schemas:
            return schema
    return None


def schemas_in(catalog: Catalog) -> list[str]:
    return sorted(definition.name for definition in catalog.of_kind("schema"))


def split(catalog: Catalog, schemas: Collection[str]) -> tuple[Catalog, dict[str, Catalog]]:
    """What is in none of these schemas, and what is in each."""
    wanted = frozenset(schemas)
    tables: dict[str | None, dict[str, Table]] = defaultdict(dict)
    definitions: dict[str | None, list[Definition]] = defaultdict(list)
    grants: dict[str | None, list[Grant]] = defaultdict(list)
    for name, table in catalog.tables.items():
        tables[schema_of(name, wanted)][name] = table
    for definition in catalog.definitions:
        if definition.kind != "schema" or definition.name not in wanted:
            definitions[schema_of(definition.table or definition.name, wanted)].append(definition)
    for grant in catalog.grants:
        if grant.kind != "schema" or grant.on not in wanted:
            grants[schema_of(grant.on, wanted)].append(grant)

    def part(schema: str | None) -> Catalog:
        return Catalog(tables[schema], tuple(definitions[schema]), grants=tuple(grants[schema]))

    return part(None), {schema: part(schema) for schema in schemas}


def default_part(catalog: Catalog) -> Catalog:
    """What is in the default schema, without what belongs to the whole database, such as extensions."""
    rest, _ = split(catalog, schemas_in(catalog))
    return replace(
        rest,
        definitions=tuple(each for each in rest.definitions if each.kind in _IN_A_SCHEMA),
        grants=tuple(each for each in rest.grants if each.kind == "table" or each.kind in _IN_A_SCHEMA),
    )


def moved(part: Catalog, schema: str, target: str) -> Catalog:
    """As it would read in the schema `target`, whose name needs no quotes."""
    if target == DEFAULT:
        part = _Mover(DEFAULT, DEFAULT).catalog(part)  # the server spells it out in some texts, and not in others
        tables = {name: _with_plain_targets(each, schema, part) for name, each in part.tables.items()}
        part = replace(part, tables=tables)
    return part if schema == target else _Mover(schema, target).catalog(part)


def requalified(text: str, schema: str, qualifier: str) -> str:
    """With `qualifier` before each name that had the schema before it."""
    return _qualifier(schema).sub(lambda _: qualifier, text) if schema in text else text


@cache
def _qualifier(schema: str) -> re.Pattern[str]:
    name = re.escape(schema)
    return re.compile(rf'(?<![\w."$])(?:"{name}"|{name})\.')


def _with_plain_targets(table: Table, schema: str, part: Catalog) -> Table:
    """A key to the default schema's `users` must not come to read as one to this schema's own."""
    keys = [
        replace(key, target=f"{DEFAULT}.{key.target}") if f"{schema}.{key.target}" in part.tables else key
        for key in table.foreign_keys
    ]
    return replace(table, foreign_keys=tuple(keys))


class _Mover:
    """A schema's name can stand in any text of the model: a name, a type, a default or a routine's body."""

    def __init__(self, schema: str, target: str) -> None:
        self._schema, self._target = schema, target
        self._qualifier = "" if target == DEFAULT else f"{target}."
        self._in_a_path = re.compile(rf'(?<![\w"])"?{re.escape(schema)}"?(?![\w"])')

    def catalog(self, part: Catalog) -> Catalog:
        tables = {table.name: table for table in map(self.moved, part.tables.values())}
        return Catalog(tables, self.moved(part.definitions), grants=self.moved(part.grants))

    def moved(self, thing: Thing) -> Thing:
        """The very same object where nothing in it changes, as is so for most columns."""
        changed: Any = thing
        if isinstance(thing, str):
            if self._schema in thing:
                changed = requalified(thing, self._schema, self._qualifier)
                if changed.startswith("search_path="):
                    changed = self._in_a_path.sub(self._target, changed)
        elif isinstance(thing, tuple):
            changed = tuple(map(self.moved, thing))
        elif names := _fields_with_text(changed.__class__):
            values = {}
            for name in names:
                if (value := getattr(thing, name)) and (now := self.moved(value)) != value:
                    values[name] = now
            changed = replace(changed, **values) if values else thing
        elif isinstance(thing, Mapping):
            changed = {key: self.moved(value) for key, value in thing.items()}
        result: Thing = changed
        return result


@cache
def _fields_with_text(kind: Any) -> tuple[str, ...]:
    if not is_dataclass(kind):
        return ()
    return tuple(each.name for each in fields(kind) if each.type not in (bool, int | None))

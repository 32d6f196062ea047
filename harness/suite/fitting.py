"""Fit a cell's declarations to its store: keep those whose `has` and `lacks` hold, and fill in the defined SQL."""

import re
from collections.abc import Mapping
from typing import Any

from harness.schema import Catalog
from harness.suite.declarations import Declaration, Define
from harness.suite.intent import Intent
from harness.suite.names import columns_named, tables_named

_SQL_FIELDS = ("where", "to", "otherwise", "old", "new", "sql")
_MOST_TERMS = 400  # of one UNION; SQLite takes 500


def fitted(intent: Intent, old: Catalog) -> Intent:
    definitions = {each.name: _defined(each, old) for each in reversed(intent.define) if fits(each, old)}
    kept: dict[str, Any] = {}
    for name, declarations in intent.declarations().items():
        kept[name] = [_with_sql(each, definitions) for each in declarations if fits(each, old)]
    return intent.with_fields(**kept)


def with_links_in(intent: Intent, old: Catalog) -> Intent:
    """Without the entries of `tenant.parents` that are about another application's tables."""
    if intent.tenant is None:
        return intent
    links = intent.tenant.parents.items()
    parents = {column: parent for column, parent in links if _has(column, old) and _has(parent, old)}
    return intent.with_fields(tenant=intent.tenant.model_copy(update={"parents": parents}))


def fits(declaration: Declaration, old: Catalog) -> bool:
    """Whether its `has` and `lacks` hold of the store."""
    has_all = all(_has(name, old) for name in declaration.has or ())
    return has_all and not any(_has(name, old) for name in declaration.lacks or ())


def _has(name: str, catalog: Catalog) -> bool:
    """A table, or a column as table.column."""
    if tables_named(name, catalog):
        return True
    table, _, column = name.rpartition(".")
    return any(columns_named(column, each) for each in tables_named(table, catalog))


def _defined(define: Define, old: Catalog) -> str:
    if not define.each:
        return define.sql
    terms = []
    for table in old.base_tables:
        if all(map(table.column, define.each)):
            name = "'" + table.name.replace("'", "''") + "'"
            terms.append(define.sql.replace("{table_name}", name).replace("{table}", table.source))
    parts = ["\nUNION ALL ".join(terms[start : start + _MOST_TERMS]) for start in range(0, len(terms), _MOST_TERMS)]
    return "\nUNION ALL ".join(f"SELECT * FROM ({part}\n) part" for part in parts)


def _with_sql(declaration: Declaration, definitions: Mapping[str, str]) -> Declaration:
    if not definitions:
        return declaration
    texts = {name: text for name, text in vars(declaration).items() if name in _SQL_FIELDS and text}
    return declaration.model_copy(update={name: _filled(text, definitions) for name, text in texts.items()})


def _filled(sql: str, definitions: Mapping[str, str]) -> str:
    """A definition may use others, but not itself."""

    def defined(found: re.Match[str]) -> str:
        if found[1] not in definitions:
            return found[0]
        others = {name: text for name, text in definitions.items() if name != found[1]}
        return f"({_filled(definitions[found[1]], others)}\n)"

    return re.sub(r"\{(\w+)\}", defined, sql)

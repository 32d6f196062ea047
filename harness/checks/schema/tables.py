"""What became of a table as a whole."""

import re
from collections.abc import Iterator

from harness.checks.schema.upgrade import (
    Harm,
    Rule,
    SchemaUpgrade,
    if_gained,
    if_lost,
    if_none_is_lost,
    if_none_is_switched_off,
    unexplained,
)
from harness.checks.schema.widening import is_wider_collation
from harness.schema import Expression, Table
from harness.schema.diff import Difference
from harness.schema.tokens import first_list, tokenize

_TUNING = re.compile(r"\b(row_format|key_block_size|stats_\w+)=\w+")  # MySQL's options that leave results alone
_HARMLESS: dict[str, Rule] = {
    "strict": if_gained,
    "row security": if_gained,
    "forced row security": if_gained,
    "unlogged": if_lost,
    "replica identity": lambda was, now: now == "f",  # the full row
    "storage": if_none_is_switched_off,
    "options": lambda was, now: _TUNING.sub("", was).split() == _TUNING.sub("", now).split(),
    "engine": lambda was, now: now == "InnoDB",
    "collation": is_wider_collation,
    "partitions": lambda was, now: bool(was) and if_none_is_lost("; ")(was, now),
}
_COLUMNS_OF_A_CLAUSE = re.compile(r"\((.*)\)")


def harms(difference: Difference, upgrade: SchemaUpgrade) -> Iterator[Harm]:
    if difference.what == "table-missing":
        if (difference.table, None) not in upgrade.known_drops and not _has_a_successor(difference, upgrade):
            yield Harm("table-dropped", difference)
        return
    old, new = upgrade.tables(difference)
    for key, aspect in unexplained(difference, old.options, new.options, _HARMLESS):
        if key == "on conflict" and _lasting_conflict_clauses(old, upgrade) == _lasting_conflict_clauses(new, upgrade):
            continue
        if key == "module" and _module(old) == _module(new):
            continue
        yield Harm("policy-lost" if key == "row security" else "table-changed", aspect)


def _has_a_successor(difference: Difference, upgrade: SchemaUpgrade) -> bool:
    """Whether it is a partition, and another now takes its rows."""
    gone = upgrade.old.table(difference.table or "")
    if gone is None or gone.partition_of is None:
        return False
    siblings = [table for table in upgrade.new.tables.values() if table.partition_of == gone.partition_of]
    return any(table.options.get("bounds") in ("DEFAULT", gone.options.get("bounds")) for table in siblings)


def _lasting_conflict_clauses(table: Table, upgrade: SchemaUpgrade) -> set[str]:
    """Those that are not on a column which the upgrade dropped or added."""
    old, new = upgrade.old.table(table.name), upgrade.new.table(table.name)
    lasting = set()
    for clause in str(table.options.get("on conflict", "")).split("; "):
        if listed := _COLUMNS_OF_A_CLAUSE.search(clause):
            names = listed[1].split(", ")
            if all(side and side.column(name) for side in (old, new) for name in names):
                lasting.add(clause)
    return lasting


def _module(table: Table) -> set[tuple[str, ...]]:
    """A virtual table's module and its arguments, without the bare columns, which are compared as columns."""
    module = table.options.get("module")
    if not isinstance(module, Expression):
        return set()
    tokens = tokenize(module.text, module.dialect)
    parts = [tokens[:2]]
    if len(tokens) > 2:
        parts += [list(argument) for argument in first_list(tokens)[0] if len(argument) > 1]
    return {tuple(table.fold(token.text) for token in part) for part in parts}

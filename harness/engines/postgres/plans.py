"""Which tables a query would read whole, however large they were.

On a few rows the planner scans where it would use an index on many, so we ask it for plans that avoid scans.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness.engines.postgres.stepping import ClientStatement, PostgresStepper

Node = dict[str, Any]
Relation = tuple[str, str]  # a schema and a name

_READS_ALL_FIRST = ("Sort", "Aggregate", "Hash", "SetOp")
_BOUNDED = re.compile(r" = |<=? '?\d+\b(?![-:])|>.*<|<.*>")  # by a value, a highest number, or both ends of a range


@dataclass(frozen=True)
class QueryPlan:
    named: set[Relation]
    read_whole: set[Relation]
    changed: set[Relation]  # by UPDATE, DELETE or MERGE


def plan_of(statement: ClientStatement, session: PostgresStepper) -> QueryPlan:
    with session.undone():
        in_order = _nodes(statement, session, "seqscan", "sort", "hashjoin", "mergejoin")
        # An index scan can read a whole table too. A bitmap scan needs a condition.
        by_condition = _nodes(statement, session, "indexscan", "indexonlyscan")
    limited = {node["Alias"] for node, is_limited in in_order if is_limited}
    read_whole = set()
    if any(_reads_whole(node) and not is_limited for node, is_limited in in_order):
        for node, is_limited in by_condition:
            if _reads_whole(node) and not is_limited and node["Alias"] not in limited:
                read_whole.add(_relation(node))
    changed = {_relation(node) for node, _ in in_order if node.get("Operation") in ("Update", "Delete", "Merge")}
    return QueryPlan({_relation(node) for node, _ in in_order}, read_whole, changed)


def _nodes(statement: ClientStatement, session: PostgresStepper, *avoided: str) -> list[tuple[Node, bool]]:
    session.ask("SELECT " + ", ".join(f"set_config('enable_{method}', 'off', true)" for method in avoided))
    explained = session.ask(f"EXPLAIN (VERBOSE, FORMAT JSON) {statement.text}", statement)
    found: list[tuple[Node, bool]] = []
    for query in json.loads(explained):
        if isinstance(query, dict):  # a rule can turn it into a NOTIFY, which has no plan
            found += _on_tables(query["Plan"], is_limited=False)
    return found


def _on_tables(node: Node, *, is_limited: bool) -> Iterator[tuple[Node, bool]]:
    """Each node that names a table, and whether a LIMIT stops it early."""
    if node["Node Type"] == "Limit":
        is_limited = True
    elif node["Node Type"] in _READS_ALL_FIRST:
        is_limited = False
    elif node.get("Parent Relationship") == "InitPlan" and not node["Subplan Name"].startswith("CTE"):
        is_limited = "Filter" not in node  # EXISTS, or a single value
    if "Relation Name" in node:
        yield node, is_limited
    for child in node.get("Plans", ()):
        yield from _on_tables(child, is_limited=is_limited)


def _reads_whole(node: Node) -> bool:
    if node["Node Type"] in ("ModifyTable", "Tid Scan", "Tid Range Scan"):
        return False
    return not _BOUNDED.search(node.get("Index Cond") or node.get("Recheck Cond") or "")


def _relation(node: Node) -> Relation:
    return node["Schema"], node["Relation Name"]

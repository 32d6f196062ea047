"""Which tables a query would read whole, however large they were."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

from harness.engines.mysql.stepping import MysqlStepper
from harness.schema.tokens import Token

_WHOLE = ("ALL", "index")
_BOUNDS = frozenset({"=", "<=>", "IN", "BETWEEN", "<", "<=", "LIKE", "MATCH"})
_LOOKUPS = ("ref", "eq_ref")


@dataclass(frozen=True)
class Access:
    """A row of EXPLAIN."""

    select: str
    purpose: str
    alias: str
    method: str
    possible_keys: str
    extra: str


def plan_of(text: str, tokens: Sequence[Token], session: MysqlStepper) -> list[Access]:
    rows = session.ask(f"EXPLAIN FORMAT=TRADITIONAL {explainable(text, tokens)}")
    return [Access(row[0], row[1], row[2], row[4], row[5], row[-1]) for row in rows]


def read_whole(
    plan: Sequence[Access], tokens: Sequence[Token], tables: Set[str], fold: Callable[[str], str]
) -> tuple[list[str], list[str]]:
    """Those of `tables` that it reads whole, and those whose rows it updates or deletes."""
    names = [fold(token.text) for token in tokens if token.word != "AS"]
    aliases = {alias: table for table, alias in pairwise(names) if table in tables}
    aliases |= {table: table for table in tables}
    words = [token.word for token in tokens]
    scanned, changed = [], []
    for access in plan:
        table = aliases.get(fold(access.alias))
        if table is None or access.purpose in ("INSERT", "REPLACE"):
            continue
        if access.purpose in ("UPDATE", "DELETE"):
            changed.append(table)
        is_limited = "LIMIT" in words and "filesort" not in access.extra and "COUNT" not in words
        if not is_limited and _is_whole(access, plan, words):
            scanned.append(table)
    return scanned, changed


def _is_whole(access: Access, plan: Sequence[Access], words: Sequence[str]) -> bool:
    joined = [other for other in plan if other.select == access.select and other is not access]
    if access.method and not joined and "WHERE" in words and _BOUNDS.isdisjoint(words[words.index("WHERE") :]):
        return True  # even through an index, such as for IS NULL or a range with no end
    if access.method not in _WHOLE:
        return False
    if not access.possible_keys:
        return True
    # On a few rows the optimizer passes over a key that it would use on many. But a join must start somewhere.
    return bool(joined) and ("WHERE" not in words or all(other.method in _LOOKUPS for other in joined))


def explainable(text: str, tokens: Sequence[Token]) -> str:
    """Its query alone, with a value for each parameter."""
    start = tokens[0].start
    if tokens[0].word == "CREATE":
        start = next(token.start for token in tokens if token.word in ("SELECT", "WITH"))
    depth = sum((token.word == "(") - (token.word == ")") for token in tokens if token.start < start)
    pieces = ["(" * depth]
    for before, token in pairwise(tokens):
        if token.word == "?" and token.start >= start:
            pieces += [text[start : token.start], "1" if before.word in ("LIMIT", "OFFSET", ",") else "'20000101'"]
            start = token.end
    return "".join([*pieces, text[start : tokens[-1].end]])

"""Physical indexes in the registry's terms, and the check that precedes a new unique."""

from harness.engines import Session
from harness.ownership.registry import IndexSpec, Part
from harness.schema import Index, Table
from harness.schema.keys import logical, mentions

FETCHED_GROUPS = 20
SHOWN_GROUPS = 5


def described(table: Table, index: Index) -> IndexSpec | None:
    """None when a key part is neither a column nor `COALESCE(column, literal)`."""
    seen, parts = logical(table, index), []
    for part in seen.parts:
        if name := part.expression.column:
            parts.append(Part(name))
        elif wrapped := part.expression.coalesced:
            parts.append(Part(*wrapped))
        else:
            return None
    return IndexSpec(index.name, tuple(parts), index.unique, seen.predicate.text if seen.predicate else None)


def indexes_on(table: Table, column: str) -> list[Index]:
    """Those that mention the column in their key, their shadow or their predicate."""
    found = []
    for index in table.indexes:
        predicate = logical(table, index).predicate
        if mentions(table, index, column) or (predicate is not None and column in predicate.columns):
            found.append(index)
    return found


def duplicates(session: Session, table: str, index: IndexSpec) -> str | None:
    """Describe the rows that a unique would refuse, if there are any. NULL in a plain part exempts a row."""
    quote = session.quote
    key = ", ".join(
        quote(part.column)
        if part.fallback is None
        else f"COALESCE({quote(part.column)}, {session.literal(part.fallback)})"
        for part in index.parts
    )
    conditions = [f"{quote(part.column)} IS NOT NULL" for part in index.parts if part.fallback is None]
    where = " AND ".join([*conditions, f"({index.where or '1 = 1'})"])
    groups = session.rows(
        f"SELECT COUNT(*), {key} FROM {quote(table)} WHERE {where} "
        f"GROUP BY {key} HAVING COUNT(*) > 1 ORDER BY {key} LIMIT {FETCHED_GROUPS}"
    )
    if not groups:
        return None
    shown = "; ".join(f"{tuple(values)!r} x{count}" for count, *values in groups[:SHOWN_GROUPS])
    counted = f"{FETCHED_GROUPS} or more" if len(groups) == FETCHED_GROUPS else str(len(groups))
    return f"{table} has duplicates of ({', '.join(index.columns)}) in {counted} group(s): {shown}"

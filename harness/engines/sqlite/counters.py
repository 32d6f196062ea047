"""The sources of ids in a database."""

from harness.engines.counters import IdCounter
from harness.engines.session import Session
from harness.schema import Catalog


def id_counters(session: Session, catalog: Catalog) -> list[IdCounter]:
    columns = [(t, c) for t in catalog.tables.values() for c in t.columns if c.identity]
    remembering = any(column.identity == "autoincrement" for _, column in columns)
    marks: dict[str, object] = dict(session.rows("SELECT name, seq FROM sqlite_sequence")) if remembering else {}
    highest = session.first_rows([f"SELECT max({session.quote(c.name)}) FROM {t.source}" for t, c in columns])
    found = []
    for (table, column), (furthest,) in zip(columns, highest, strict=True):
        remembers = column.identity == "autoincrement"
        mark = marks.get(table.name) if remembers else None
        following = max(furthest or 0, mark if isinstance(mark, int) else 0) + 1
        found.append(IdCounter(table.name, column.name, following, furthest, remembers=remembers))
    return found

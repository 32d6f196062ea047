"""The sources of ids in a database."""

from harness.engines.counters import IdCounter
from harness.engines.session import Session
from harness.schema import Catalog

_LAST_ROWID = 2**63 - 1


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
        last = _LAST_ROWID if remembers else None  # without AUTOINCREMENT, SQLite then looks for a free one
        found.append(IdCounter(table.name, column.name, following, furthest, remembers=remembers, last=last))
    return found

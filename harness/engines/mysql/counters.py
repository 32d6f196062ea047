"""The sources of ids in a database."""

from harness.engines.counters import IdCounter
from harness.engines.session import Session
from harness.schema import Catalog

_NEXT_IDS = """
    SELECT table_name, auto_increment FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type <> 'VIEW'"""


def id_counters(session: Session, catalog: Catalog) -> list[IdCounter]:
    columns = [(t, c) for t in catalog.tables.values() for c in t.columns if c.identity]
    following: dict[str, int] = dict(session.rows(_NEXT_IDS)) if columns else {}
    found = []
    for table, column in columns:
        furthest = session.value(f"SELECT max({session.quote(column.name)}) FROM {table.source}")
        upcoming, last = following.get(table.name) or 1, column.kind.maximum
        if last is not None and furthest == last:  # there the server's counter may stand still
            upcoming = last + 1
        found.append(IdCounter(table.name, column.name, upcoming, furthest, last=last))
    return found

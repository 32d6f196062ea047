"""The sources of ids in a database."""

from harness.engines.bulk import by_first
from harness.engines.counters import IdCounter
from harness.engines.postgres.queries import RELATIONS
from harness.engines.session import Session
from harness.schema import Catalog

# Each sequence's source, and the table, source and name of each integer column that draws on it.
SEQUENCE_USERS = f"""{RELATIONS}
    SELECT s.source, t.name, t.source, a.attname
    FROM (
        SELECT d.refobjid AS sequence, f.adrelid AS owner, f.adnum::int AS number
        FROM pg_depend d JOIN pg_attrdef f ON d.classid = 'pg_attrdef'::regclass AND f.oid = d.objid
        UNION SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'i'
    ) u JOIN r s ON s.oid = u.sequence AND s.relkind = 'S' JOIN r t ON t.oid = u.owner AND NOT t.relispartition
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (u.owner, u.number)
        JOIN pg_type y ON y.oid = a.atttypid AND y.typcategory = 'N'"""


def id_counters(session: Session, catalog: Catalog) -> list[IdCounter]:
    sequences = catalog.of_kind("sequence")
    users = by_first(session.rows(SEQUENCE_USERS)) if sequences else {}
    found = []
    for sequence in sequences:
        step = int(str(sequence.attributes["increment"]))
        last, called = session.rows(f"SELECT last_value, is_called FROM {sequence.source}")[0]
        following = last + step if called else last
        feeds = users.get(sequence.source, [])
        for table, source, column in feeds:
            extreme = f"{'max' if step > 0 else 'min'}({session.quote(column)})"
            found.append(IdCounter(table, column, following, session.value(f"SELECT {extreme} FROM {source}"), step))
        if not feeds:
            found.append(IdCounter(sequence.table or sequence.name, sequence.name, following, None, step))
    return found

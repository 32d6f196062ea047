"""The sources of ids in a database."""

import re
from dataclasses import replace

from harness.engines.bulk import by_first
from harness.engines.counters import IdCounter, last_id
from harness.engines.postgres.queries import RELATIONS
from harness.engines.session import Row, Session
from harness.schema import Catalog, Column

_BARE_NEXTVAL = re.compile(r"\(*nextval\('([^']|'')+'::regclass\)(\)|::[\w ]+)*")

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
    states = session.first_rows([f"SELECT last_value, is_called FROM {sequence.source}" for sequence in sequences])
    found: list[IdCounter] = []
    extremes: dict[int, str] = {}  # the queries for integer columns, by the place of their counter
    for sequence, (last, called) in zip(sequences, states, strict=True):
        step = int(str(sequence.attributes["increment"]))
        following = last + step if called else last
        feeds = [user for user in users.get(sequence.source, []) if _takes_it_unchanged(_column(catalog, user))]
        for user in feeds:
            table, source, column = user
            query = f"SELECT {'max' if step > 0 else 'min'}({session.quote(column)}) FROM {source}"
            own, furthest = _column(catalog, user), None
            if own and own.kind.name in ("smallint", "integer", "bigint"):
                extremes[len(found)] = query
            else:  # in a union, its type would become that of all
                furthest = session.value(query)
            end = last_id(sequence, step, own)
            found.append(IdCounter(table, column, following, furthest, step, last=end))
        if not feeds:
            end = last_id(sequence, step, None)
            found.append(IdCounter(sequence.table or sequence.name, sequence.name, following, None, step, last=end))
    for place, (furthest,) in zip(extremes, session.first_rows(list(extremes.values())), strict=True):
        found[place] = replace(found[place], furthest=furthest)
    return found


def _column(catalog: Catalog, user: Row) -> Column | None:
    table = catalog.table(user[0])
    return table.column(user[2]) if table else None


def _takes_it_unchanged(column: Column | None) -> bool:
    """The values of `1000 + nextval(...)` cannot be compared with the sequence's."""
    return column is None or column.default is None or _BARE_NEXTVAL.fullmatch(column.default.text) is not None

"""Give NULL rows the owner that their anchors lead to, in set-based SQL.

Passes repeat until one writes nothing. Each reads the owners as they stood at its start.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from harness.engines import Session
from harness.ownership.deployment import Deployment
from harness.ownership.dialects import dialect_of
from harness.ownership.inventory import Anchor
from harness.ownership.naming import object_of
from harness.ownership.terms import TENANT
from harness.schema import Table


@dataclass(frozen=True)
class Link:
    """An anchor, with the tables that can answer it."""

    anchor: Anchor
    targets: tuple[str, ...]


@dataclass(frozen=True)
class UnownedRows:
    """The rows of one table that need an owner."""

    table: str
    where: str  # which rows
    rows: int
    links: tuple[Link, ...]

    @property
    def targets(self) -> set[str]:
        return set().union(*(link.targets for link in self.links))


def unowned_rows(deployment: Deployment) -> list[UnownedRows]:
    with_fates = list(deployment.fates("attribution"))
    counts = deployment.session.counts([table for table, _ in with_fates], TENANT)
    found = []
    for table, fate in with_fates:
        where, rows = f"{TENANT} IS NULL AND NOT {fate.leaves}", counts[table.name][1]
        if rows and fate.departure:
            rows = deployment.count(table.name, where)
        if rows:
            links = (Link(anchor, _targets(deployment, table, anchor, where)) for anchor in fate.anchors)
            found.append(UnownedRows(table.name, where, rows, tuple(link for link in links if link.targets)))
    return found


def _targets(deployment: Deployment, table: Table, anchor: Anchor, where: str) -> tuple[str, ...]:
    """A missing, sharded or ownerless table is no answer."""
    names = [anchor.table]
    if anchor.table_column:
        column = deployment.session.quote(anchor.table_column)
        names = deployment.session.values(f"SELECT DISTINCT {column} FROM {table.source} WHERE {where}")
    key = anchor.key if anchor.kind == "holder" else "id"
    existing = sorted(name for name in names if name in deployment.catalog.tables and name)
    return tuple(name for name in existing if object_of(name) == name and deployment.has(name, key, TENANT))


def follow_anchors(session: Session, unowned: Sequence[UnownedRows]) -> Counter[str]:
    """Returns how many rows of each table got an owner."""
    written: Counter[str] = Counter()
    due = [each for each in unowned if each.links]
    while due:
        changed = Counter({table: rows for table, rows in _one_pass(session, due).items() if rows})
        written += changed
        due = [each for each in unowned if each.targets & changed.keys() and written[each.table] < each.rows]
    return written


def _one_pass(session: Session, due: Sequence[UnownedRows]) -> Counter[str]:
    dialect, written = dialect_of(session.engine), Counter[str]()
    read: set[str] = set()
    for each in due:
        read |= each.targets
    staged: dict[str, str] = {}
    for each in due:
        table, owner = session.quote(each.table), _owner(session, each)
        if each.table in read:  # its new owners wait until every table has been read
            name = staged[each.table] = f"__os_owners_{len(staged)}"
            session.execute(
                f"CREATE {dialect.temporary} {name} AS SELECT id, owner "
                f"FROM (SELECT id, {owner} AS owner FROM {table} WHERE {each.where}) q WHERE owner IS NOT NULL"
            )
        else:
            update = f"UPDATE {table} SET {TENANT} = {owner} WHERE {each.where} AND {owner} IS NOT NULL"
            written[each.table] = session.execute(update)
    for table, name in staged.items():
        written[table] = session.execute(dialect.copy_owners(session.quote(table), name))
        session.execute(dialect.drop_temporary(name))
    return written


def _owner(session: Session, unowned: UnownedRows) -> str:
    """The first anchor that answers wins."""
    answers = [_answer(session, session.quote(unowned.table), link) for link in unowned.links]
    return answers[0] if len(answers) == 1 else f"COALESCE({', '.join(answers)})"


def _answer(session: Session, row: str, link: Link) -> str:
    anchor, quote = link.anchor, session.quote
    if anchor.kind == "holder":
        sole = f"CASE WHEN COUNT(DISTINCT a.{TENANT}) = 1 THEN MIN(a.{TENANT}) END"
        return (
            f"(SELECT {sole} FROM {quote(link.targets[0])} a WHERE a.{quote(anchor.key)} = {row}.id AND {row}.id <> '')"
        )

    def owner_in(target: str) -> str:
        return f"(SELECT a.{TENANT} FROM {quote(target)} a WHERE a.id = {row}.{quote(anchor.key)} AND a.id <> '')"

    if not anchor.table_column:
        return owner_in(link.targets[0])
    cases = " ".join(f"WHEN {session.literal(target)} THEN {owner_in(target)}" for target in link.targets)
    return f"(CASE {row}.{quote(anchor.table_column)} {cases} END)"


@dataclass(frozen=True)
class DefaultOrganization:
    id: str | None  # None until it is created


def default_organization(deployment: Deployment) -> DefaultOrganization | None:
    """The one that takes what no anchor reaches: never behind a wall, nor among several with no `default`."""
    if deployment.walled:
        return None
    session = deployment.session
    ids = session.values("SELECT id FROM sys_organization WHERE slug = 'default'")
    ids = ids or session.values("SELECT id FROM sys_organization LIMIT 2")
    return None if len(ids) > 1 else DefaultOrganization(next(iter(ids), None))

"""Every row has an owner, and it is the right one. An owner that changed is found with the other values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.checks.comparison.tables import Changes, Tally
from harness.checks.evidence import Check, Evidence
from harness.checks.integrity import parents_of
from harness.checks.queries import unpaired
from harness.checks.secrecy import shown
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines.matching import cancel
from harness.engines.session import Row
from harness.errors import InputError
from harness.results import Finding, TableCensus
from harness.schema import ForeignKey, Table
from harness.suite.declarations import Tenant
from harness.wording import guess, rows

CODES = Codes("tenant", errors=["null-rows", "nullable", "blank-owner", "owner-changed", "parent-differs", "absent"])


class TenantCheck(Check):
    name, codes, order = "tenant", CODES, 30

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        tenant, new = evidence.intent.tenant, evidence.new
        if tenant is None:
            return
        owner = tenant.column
        if evidence.finished and not new.census.tenant_columns:
            yield CODES.finding("absent", None, f"no table has the tenant column {owner}", object=owner)
        declared = _declared_parents(new, tenant, strict=evidence.finished)
        blanks = _blanks(new, new.catalog.base_tables, owner)
        links = _links_with_strays(new, declared, owner)
        for changes in evidence.changes:
            if changes.new and changes.new.column(owner):
                if evidence.finished:
                    yield from _unowned(changes.table, new.census.by_table[changes.table], owner)
                yield from _blanked(evidence.old, changes, blanks[changes.table], owner)
                for link in links[changes.table]:
                    yield from _astray(evidence, changes, link, owner)


def _unowned(table: str, counted: TableCensus, owner: str) -> Iterator[Finding]:
    if count := counted.null_rows:
        yield CODES.finding("null-rows", table, f"{rows(count)} with a NULL {owner}", object=owner, rows=count)
    if counted.tenant_column == "nullable":
        yield CODES.finding("nullable", table, f"column {owner} is nullable", object=owner)


def _blanked(old: Snapshot, changes: Changes, blank: int, owner: str) -> Iterator[Finding]:
    if blank and changes.old:
        blank -= _blanks(old, [changes.old], owner).total()
    if blank > 0:
        message = f"{rows(blank)} got an empty or zero {owner}"
        yield CODES.finding("blank-owner", changes.table, message, object=owner, rows=blank)


def _astray(evidence: Evidence, changes: Changes, link: ForeignKey, owner: str) -> Iterator[Finding]:
    strays = _new_strays(evidence.old, evidence.new, changes, link, owner)
    if strays.count:
        columns = ", ".join(link.columns)
        message = f"{rows(strays.count)} with another owner than the {link.target} of {columns}"
        if not evidence.hide_values:
            message += str(strays)
        yield CODES.finding(
            "parent-differs", changes.table, message, object=columns, rows=strays.count, cause=link.target
        )


def _declared_parents(new: Snapshot, tenant: Tenant, strict: bool) -> dict[str, list[ForeignKey]]:
    found: dict[str, list[ForeignKey]] = {}
    for path, parent_name in tenant.parents.items():
        child_name, _, column = path.rpartition(".")
        child, parent = new.catalog.table(child_name), new.catalog.table(parent_name)
        keys = [[name for name in key if name != tenant.column] for key in parent.keys] if parent else []
        if child and child.column(column) and parent and keys and len(keys[0]) == 1:
            found.setdefault(child.name, []).append(ForeignKey("", (column,), parent.name, tuple(keys[0])))
        elif strict:
            absent = [name for name, table in ((child_name, child), (parent_name, parent)) if table is None]
            problem = (
                f"the upgraded store has no table {absent[0]}. {guess(absent[0], new.catalog.tables)}"
                if absent
                else f"{child_name} needs the column {column}, and {parent_name} a key of one column."
            )
            raise InputError(f"tenant.parents has {path!r}, but {problem}".strip())
    return found


def _blanks(at: Snapshot, tables: Iterable[Table], tenant_column: str) -> Counter[str]:
    """MySQL, outside strict mode, turns NULL into '' or 0 when a column becomes NOT NULL."""
    clauses = {}
    for table in filter(at.rows_in, tables):
        if column := table.column(tenant_column):
            has_owner = at.session.engine.differs(at.session.quote(column.name), "0" if "int" in column.type else "''")
            clauses[table.name] = f"FROM {table.source} WHERE NOT ({has_owner})"
    return at.session.count_each(clauses)


def _links_with_strays(
    at: Snapshot, declared: Mapping[str, list[ForeignKey]], owner: str
) -> defaultdict[str, list[ForeignKey]]:
    """By table. Most have none, and a few queries show that for all."""
    links, clauses = {}, {}
    for table in filter(at.rows_in, at.catalog.base_tables):
        for link in (*table.foreign_keys, *declared.get(table.name, ())):
            path = table.name, link.columns, link.target
            if clause := _from_strays(at, table, link, owner):
                links[path], clauses[path] = link, clause
    found = defaultdict(list)
    for path in +at.session.count_each(clauses):
        found[path[0]].append(links[path])
    return found


def _new_strays(old: Snapshot, new: Snapshot, changes: Changes, link: ForeignKey, tenant_column: str) -> Tally:
    """Rows that differ from their parent now and did not before."""
    assert changes.new
    key = [name for name in next(iter(changes.new.keys), link.columns) if name != tenant_column] or link.columns
    tally = Tally()
    before = _strays(old, changes.old, link, key, tenant_column)
    for side, row in unpaired(cancel(before, _strays(new, changes.new, link, key, tenant_column))):
        if side == "new":
            described = ", ".join(f"{name}={shown(value, name)}" for name, value in zip(key, row, strict=False))
            tally.add(str, f"{described} has {shown(row[-1])}")
    return tally


def _strays(at: Snapshot, child: Table | None, link: ForeignKey, key: Sequence[str], owner: str) -> Iterator[Row]:
    if child and all(map(child.column, key)) and (clause := _from_strays(at, child, link, owner)):
        selected = ", ".join(f"c.{at.session.quote(name)}" for name in (*key, owner))
        yield from at.session.stream(f"SELECT {selected} {clause}")


def _from_strays(at: Snapshot, child: Table, link: ForeignKey, owner: str) -> str | None:
    parent, quote = at.catalog.table(link.target), at.session.quote
    if not (parent and link.target_columns and all(map(child.column, (*link.columns, owner)))):
        return None
    if not all(map(parent.column, (*link.target_columns, owner))):
        return None
    parents = parents_of(at, link, parent)
    differs = at.session.engine.differs(f"p.{quote(owner)}", f"c.{quote(owner)}")
    # Where ids repeat across tenants, a row is right if any parent of that id shares its owner.
    return (
        f"FROM {child.source} c WHERE EXISTS ({parents} AND {differs}) AND NOT EXISTS ({parents} AND NOT ({differs}))"
    )

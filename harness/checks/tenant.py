"""Every row has an owner, and it is the right one. An owner that changed is found with the other values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.checks.comparison.changes import Changes, Tally
from harness.checks.evidence import Check, Evidence
from harness.checks.lineage import Lineage
from harness.checks.orphans import parents_of
from harness.checks.owners import wrong_owners
from harness.checks.queries import unpaired
from harness.checks.secrecy import shown
from harness.checks.snapshot import Snapshot
from harness.codes import Codes
from harness.engines.matching import cancel
from harness.engines.session import Row
from harness.errors import InputError
from harness.results import Finding, TableCensus
from harness.schema import Catalog, ForeignKey, Table
from harness.suite.declarations import Tenant
from harness.wording import guess, rows

CODES = Codes(
    "tenant",
    errors=["null-rows", "nullable", "blank-owner", "owner-changed", "wrong-owner", "parent-differs", "absent"],
)


class TenantCheck(Check):
    name, codes, order = "tenant", CODES, 30

    def run(self, evidence: Evidence, options: object) -> Iterator[Finding]:
        tenant, new = evidence.intent.tenant, evidence.new
        if tenant is None:
            return
        owner = tenant.column
        if evidence.finished and not new.census.tenant_columns:
            yield CODES.finding("absent", None, f"no table has the tenant column {owner}", object=owner)
        lineage = Lineage(evidence.old, new, evidence.intent)
        declared = _declared_parents(lineage, tenant, finished=evidence.finished)
        blanks = _blanks(new, new.catalog.base_tables, owner)
        links = _links_with_strays(new, declared, owner)
        for changes in evidence.changes:
            if changes.new and changes.new.column(owner):
                if evidence.finished:
                    yield from _null_owner_findings(changes.table, new.census.by_table[changes.table], owner)
                yield from _blank_owner_findings(lineage, changes, blanks[changes.table], owner)
                yield from _wrong_owner_findings(evidence, changes, owner)
                for link in links[changes.table]:
                    yield from _stray_findings(lineage, changes.new, link, owner, hide_values=evidence.hide_values)


def _null_owner_findings(table: str, counted: TableCensus, owner: str) -> Iterator[Finding]:
    if count := counted.null_rows:
        yield CODES.finding("null-rows", table, f"{rows(count)} with a NULL {owner}", object=owner, rows=count)
    if counted.tenant_column == "nullable":
        yield CODES.finding("nullable", table, f"column {owner} is nullable", object=owner)


def _blank_owner_findings(lineage: Lineage, changes: Changes, blank: int, owner: str) -> Iterator[Finding]:
    if blank and changes.old:
        blank -= _blanks(lineage.old, [changes.old], lineage.old_column(changes.table, owner) or owner).total()
    if blank > 0:
        message = f"{rows(blank)} got an empty or zero {owner}"
        yield CODES.finding("blank-owner", changes.table, message, object=owner, rows=blank)


def _wrong_owner_findings(evidence: Evidence, changes: Changes, owner: str) -> Iterator[Finding]:
    wrong = wrong_owners(evidence, changes, owner)
    if wrong.count:
        message = f"{rows(wrong.count)} got another {owner} than the suite gives{wrong}"
        yield CODES.finding("wrong-owner", changes.table, message, object=owner, rows=wrong.count, marks=wrong.marks)


def _stray_findings(
    lineage: Lineage, child: Table, link: ForeignKey, owner: str, *, hide_values: bool
) -> Iterator[Finding]:
    strays = _new_strays(lineage, child, link, owner)
    if strays.count:
        columns = ", ".join(link.columns)
        message = f"{rows(strays.count)} with another owner than the {link.target} of {columns}"
        if not hide_values:
            message += str(strays)
        yield CODES.finding("parent-differs", child.name, message, object=columns, rows=strays.count, cause=link.target)


def _declared_parents(lineage: Lineage, tenant: Tenant, *, finished: bool) -> dict[str, list[ForeignKey]]:
    """By table. An entry that only the old store satisfies is left out: other checks report what the upgrade took."""
    found = defaultdict(list)
    old, new, intent = lineage.old.catalog, lineage.new.catalog, lineage.intent
    for path, parent in tenant.parents.items():
        child, _, column = path.rpartition(".")
        as_written = child, column, parent
        renamed = intent.new_table(child), intent.new_column(child, column), intent.new_table(parent)
        if linked := _link(new, *as_written, tenant.column) or _link(new, *renamed, tenant.column):
            found[linked[0]].append(linked[1])
        elif finished and not _link(old, *as_written, tenant.column):
            raise InputError(f"tenant.parents has {path!r}, but {_why_no_link(old, new, *as_written)}")
    return found


def _link(
    catalog: Catalog, child_name: str, column_name: str, parent_name: str, owner: str
) -> tuple[str, ForeignKey] | None:
    child, parent = catalog.table(child_name), catalog.table(parent_name)
    column = child.column(column_name) if child else None
    if not (child and column and parent):
        return None
    key = _key_without(parent, owner)
    return (child.name, ForeignKey("", (column.name,), parent.name, key)) if len(key) == 1 else None


def _why_no_link(old: Catalog, new: Catalog, child: str, column: str, parent: str) -> str:
    for name in (child, parent):
        if not (old.table(name) or new.table(name)):
            return f"the upgraded store has no table {name}. {guess(name, new.tables)}".strip()
    return f"{child} needs the column {column}, and {parent} a key of one column."


def _key_without(table: Table, owner: str) -> tuple[str, ...]:
    return tuple(name for name in next(iter(table.keys), ()) if table.fold(name) != table.fold(owner))


def _blanks(at: Snapshot, tables: Iterable[Table], tenant_column: str) -> Counter[str]:
    """MySQL, outside strict mode, turns NULL into '' or 0 when a column becomes NOT NULL."""
    clauses = {}
    for table in filter(at.rows_in, tables):
        if column := table.column(tenant_column):
            blank = "0" if column.kind.family in ("integer", "decimal", "float") else "''"
            has_owner = at.session.engine.differs(at.session.quote(column.name), blank)
            clauses[table.name] = f"FROM {table.source} WHERE NOT ({has_owner})"
    return at.session.count_each(clauses)


def _links_with_strays(
    at: Snapshot, declared: Mapping[str, list[ForeignKey]], owner: str
) -> defaultdict[str, list[ForeignKey]]:
    """By table: the links through which some row has another owner than its parent. All are counted at once."""
    links, clauses = {}, {}
    for table in filter(at.rows_in, at.catalog.base_tables):
        for link in (*table.foreign_keys, *declared.get(table.name, ())):
            path = table.name, link.columns, link.target
            if clause := _from_strays(at, table, link, owner):
                links[path], clauses[path] = link, clause
    found = defaultdict(list)
    for path, count in at.session.count_each(clauses).items():
        if count:
            found[path[0]].append(links[path])
    return found


def _new_strays(lineage: Lineage, child: Table, link: ForeignKey, owner: str) -> Tally:
    """Rows that differ from their parent now and did not before."""
    key = _key_without(child, owner) or link.columns
    after = _strays(lineage.new, child, link, key, owner)
    tally = Tally()
    for side, row in unpaired(cancel(_old_strays(lineage, child.name, link, key, owner), after)):
        if side == "new":
            described = ", ".join(f"{name}={shown(value, name)}" for name, value in zip(key, row, strict=False))
            tally.add(str, f"{described} has {shown(row[-1])}")
    return tally


def _old_strays(lineage: Lineage, child: str, link: ForeignKey, key: Sequence[str], owner: str) -> Iterator[Row]:
    was, old_link = lineage.old_table(child), lineage.old_link(child, link)
    old_key, old_owner = lineage.old_columns(child, key), lineage.old_column(child, owner)
    if was and old_link and old_key and old_owner:
        yield from _strays(lineage.old, was, old_link, old_key, old_owner)


def _strays(at: Snapshot, child: Table, link: ForeignKey, key: Sequence[str], owner: str) -> Iterator[Row]:
    if clause := _from_strays(at, child, link, owner):
        selected = ", ".join(f"c.{at.session.quote(name)}" for name in (*key, owner))
        yield from at.session.stream(f"SELECT {selected} {clause}")


def _from_strays(at: Snapshot, child: Table, link: ForeignKey, owner: str) -> str | None:
    parent, quote = at.catalog.table(link.target), at.session.quote
    if not (parent and link.target_columns and all(map(child.column, (*link.columns, owner)))):
        return None
    if len(link.columns) != len(link.target_columns) or not all(map(parent.column, (*link.target_columns, owner))):
        return None
    parents = parents_of(at, link, parent)
    differs = at.session.engine.differs(f"p.{quote(owner)}", f"c.{quote(owner)}")
    # Where ids repeat across tenants, a row is right if any parent of that id shares its owner.
    return (
        f"FROM {child.source} c WHERE EXISTS ({parents} AND {differs}) AND NOT EXISTS ({parents} AND NOT ({differs}))"
    )

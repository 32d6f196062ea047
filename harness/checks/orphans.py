"""Rows whose foreign key points at no row, and whether the old store had them too."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from harness.checks.lineage import Lineage
from harness.checks.queries import unpaired
from harness.checks.snapshot import Snapshot
from harness.engines import DatabaseError
from harness.engines.matching import Selection, cancel
from harness.schema import ForeignKey, Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orphans:
    """Those of one key of the upgraded store."""

    table: Table
    key: ForeignKey
    count: int
    made: int  # those that were none in the old store
    is_key_new: bool


def find(lineage: Lineage) -> Iterator[Orphans]:
    """Most keys have no orphans, so they are first counted for all keys at once."""
    new = lineage.new
    keys = [(table, key) for table in filter(new.rows_in, new.catalog.base_tables) for key in table.foreign_keys]
    clauses = {}
    for number, (table, key) in enumerate(keys):
        if clause := _from_orphans(new, table, key):
            clauses[number] = clause
    for number, count in new.session.count_each(clauses).items():
        if not count:
            continue
        table, key = keys[number]
        declared = _declared_before(lineage, table, key)
        old_key = declared or lineage.old_link(table.name, key)
        made = count
        try:
            if old_key:
                made = _count_made(lineage, table, clauses[number], old_key)
        except DatabaseError as error:
            if declared:
                raise
            # Before the key, its two ends may have had types that do not compare.
            logger.debug("Cannot try a new key of %s on the old store: %s", table.name, error)
        yield Orphans(table, key, count, made, is_key_new=declared is None)


def parents_of(at: Snapshot, key: ForeignKey, target: Table, selected: str = "1") -> str:
    """A query for the rows `p` that a row `c` points at."""
    quote = at.session.quote
    tests = [f"p.{quote(b)} = c.{quote(a)}" for a, b in zip(key.columns, key.target_columns, strict=True)]
    if key.period:
        tests[-1] = f"p.{quote(key.target_columns[-1])} && c.{quote(key.columns[-1])}"
    return f"SELECT {selected} FROM {target.source} p WHERE {' AND '.join(tests)}"


def _from_orphans(at: Snapshot, table: Table, key: ForeignKey) -> str | None:
    target, quote = at.catalog.table(key.target), at.session.quote
    conditions = [f"c.{quote(name)} IS NOT NULL" for name in key.columns]
    if target is None and "." in key.target:  # in another database, or an extension's
        return None
    if target and len(key.target_columns) == len(key.columns) and all(map(target.column, key.target_columns)):
        if key.period:  # several parents may cover it between them
            covered = parents_of(at, key, target, f"range_agg(p.{quote(key.target_columns[-1])})")
            conditions.append(f"NOT COALESCE(c.{quote(key.columns[-1])} <@ ({covered}), FALSE)")
        else:
            conditions.append(f"NOT EXISTS ({parents_of(at, key, target)})")
    return f"FROM {table.source} c WHERE {' AND '.join(conditions)}"


def _declared_before(lineage: Lineage, table: Table, key: ForeignKey) -> ForeignKey | None:
    """The old key that this one continues. It may since have gained or lost columns, or another target."""
    was, target = lineage.old_table(table.name), lineage.old_table(key.target)
    if was is None:
        return None
    columns = {was.fold(lineage.old_column(table.name, name) or name) for name in key.columns}
    on_same_columns = [each for each in was.foreign_keys if set(map(was.fold, each.columns)) == columns]
    for each in (*on_same_columns, *was.foreign_keys):
        its_columns = set(map(was.fold, each.columns))
        has_same_target = each.target == (target.name if target else key.target)
        if has_same_target and (its_columns <= columns or its_columns >= columns):
            return each
    return next(iter(on_same_columns), None)


def _count_made(lineage: Lineage, table: Table, clause: str, old_key: ForeignKey) -> int:
    """A row is known by its key, or else by where it points."""
    was = lineage.old_table(table.name)
    assert was
    lasting = lineage.lasting_columns(table)
    pointing = [column.name for column in filter(None, map(was.column, old_key.columns)) if column.name in lasting]
    names = next(filter(set(lasting).issuperset, was.keys), pointing)

    def query(at: Snapshot, source: Table, columns: Sequence[str], rest: str | None) -> str:
        selection = Selection(at.session, source, list(filter(None, map(source.column, columns))))
        return f"SELECT {selection.select_list('c.')} {rest or f'FROM {source.source} c WHERE 1 = 0'}"

    old, new = lineage.old, lineage.new
    with (
        closing(old.session.stream(query(old, was, names, _from_orphans(old, was, old_key)))) as before,
        closing(new.session.stream(query(new, table, [lasting[name] for name in names], clause))) as after,
    ):
        return sum(side == "new" for side, _ in unpaired(cancel(before, after)))

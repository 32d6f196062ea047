"""The old release's deletes of rows that a new or stricter foreign key now protects."""

from collections.abc import Collection

from harness.schema import ForeignKey, Table
from harness.trials.rolling.edges import may_be_orphaned
from harness.trials.rolling.sides import RollingSides
from harness.trials.rolling.statements import Values

_PARENTS_TRIED = 5


def try_deleting_parents(sides: RollingSides, writable: Collection[str]) -> None:
    """It comes last, for it may delete the store's own rows."""
    for child in sides.new.catalog.stored_tables:
        was = sides.old.catalog.table(child.name)
        for key in child.foreign_keys:
            parent = sides.old.catalog.table(key.target)
            if parent is None or parent.name not in writable or (was and _has_the_like(was, key)):
                continue
            if was and not _may_be_orphaned(sides, was, key):
                continue
            made = _made_parent(sides, parent, was, key) if was and was.name in writable else None
            for row in [made] if made else _stored_parents(sides, child, key):
                delete = sides.writes(parent).delete(row)
                if sides.writes(parent).key_of(row) and sides.old_takes(delete):
                    sides.new_takes(delete, key.name or child.name)
                    break


def _has_the_like(table: Table, key: ForeignKey) -> bool:
    return any(
        (each.columns, each.target, each.options) == (key.columns, key.target, key.options)
        for each in table.foreign_keys
    )


def _may_be_orphaned(sides: RollingSides, child: Table, key: ForeignKey) -> bool:
    """A suite can say that the old release keeps a key that the old schema lacked."""
    if any(each.columns == key.columns for each in child.foreign_keys):
        return True
    columns = sides.generator.profiles.of(child.name).columns
    return all(may_be_orphaned(columns[name]) for name in key.columns if name in columns)


def _made_parent(sides: RollingSides, parent: Table, child: Table, key: ForeignKey) -> Values | None:
    """A new row with one child, and none under any other key."""
    columns = sides.generator.profiles.of(child.name).columns
    row = sides.insert(parent, {}) if set(key.columns) <= columns.keys() else None
    if row is None:
        return None
    link = dict(zip(key.columns, map(row.get, key.target_columns), strict=True))
    return row if sides.insert(child, link) and sides.new.select("1", child.source, link) else None


def _stored_parents(sides: RollingSides, child: Table, key: ForeignKey) -> list[Values]:
    session = sides.new.session
    filled = " AND ".join(f"{session.quote(name)} IS NOT NULL" for name in key.columns)
    rows = sides.new.rows(
        f"SELECT {session.names(key.columns)} FROM {child.source} WHERE {filled} LIMIT {_PARENTS_TRIED}"
    )
    return [dict(zip(key.target_columns, row, strict=True)) for row in rows]

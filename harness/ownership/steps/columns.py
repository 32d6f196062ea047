"""Step 12: drop the tenant column where no tenant owns the rows, and the grants' pointer to their set."""

from harness.ownership.indexes import duplicates
from harness.ownership.steps import metadata, permissions
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT
from harness.schema import Index, Table
from harness.schema.keys import logical, mentions


def drop_columns(work: Work) -> None:
    deployment, dialect = work.deployment, work.deployment.dialect
    to_drop = [(table, TENANT) for table, _ in deployment.fates("column-drop")]
    to_drop += [(table, "permission_set_id") for table in deployment.physical(permissions.GRANTS)]
    statements = []
    for table, column in to_drop:
        spec, has_column = deployment.spec_of(table), table.column(column) is not None
        dropped_indexes = [index for index in table.indexes if has_column and _involves(table, index, column)]
        if has_column:
            _require_droppable(work, table, is_declared=spec is not None)
            statements += dialect.drop_column(table, column, dropped_indexes)
            work.summary["columns"] += 1
        if spec is None:
            continue
        # Also where the column is gone: a run that was killed may have got just that far.
        for index in spec.indexes:
            is_missing = table.index(index.name) in (None, *dropped_indexes) and all(map(table.column, index.columns))
            if is_missing:
                if index.unique and (found := duplicates(work.session, table.name, index)):
                    work.block(table.name, [None], found)
                statements += dialect.create_index(spec, index, None if dropped_indexes else table)
                work.summary["indexes"] += 1
    if work.blockers:
        work.summary.clear()
    else:
        deployment.alter(statements)


def _involves(table: Table, index: Index, column: str) -> bool:
    predicate = logical(table, index).predicate
    return mentions(table, index, column) or (predicate is not None and column in predicate.columns)


def _require_droppable(work: Work, table: Table, *, is_declared: bool) -> None:
    if not is_declared:
        work.block(table.name, [None], "it has the column and is not declared: add it to the registry, or drop it")
    if table.name == metadata.TABLE:
        owned = work.deployment.ids(table, f"{TENANT} IS NOT NULL")
        work.block(table.name, owned, "it still has an owner: promote it with --metadata-choice, or delete it")

"""Step 12: drop the tenant column where no tenant owns the rows, and the grants' pointer to their set."""

from harness.ownership.deployment import Deployment
from harness.ownership.indexes import duplicates, indexes_on
from harness.ownership.steps import metadata, permissions
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT
from harness.schema import Table


def dropped_by_the_ceremony(deployment: Deployment) -> list[tuple[Table, str]]:
    columns = [(table, TENANT) for table, _ in deployment.fates("column-drop")]
    return columns + [(table, "permission_set_id") for table in deployment.physical(permissions.GRANTS)]


def drop_columns(work: Work) -> None:
    deployment, dialect = work.deployment, work.deployment.dialect
    statements = []
    for table, column in dropped_by_the_ceremony(deployment):
        spec, has_column = deployment.spec_of(table), table.column(column) is not None
        dropped_indexes = indexes_on(table, column) if has_column else []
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


def _require_droppable(work: Work, table: Table, *, is_declared: bool) -> None:
    if not is_declared:
        work.block(table.name, [None], "it has the column and is not declared: add it to the registry, or drop it")
    if table.name == metadata.TABLE:
        owned = work.deployment.ids(table, f"{TENANT} IS NOT NULL")
        work.block(table.name, owned, "it still has an owner: promote it with --metadata-choice, or delete it")

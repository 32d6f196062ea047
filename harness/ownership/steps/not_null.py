"""Step 13: make the tenant column NOT NULL wherever every row has an owner."""

from collections.abc import Iterator

from harness.engines import DatabaseError
from harness.ownership.deployment import Deployment
from harness.ownership.inventory import Fate
from harness.ownership.naming import object_of
from harness.ownership.steps.step import Work
from harness.ownership.terms import TENANT
from harness.schema import Table


def reason_to_stay_nullable(deployment: Deployment, table: Table, fate: Fate, null_rows: int) -> str | None:
    """Why the table's tenant column is not going to be tightened."""
    if fate.fate in ("column-drop", "mirror-deletion"):
        return fate.fate
    if table.fold(TENANT) in table.not_null:
        return "already-not-null"
    if fate.exempt:
        return "exempt"
    if null_rows > 0:
        return "null-rows"
    if object_of(table.name) != table.name or not deployment.dialect.can_tighten:
        return "unsupported"
    if deployment.spec_of(table) is None:
        return "not-declared"
    return None


def nullable_tenant_columns(deployment: Deployment) -> Iterator[dict[str, str]]:
    """What the ceremony would do about each nullable tenant column, once its rows have owners."""
    for table in deployment.catalog.base_tables:
        fate = deployment.inventory.fates.get(object_of(table.name), Fate("attribution"))
        if table.column(TENANT) and TENANT not in table.not_null and not fate.exempt:
            action = "leaves" if reason_to_stay_nullable(deployment, table, fate, 0) else "tightens"
            yield {"table": table.name, "column": TENANT, "ceremony": action}


def tighten(work: Work) -> None:
    deployment = work.deployment
    with_fates = list(deployment.fates("attribution", "report"))
    counts = work.session.counts([table for table, _ in with_fates], TENANT)
    tables = [
        (table, deployment.spec_of(table), reason_to_stay_nullable(deployment, table, fate, counts[table.name][1]))
        for table, fate in with_fates
    ]
    for table, spec, reason in tables:
        if reason or not spec:
            if reason != "already-not-null":
                work.notes.append(f"{table.name}: {reason}")
            continue
        try:
            with deployment.atomic_ddl():
                deployment.dialect.set_not_null(work.session, table, spec)
        except DatabaseError as error:
            work.block(table.name, [None], f"failed: {error}")
        else:
            work.summary["applied"] += 1
        deployment.forget_catalog()

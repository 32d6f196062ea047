"""What holds of any ObjectStack store. pytest runs these on the stores that a user brings to this suite."""

import re
from typing import Any

import pytest

from harness.engines import ConstraintError

_NEVER_TIGHTENED = re.compile(
    r".*__r\d{6,8}|sys_(capability|email_template|permission_set|position|position_permission_set"
    r"|report_schedule|saved_report|scim_provider|sso_provider|view_definition)"
)


def test_it_is_certified_with_no_ownerless_row_or_else_is_told_why_not(cell: Any) -> None:
    if cell.outcome == "upgraded":
        assert cell.after.null_rows_by_table.keys() <= {"sys_sso_provider", "sys_scim_provider"}
        assert cell.step("boot").status == 0
    else:
        said = "".join(step.output for step in cell.steps if step.name in ("plan", "apply"))
        assert re.search('is blocked by|have no owner|(plan|apply)_(refused|failed)|"blocking"', said)


@pytest.mark.engine("sqlite", "postgres", "mysql", "libsql")  # a libSQL server tightens nothing
def test_once_certified_only_retired_and_exempt_tables_and_shards_are_nullable(cell: Any) -> None:
    left = {table for table in cell.after.nullable_tables if not _NEVER_TIGHTENED.fullmatch(table)}
    assert left == set() or cell.outcome != "upgraded"


def test_no_table_of_the_application_loses_or_gains_a_row(cell: Any) -> None:
    for name, table in cell.before.by_table.items():
        if not name.startswith(("sys_", "cloud_", "ai_", "_")):
            assert cell.after.by_table[name].rows == table.rows, name


def test_it_boots_before_the_ceremony_only_if_it_has_the_marker(store: Any, subject: Any) -> None:
    boot = subject.boot(store)
    markers = store.rows("sys_migration", id="adr-0131-organization-ownership")
    assert boot.served == any(marker["verified_at"] and not marker["blocking"] for marker in markers)
    assert boot.served or "ORGANIZATION_OWNERSHIP_MIGRATION_REQUIRED" in boot.output


def test_no_row_of_a_tightened_table_can_lose_its_owner(upgraded: Any) -> None:
    for name, table in upgraded.census().by_table.items():
        if table.rows and table.tenant_column == "not-null":
            with pytest.raises(ConstraintError, match="organization_id"):
                upgraded.update(name, {"organization_id": None})


def test_once_certified_no_old_unique_is_drift(cell: Any, upgraded: Any, subject: Any) -> None:
    of_the_old_form = [change for change in subject.plan(upgraded).changes if "not certified" in str(change)]
    assert of_the_old_form == [] or cell.outcome != "upgraded"

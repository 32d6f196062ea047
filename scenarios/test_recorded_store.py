"""fixture-17.4.0 was written by a real release, and holds rows that have no owner."""

import pytest

pytestmark = pytest.mark.store("fixture-17.4.0")

MIRRORS = {"sys_capability", "sys_email_template", "sys_permission_set", "sys_position", "sys_position_permission_set"}
LEFT_ALONE = {"sys_sso_provider", "sys_view_definition", "sys_saved_report", "sys_report_schedule"}
UNOWNED = {"shop_category": 3, "shop_service": 2, "shop_tax_rate": 1, "sys_user_permission_set": 1}


def test_starts_with_null_rows_and_no_tight_column(cell):
    assert cell.before.null_rows == 146
    assert cell.before.nullable_tenant_columns == cell.before.tenant_columns == 81


@pytest.mark.posture("single")
def test_single_ends_certified_with_no_null_row(cell):
    assert (cell.outcome, cell.step("boot").status) == ("upgraded", 0)
    assert cell.after.null_rows == 0


@pytest.mark.posture("single")
@pytest.mark.engine("sqlite", "postgres", "mysql", "libsql")  # a libSQL server tightens nothing
def test_single_leaves_only_retired_and_exempt_tables_nullable(cell):
    shards = {table for table in cell.before.by_table if table.startswith("sys_activity__r")}
    assert cell.after.nullable_tables == MIRRORS | LEFT_ALONE | shards


@pytest.mark.posture("single")
def test_five_destructive_changes_rightly_remain(upgraded, subject):
    assert {(change["op"], change["table"], change["name"]) for change in subject.plan(upgraded).changes} == {
        ("drop_column", "sys_account", "issuer"),
        ("drop_index", "sys_account", "uniq_sys_account_issuer_account_id"),
        ("drop_column", "sys_comment", "reactions"),
        ("drop_column", "sys_sso_provider", "created_by"),
        ("drop_column", "sys_sso_provider", "updated_by"),
    }


@pytest.mark.posture("group", "isolated")
def test_a_wall_refuses_and_lists_the_unowned_rows(cell, upgraded):
    assert (cell.outcome, cell.step("boot").status) == ("refused", 1)
    assert cell.after.null_rows_by_table == UNOWNED
    for table in UNOWNED:
        for row in upgraded.rows(table, organization_id=None):
            assert row["id"] in cell.step("apply").output

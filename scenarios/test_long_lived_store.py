"""fixture-17.0.0 is a recording, and fixture-17.0.0-upgraded is the same installation after the real 17.4.0."""

import pytest

pytestmark = pytest.mark.store("fixture-17.0.0", "fixture-17.0.0-upgraded")

STARTERS = {"shop_category": 3, "shop_service": 2, "shop_tax_rate": 1}
FIRST_GRANT = {"sys_user_permission_set": 1}


@pytest.mark.store("fixture-17.0.0")
def test_17_0_0_starts_with_null_rows_and_no_tight_column(cell):
    assert (cell.source, cell.before.tables, cell.before.null_rows) == ("recorded", 98, 105)
    assert cell.before.nullable_tenant_columns == cell.before.tenant_columns == 80


@pytest.mark.store("fixture-17.0.0-upgraded")
def test_17_4_0_has_added_null_rows_and_kept_a_table_that_it_does_not_make(cell):
    assert (cell.source, cell.before.tables, cell.before.null_rows) == ("recorded", 108, 147)
    assert cell.before.nullable_tenant_columns == cell.before.tenant_columns == 82
    assert "sys_scim_provider" in cell.before.nullable_tables


@pytest.mark.posture("single")
def test_single_ends_certified_with_no_null_row(cell):
    assert (cell.outcome, cell.step("boot").status, cell.after.null_rows) == ("upgraded", 0, 0)


@pytest.mark.posture("single")
def test_the_shipped_sets_that_17_0_0_gave_to_an_admin_go_and_their_grants_stay(cell, store, upgraded):
    assert len(store.rows("sys_permission_set", managed_by="admin")) == 8
    assert upgraded.rows("sys_permission_set") == []
    granted = [grant["permission_set"] for grant in upgraded.rows("sys_user_permission_set")]
    assert len(granted) == len(store.rows("sys_user_permission_set"))
    assert "admin_full_access" in granted


@pytest.mark.posture("single")
def test_two_more_destructive_changes_remain_than_in_a_store_born_on_17_4_0(cell):
    assert (cell.drift.destructive, cell.drift.needs_confirm, cell.drift.safe) == (7, 0, 0)


@pytest.mark.posture("group", "isolated")
def test_a_wall_refuses_for_the_first_grant_and_for_starter_rows_that_17_4_0_has_not_claimed(cell):
    unowned = FIRST_GRANT | (STARTERS if cell.store == "fixture-17.0.0" else {})
    assert (cell.outcome, cell.step("boot").status, cell.after.null_rows_by_table) == ("refused", 1, unowned)

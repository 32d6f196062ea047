"""In fixture-18.0-collision, a NULL row and an owned row have the same order number."""

import pytest

pytestmark = pytest.mark.store("fixture-18.0-collision")


@pytest.mark.posture("single")
def test_the_plan_names_both_rows_and_apply_refuses_with_no_row_changed(cell):
    assert (
        "order_1 and order_unowned would have organization_id = 'org_workshop', number = 'ORD-0001'"
        in cell.step("plan").output
    )
    assert cell.outcome == "refused"
    assert (cell.after.rows, cell.after.null_rows) == (cell.before.rows, 1)
    assert [found for found in cell.findings if found.code.startswith(("rows.", "upgrade."))] == []


@pytest.mark.posture("group", "isolated")
def test_behind_a_wall_the_row_gets_no_owner_and_so_collides_with_nothing(cell):
    assert "Collision" not in cell.step("plan").output
    assert (cell.outcome, cell.after.null_rows_by_table) == ("refused", {"shop_order": 1})

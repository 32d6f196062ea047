"""fixture-18.0.0-orphans is certified, and yet holds rows that have no owner."""

import pytest

pytestmark = pytest.mark.store("fixture-18.0.0-orphans")

ORPHANS = {"shop_customer": 2, "shop_order": 1}


def test_it_boots_and_the_table_shows_its_orphans(cell, store, subject):
    assert subject.boot(store).served
    assert cell.before.null_rows_by_table == store.census().null_rows_by_table == ORPHANS


@pytest.mark.posture("single")
def test_single_adopts_them(cell):
    assert (cell.outcome, cell.after.null_rows) == ("upgraded", 0)


@pytest.mark.posture("group", "isolated")
def test_a_walled_ceremony_ends_blocked_and_leaves_it_bootable(cell):
    assert (cell.outcome, cell.after.null_rows_by_table) == ("refused", ORPHANS)
    assert cell.step("boot").status == 0
    assert cell.drift.destructive == 0

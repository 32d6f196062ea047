"""fixture-18.0-tenants has three organizations. Each NULL row's id ends in the owner that it must get."""

import pytest

pytestmark = pytest.mark.store("fixture-18.0-tenants")

ANCHORED = {"north": "org_north", "south": "org_south", "vanished": "org_vanished"}
UNREACHED = {"shop_customer": 1, "sys_comment": 2, "sys_file": 1, "sys_share_link": 3}
ADVISORY = {"sys_sso_provider": 1}


def owners_by_ending(store, cell):
    found = {}
    for table in cell.before.null_rows_by_table:
        for row in store.rows(table):
            ending = row["id"].rpartition("_")[2]
            if ending in (*ANCHORED, "nobody"):
                found.setdefault(ending, set()).add(row["organization_id"])
    return found


@pytest.mark.posture("single")
def test_single_follows_the_anchors_gives_the_rest_to_the_default_and_certifies(cell, upgraded):
    assert (cell.outcome, cell.after.null_rows_by_table) == ("upgraded", ADVISORY)
    expected = ANCHORED | {"nobody": "org_workshop"}
    assert owners_by_ending(upgraded, cell) == {ending: {owner} for ending, owner in expected.items()}


@pytest.mark.posture("group", "isolated")
def test_a_wall_attributes_what_it_can_and_certifies_once_the_rest_have_an_owner(cell, upgraded, subject):
    assert (cell.outcome, cell.after.null_rows_by_table) == ("refused", UNREACHED | ADVISORY)
    assert cell.after.nullable_tables >= UNREACHED.keys()
    expected = ANCHORED | {"nobody": None}
    assert owners_by_ending(upgraded, cell) == {ending: {owner} for ending, owner in expected.items()}

    for table in UNREACHED:
        assert all(row["id"] in cell.step("apply").output for row in upgraded.rows(table, organization_id=None))
        upgraded.update(table, {"organization_id": "org_north"}, organization_id=None)

    assert subject.upgrade(upgraded).succeeded
    assert subject.boot(upgraded).served
    still_nullable = upgraded.census().nullable_tables & UNREACHED.keys()
    assert still_nullable == (UNREACHED.keys() if cell.engine == "libsql-remote" else set())

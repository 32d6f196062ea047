"""What every upgraded store does when it is written to."""

import pytest

from harness.engines import ConstraintError

pytestmark = pytest.mark.store("fixture-17.0.0-upgraded", "fixture-17.4.0", "fixture-18.0", "fixture-18.0.0", "fresh")


@pytest.mark.engine("sqlite", "postgres", "mysql", "libsql")  # a libSQL server tightens nothing
def test_a_tightened_table_refuses_a_null_owner(upgraded):
    tightened = [name for name, table in upgraded.census().by_table.items() if table.tenant_column == "not-null"]
    assert len(tightened) > 50
    for table in tightened:
        with pytest.raises(ConstraintError, match="organization_id"):
            upgraded.insert(table, id="probe", organization_id=None)


def test_a_value_is_unique_within_an_organization_and_free_in_another(upgraded):
    # MySQL keys the first with an expression and the second with a shadow.
    values = {"shop_order": {"number": "ORD-9"}, "sys_notification_subscription": {"topic": "t", "principal": "p"}}
    for table, key in values.items():
        upgraded.insert(table, id="first", organization_id="org_a", **key)
        with pytest.raises(ConstraintError, match=r"(?i)unique|duplicate"):
            upgraded.insert(table, id="twin", organization_id="org_a", **key)
        upgraded.insert(table, id="neighbour", organization_id="org_b", **key)
        assert len(upgraded.rows(table, **key)) == 2

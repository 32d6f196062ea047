"""What the two forms of an organization unique do. 18.0.0 has both, and its tenant columns are nullable."""

import pytest

from harness.engines import ConstraintError

pytestmark = [pytest.mark.store("fixture-18.0.0"), pytest.mark.posture("single")]

# Each table's unique is over the organization and these columns. MySQL keys the second with a shadow.
COALESCE = {"shop_order": ["number"], "sys_notification_subscription": ["topic", "principal"]}
PLAIN = {"sys_team": ["name"]}


def ways_to_make_a_twin(store, table, columns, owner):
    """Each tries to leave two rows of one key. The first three start from a row that is there."""
    key, who = dict.fromkeys(columns, "twin"), "NULL" if owner is None else f"'{owner}'"
    names = ", ".join(columns)
    store.insert(table, id=f"first {owner}", organization_id=owner, **key)
    store.insert(table, id=f"other {owner}", organization_id=owner, **dict.fromkeys(columns, "other"))
    batch = ", ".join(f"""('batch {n} {owner}', {who}{", 'batch'" * len(columns)})""" for n in (1, 2))
    into = f"INSERT INTO {table} (id, organization_id, {names})"
    return [
        lambda: store.insert(table, id=f"insert {owner}", organization_id=owner, **key),
        lambda: store.update(table, key, id=f"other {owner}"),
        lambda: store.sql(
            f"{into} SELECT 'raw {owner}', organization_id, {names} FROM {table} WHERE id = 'first {owner}'"
        ),
        lambda: store.sql(f"{into} VALUES {batch}"),
    ]


def test_both_forms_refuse_a_twin_within_an_organization(store):
    for table, columns in (COALESCE | PLAIN).items():
        for write in ways_to_make_a_twin(store, table, columns, "org_a"):
            with pytest.raises(ConstraintError):
                write()
        assert len(store.rows(table, organization_id="org_a")) == 2


def test_coalesce_refuses_a_null_twin(store):
    for table, columns in COALESCE.items():
        for write in ways_to_make_a_twin(store, table, columns, None):
            with pytest.raises(ConstraintError):
                write()
        assert len(store.rows(table, organization_id=None)) == 2


def test_the_plain_form_admits_a_null_twin(store):
    for write in ways_to_make_a_twin(store, "sys_team", ["name"], None):
        write()
    assert len(store.rows("sys_team", organization_id=None, name="twin")) == 4
    assert len(store.rows("sys_team", organization_id=None, name="batch")) == 2

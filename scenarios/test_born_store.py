"""fixture-18.0.0 was born with the marker, so the ceremony is optional for it."""

import pytest

pytestmark = pytest.mark.store("fixture-18.0.0")

SETTINGS_UNIQUE = "uniq_sys_setting_organization_id_namespace_key_scope_user_id"


def test_has_the_published_shape(cell):
    assert cell.before.tables == 109
    assert cell.before.nullable_tenant_columns == cell.before.tenant_columns == 65
    assert (cell.before.coalesce_uniques, cell.before.tenant_uniques) == (13, 17)
    assert cell.before.null_rows == 0


def test_serves_without_the_ceremony(store, subject):
    assert subject.boot(store).served
    assert store.census().nullable_tenant_columns == 65


def test_has_no_drift_without_the_ceremony(store, subject):
    subject.boot(store)
    changes = subject.plan(store).changes
    assert [change for change in changes if change["op"] == "recreate_index"] == []
    assert [change for change in changes if change["category"] == "destructive"] == []


def test_a_boot_keeps_the_declared_uniques_and_rekeys_the_settings(store, subject):
    declared = coalesce_uniques(store)
    del declared[f"sys_setting.{SETTINGS_UNIQUE}"]
    assert len(declared) == 12

    subject.boot(store)

    assert coalesce_uniques(store) == declared
    assert store.census().by_table["sys_setting"].tenant_uniques == (SETTINGS_UNIQUE,)


def coalesce_uniques(store):
    definitions = store.indexes()
    names = (f"{name}.{index}" for name, table in store.census().by_table.items() for index in table.coalesce_uniques)
    return {name: definitions[name] for name in names}

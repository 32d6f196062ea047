"""The ceremony leaves the pre-release store and the born one alike."""

import pytest

pytestmark = pytest.mark.store("fixture-18.0", "fixture-18.0.0")

NEVER_TIGHTENED = {"sys_email_template", "sys_sso_provider"}


@pytest.mark.engine("sqlite", "libsql")
def test_a_rebuild_tightens_62_tables_and_makes_their_uniques_plain(cell):
    (shard,) = cell.after.nullable_tables - NEVER_TIGHTENED
    assert shard.startswith("sys_activity__r")
    assert cell.after.nullable_tenant_columns == 3
    assert cell.after.tenant_columns - cell.after.nullable_tenant_columns == 62
    assert (cell.after.coalesce_uniques, cell.after.tenant_uniques) == (1, 17)


@pytest.mark.engine("postgres", "mysql")
def test_a_server_tightens_in_place_and_keeps_the_old_uniques(cell):
    assert cell.after.nullable_tables == NEVER_TIGHTENED
    assert cell.after.tenant_columns == 65
    assert (cell.after.coalesce_uniques, cell.after.tenant_uniques) == (12, 17)


@pytest.mark.engine("libsql-remote")
def test_a_libsql_server_tightens_nothing_and_keeps_the_old_uniques(cell):
    assert (cell.after.nullable_tenant_columns, cell.after.coalesce_uniques) == (65, 12)


def test_it_then_boots_with_no_drift(cell):
    assert cell.outcome == "upgraded"
    assert cell.step("boot").status == 0
    assert cell.drift.destructive == cell.drift.needs_confirm == cell.drift.safe == 0


def test_every_row_is_kept_moved_or_deleted_as_its_fate_says(cell):
    assert [found for found in cell.findings if found.code.startswith("rows.") and found.severity != "note"] == []
    assert cell.coverage.with_rows == cell.coverage.changed


def test_only_the_equivalence_keeps_the_old_uniques_from_being_drift(upgraded, subject):
    changes = subject.plan(upgraded, env={"OWNERSHIP_EQUIVALENCE": "off"}).changes
    assert len(changes) == upgraded.census().coalesce_uniques > 0
    assert {(change["op"], change["category"]) for change in changes} == {("recreate_index", "destructive")}


@pytest.mark.engine("sqlite", "libsql")
@pytest.mark.posture("single")
def test_all_13_old_uniques_put_back_are_no_drift(store, upgraded, subject):
    definitions = store.indexes()
    for name, table in store.census().by_table.items():
        for index in table.coalesce_uniques:
            upgraded.sql(f"DROP INDEX {index}")
            upgraded.sql(definitions[f"{name}.{index}"])
    assert upgraded.census().coalesce_uniques == 13

    assert subject.plan(upgraded).changes == []
    assert subject.boot(upgraded).served
    assert subject.plan(upgraded).changes == []

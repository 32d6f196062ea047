"""`fresh` is what the new release makes of an empty database."""

import json

import pytest

pytestmark = pytest.mark.store("fresh")


def test_is_born_not_null_with_plain_uniques(cell):
    assert cell.before.tenant_columns == 65
    assert cell.before.nullable_tables == {"sys_sso_provider"}
    assert (cell.before.coalesce_uniques, cell.before.tenant_uniques) == (0, 17)


def test_has_the_birth_marker_and_no_drift(store, subject):
    (marker,) = store.rows("sys_migration", id="adr-0131-organization-ownership")
    assert json.loads(marker["details"])["birth"]["shapeGeneration"] == 1
    assert marker["verified_at"]
    assert (marker["applied_at"], marker["blocking"]) == (None, 0)
    assert subject.plan(store).changes == []


def test_the_ceremony_changes_nothing(cell):
    assert cell.after == cell.before
    assert [found for found in cell.findings if found.code.startswith("drift.")] == []

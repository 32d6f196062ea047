"""fixture-18.0 has no marker, so it must go through the ceremony."""

import json

import pytest

pytestmark = pytest.mark.store("fixture-18.0")


def test_has_the_published_shape(cell):
    assert cell.before.tables == 107
    assert cell.before.nullable_tenant_columns == cell.before.tenant_columns == 67
    assert (cell.before.coalesce_uniques, cell.before.tenant_uniques) == (13, 17)
    assert cell.before.null_rows == 0


def test_is_refused_at_boot(store, subject):
    boot = subject.boot(store)
    assert not boot.served
    assert "ORGANIZATION_OWNERSHIP_MIGRATION_REQUIRED" in boot.output
    assert "os migrate organization-ownership" in boot.output
    assert store.rows("sys_migration", id="adr-0131-organization-ownership") == []


def test_rows_go_where_their_fate_says(upgraded):
    def column(table, name):
        return sorted(row[name] for row in upgraded.rows(table))

    assert column("sys_identity_email", "id") == ["mail_reset"]
    assert column("sys_platform_setting_audit", "id") == ["audit_from_name", "audit_reply_to"]
    assert [json.loads(job)["object"] for job in column("sys_job_queue", "payload_json")] == ["sys_identity_email"]
    assert column("sys_webhook", "name") == ["accounting"]
    assert column("sys_http_delivery", "ref_id") == ["declared:shop_warranty_withdrawn", "webhook_1"]
    assert column("sys_secret", "id") == ["secret_1", "secret_3"]
    assert column("sys_sharing_rule", "name") == ["front_desk"]
    assert column("sys_record_share", "source_id") == ["shop_large_invoices"]

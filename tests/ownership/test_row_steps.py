"""Steps 2 to 11, each on the recorded store with the rows that it must act on."""

import json

import pytest
from support.ownership import blocked, run_step, select

WEBHOOK, RULE = "shop_warranty_withdrawn", "shop_large_invoices"


def add(deployment, table, row_id, **values):
    deployment.session.insert(table, {"id": row_id, **values})


def id_of(deployment, table, name):
    return select(deployment, table, "id", name=name)[0][0]


def test_a_shipped_set_that_an_admin_touched_is_the_platforms_again(legacy):
    legacy.session.update("sys_permission_set", {"managed_by": "admin"}, "name = 'viewer_readonly'")
    assert blocked(run_step(legacy, "authored-conversion")) == []
    assert select(legacy, "sys_permission_set", "managed_by", name="viewer_readonly") == [("platform",)]


def test_authored_rows_need_the_application_and_a_wall_only_notes_them(legacy):
    add(legacy, "sys_permission_set", "mine", name="clerks", managed_by="admin")
    add(legacy, "sys_permission_set", "off", name="former", managed_by="admin", active=False)
    add(legacy, "sys_position", "foreman", name="foreman", managed_by=None)
    guest, viewer = id_of(legacy, "sys_position", "guest"), id_of(legacy, "sys_permission_set", "viewer_readonly")
    add(legacy, "sys_position_permission_set", "bound", position_id=guest, permission_set_id=viewer)
    assert blocked(run_step(legacy, "authored-conversion")) == ["bound", "foreman", "mine"]
    walled = run_step(legacy, "authored-conversion", "isolated")
    assert (blocked(walled), len(walled.notes)) == ([], 3)


def overlay(deployment, row_id, owner, name="board", kind="dashboard", metadata="{}"):
    add(deployment, "sys_metadata", row_id, organization_id=owner, type=kind, name=name, metadata=metadata)


def test_a_lone_overlay_becomes_everyones_with_its_history(legacy):
    overlay(legacy, "lone", "a")
    overlay(legacy, "other_type", "a", kind="object")
    add(legacy, "sys_metadata_history", "h0", type="view", name="v", event_seq=1, version=1)
    add(
        legacy,
        "sys_metadata_history",
        "h1",
        organization_id="a",
        type="dashboard",
        name="board",
        event_seq=1,
        version=1,
    )
    assert blocked(run_step(legacy, "metadata-promotion")) == []
    assert select(legacy, "sys_metadata", "organization_id") == [(None,), ("a",)]
    assert select(legacy, "sys_metadata_history", "organization_id event_seq") == [(None, 1), (None, 2)]


@pytest.mark.parametrize(
    ("posture", "chosen", "blockers", "left"),
    [
        ("single", [], ["of_a", "of_b"], [("of_a", "a"), ("of_b", "b")]),
        ("single", ["of_b"], [], [("of_b", None)]),
        ("isolated", [], [], [("of_a", "a"), ("of_b", "b")]),
        ("isolated", ["of_b"], [], [("of_a", "a"), ("of_b", None)]),
    ],
)
def test_a_shared_key_waits_for_a_choice(legacy, posture, chosen, blockers, left):
    overlay(legacy, "of_a", "a")
    overlay(legacy, "of_b", "b")
    assert blocked(run_step(legacy, "metadata-promotion", posture, metadata=chosen)) == blockers
    assert select(legacy, "sys_metadata", "id organization_id") == left


def test_a_view_that_may_withdraw_a_public_form_needs_the_application(legacy):
    overlay(legacy, "form", "a", kind="view", metadata='{"sharing": {"enabled": false}}')
    assert blocked(run_step(legacy, "metadata-promotion")) == ["form"]


def test_a_template_blocks_until_the_metadata_holds_it(legacy):
    add(legacy, "sys_email_template", "nameless", subject="s")
    add(legacy, "sys_email_template", "of_a", organization_id="a", name="hello", subject="Hi")
    add(legacy, "sys_email_template", "of_b", organization_id="b", name="hello", subject="Hey")
    assert blocked(run_step(legacy, "template-promotion")) == ["nameless", "of_a", "of_b"]
    legacy.delete("sys_email_template", "id = 'nameless'")
    overlay(legacy, "saved", None, "hello", "email_template", '{"subject": "Hey"}')
    assert blocked(run_step(legacy, "template-promotion", template=["of_a"])) == ["of_a"]
    assert blocked(run_step(legacy, "template-promotion", template=["of_b"])) == []

    run_step(legacy, "rewrite")
    assert blocked(run_step(legacy, "mirror-deletion", template=["of_b"])) == []
    assert legacy.count("sys_email_template") == 0


def test_a_global_setting_moves_once_and_a_mismatch_blocks(legacy):
    for row_id, key, value, user in (
        ("s1", "agreed", "1", None),
        ("s2", "agreed", "1", "u"),
        ("s3", "disputed", "1", None),
    ):
        add(legacy, "sys_setting", row_id, namespace="n", key=key, scope="global", value=value, user_id=user)
    add(legacy, "sys_setting", "owned", organization_id="a", namespace="n", key="agreed", scope="global", value="2")
    add(legacy, "sys_platform_setting", "there", namespace="n", key="disputed", value="2")
    assert blocked(run_step(legacy, "settings-move")) == ["s3"]
    assert select(legacy, "sys_platform_setting", "id value", namespace="n") == [("s1", "1"), ("there", "2")]
    assert select(legacy, "sys_setting", "id") == [("owned",), ("s3",)]


def test_identity_mail_moves_whatever_its_owner_and_what_points_at_it_follows(legacy):
    add(legacy, "sys_email", "m1", organization_id="a", related_object="sys_user", related_id="u")
    add(legacy, "sys_email", "m2", body_html="<a href='/magic-link/verify?token=x'>")
    add(legacy, "sys_email", "m3", body_text="/magic-link/verify?token=x", related_object="shop_order", related_id="o")
    (activity,) = legacy.physical("sys_activity")
    for row_id in ("m1", "m3"):
        add(legacy, activity.name, f"about_{row_id}", object_name="sys_email", record_id=row_id)
    for row_id, status in (("done", "completed"), ("live", "pending")):
        add(legacy, "sys_job_queue", row_id, queue="email.send.async", status=status, payload_json='{"rowId": "m2"}')
    assert blocked(run_step(legacy, "sibling-moves")) == []
    assert select(legacy, "sys_identity_email", "id") == [("m1",), ("m2",)]
    assert [select(legacy, activity.name, "object_name", id=f"about_{n}") for n in ("m1", "m3")] == [
        [("sys_identity_email",)],
        [("sys_email",)],
    ]
    assert [json.loads(text).get("object") for (text,) in select(legacy, "sys_job_queue", "payload_json")] == [
        None,
        "sys_identity_email",
    ]


def test_a_move_blocks_on_a_taken_id(legacy):
    add(legacy, "sys_email", "m1", related_object="sys_user")
    add(legacy, "sys_identity_email", "m1")
    assert blocked(run_step(legacy, "sibling-moves")) == ["m1"]
    assert legacy.count("sys_email", "id = 'm1'") == 1


@pytest.mark.parametrize(
    ("edit", "names", "activation"),
    [
        ({}, [], []),
        ({"customized": True, "active": False}, [], [(WEBHOOK, False)]),
        (
            {"customized": True, "url": "https://elsewhere.invalid"},
            [(f"{WEBHOOK}_custom", "admin")],
            [(WEBHOOK, False)],
        ),
    ],
)
def test_a_declared_webhook_goes_or_is_kept_under_another_name(legacy, edit, names, activation):
    hook = id_of(legacy, "sys_webhook", WEBHOOK)
    legacy.session.update("sys_webhook", {"signing_secret": "secret:k", **edit}, "1 = 1")
    add(legacy, "sys_secret", "k")
    add(legacy, "sys_http_delivery", "d", ref_id=hook)
    if edit:
        assert blocked(run_step(legacy, "declared-webhooks", "group")) == [hook]
    assert blocked(run_step(legacy, "declared-webhooks")) == []
    assert select(legacy, "sys_webhook", "name managed_by") == names
    assert select(legacy, "sys_metadata_activation", "name active") == activation
    assert select(legacy, "sys_http_delivery", "ref_id") == [(hook if names else f"declared:{WEBHOOK}",)]
    assert legacy.count("sys_secret") == len(names)


def test_an_edited_sharing_rule_is_renamed_unless_walled_or_the_name_is_taken(legacy):
    rule = id_of(legacy, "sys_sharing_rule", RULE)
    legacy.session.update("sys_sharing_rule", {"customized": True}, "1 = 1")
    assert blocked(run_step(legacy, "declared-rule-copies", "isolated")) == [rule]
    add(legacy, "sys_sharing_rule", "squatter", name=f"{RULE}_custom")
    assert blocked(run_step(legacy, "declared-rule-copies")) == [rule]
    legacy.delete("sys_sharing_rule", "id = 'squatter'")
    assert blocked(run_step(legacy, "declared-rule-copies")) == []
    assert select(legacy, "sys_sharing_rule", "name managed_by") == [(f"{RULE}_custom", "admin")]
    assert select(legacy, "sys_metadata_activation", "metadata_type name active") == [("sharing_rule", RULE, False)]


def test_a_grant_is_named_unless_its_set_is_missing_foreign_or_already_held(legacy):
    viewer = id_of(legacy, "sys_permission_set", "viewer_readonly")
    add(legacy, "sys_permission_set", "of_b", organization_id="b", name="member_default")
    grants = {"fine": ("u1", viewer), "missing": ("u1", "gone"), "foreign": ("u1", "of_b"), "held": ("u2", viewer)}
    for row_id, (user, target) in grants.items():
        add(legacy, "sys_user_permission_set", row_id, organization_id="a", user_id=user, permission_set_id=target)
    add(
        legacy, "sys_user_permission_set", "holder", organization_id="a", user_id="u2", permission_set="viewer_readonly"
    )
    add(legacy, "sys_position_permission_set", "dangling", position_id="gone", permission_set_id=viewer)
    assert blocked(run_step(legacy, "rewrite")) == ["dangling", "foreign", "held", "missing"]
    assert select(legacy, "sys_user_permission_set", "permission_set", id="fine") == [("viewer_readonly",)]


def test_mirrors_stay_until_every_grant_resolves_and_every_share_has_a_declared_rule(legacy):
    assert len(blocked(run_step(legacy, "mirror-deletion"))) == legacy.count("sys_user_permission_set") == 2
    run_step(legacy, "rewrite")
    add(legacy, "sys_sharing_rule", "stale", name="no_longer_declared", managed_by="package", customized=None)
    add(legacy, "sys_record_share", "share", source="rule", source_id="stale")
    assert blocked(run_step(legacy, "mirror-deletion")) == ["share"]
    assert legacy.count("sys_permission_set") == 8

    legacy.delete("sys_record_share", "id = 'share'")
    add(legacy, "sys_position", "authored", name="foreman", managed_by="admin")
    assert blocked(run_step(legacy, "mirror-deletion")) == []
    assert (legacy.count("sys_sharing_rule"), select(legacy, "sys_position", "id")) == (0, [("authored",)])


def test_each_organizations_history_is_stacked_above_the_unowned_and_only_once(legacy):
    rows = [(None, 1), (None, 2), ("a", 1), ("a", 2), ("a", 3), ("b", 2)]
    for number, (owner, sequence) in enumerate(rows):
        add(
            legacy,
            "sys_metadata_history",
            f"h{number}",
            organization_id=owner,
            type="view",
            name="v",
            event_seq=sequence,
            version=sequence,
        )
    for _ in range(2):
        assert blocked(run_step(legacy, "history-renumber")) == []
        assert select(legacy, "sys_metadata_history", "event_seq version") == [(n, n) for n in range(1, 7)]
    add(legacy, "sys_metadata_history", "twin", type="view", name="w", event_seq=1, version=1)
    assert blocked(run_step(legacy, "history-renumber")) == ["sys_metadata_history"]

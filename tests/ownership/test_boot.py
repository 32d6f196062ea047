import json

import pytest
from support.ownership import deployment_on, select, small_store

from harness.ownership import marker
from harness.ownership.boot import boot
from harness.ownership.naming import index_name, object_of, shadow_name
from harness.ownership.terms import RefusalError, posture_in
from harness.schema.keys import mentions, shadow_of

IDENTITY = "uniq_sys_setting_organization_id_namespace_key_scope_user_id"


def refusal_of(store):
    with pytest.raises(RefusalError, match="ORGANIZATION_OWNERSHIP_MIGRATION_REQUIRED") as refused:
        boot(store, development=False)
    return refused.value.reason


@pytest.mark.parametrize(
    ("columns", "details", "reason"),
    [
        ({"blocking": 0}, {"birth": {"shapeGeneration": 1}}, "unverified"),
        ({"verified_at": True, "blocking": 2}, {"birth": {"shapeGeneration": 1}}, "unverified"),
        ({"verified_at": True, "blocking": 0}, {"checkpoint": {"shapeGeneration": 0}}, "outdated"),
        ({"verified_at": True, "blocking": 0}, {"birth": {"shapeGeneration": "1"}}, "outdated"),
    ],
)
def test_only_a_certified_marker_serves(lab, engine, columns, details, reason):
    store = small_store(lab, engine)
    assert refusal_of(store) == "absent"
    marker.write(store, details, **columns)
    assert refusal_of(store) == reason
    store.session.update("sys_migration", {"details": "{"}, "1 = 1")
    assert refusal_of(store) == "unreadable"
    marker.write(store, {"checkpoint": {"shapeGeneration": 2}}, verified_at=True, blocking=0)
    assert boot(store, development=False) == []


def test_a_boot_that_creates_every_table_writes_the_birth_marker(lab, engine):
    store = deployment_on(lab.enter_context(lab.database(engine).connect()), tables=["shop_order"])
    boot(store, development=False)
    ((details, applied),) = select(store, "sys_migration", "details applied_at")
    assert (json.loads(details)["birth"]["platformVersion"], json.loads(details)["writer"], applied) == (
        "18.0.0",
        "upgrade-harness",
        None,
    )


def test_but_not_beside_a_table_that_should_have_lost_the_column(lab, engine):
    database = lab.database(engine, "CREATE TABLE sys_job (organization_id varchar(9));")
    assert refusal_of(deployment_on(lab.enter_context(database.connect()), tables=[])) == "absent"


def test_a_refused_boot_adds_tables_and_columns_and_indexes_only_its_own_tables(lab, engine):
    store = small_store(lab, engine, "sys_setting")
    store.alter(["CREATE TABLE shop_order (id varchar(255) PRIMARY KEY)"])
    settings = store.catalog.tables["sys_setting"]
    store = deployment_on(store.session, tables=["sys_setting", "shop_order", "sys_webhook"])
    refusal_of(store)
    tables = store.catalog.tables
    assert (tables["shop_order"].column("organization_id").nullable, len(tables["shop_order"].indexes)) == (True, 1)
    assert tables["sys_webhook"].index("uniq_sys_webhook_organization_id_name").columns == ("organization_id", "name")
    assert (tables["sys_setting"], store.count("sys_migration")) == (settings, 0)


def test_every_shard_gains_the_columns_and_the_view_follows(lab):
    shards = "".join(
        f"CREATE TABLE sys_activity__r2601{day} (id text);\nINSERT INTO sys_activity__r2601{day} VALUES ('{day}');\n"
        for day in (10, 11)
    )
    database = lab.database("sqlite", shards + "CREATE VIEW sys_activity AS SELECT id FROM sys_activity__r260110;")
    store = deployment_on(lab.enter_context(database.connect()), tables=["sys_activity"])
    refusal_of(store)
    assert select(store, "sys_activity", "id milestone_key") == [("10", None), ("11", None)]
    assert len(store.physical("sys_activity")) == 2


def test_the_settings_index_stays_when_its_probe_fails(lab, engine):
    store = small_store(lab, engine, "sys_setting")
    marker.write_birth(store)
    table = store.catalog.tables["sys_setting"]
    store.alter(
        [*store.dialect.drop_index(table, table.index(IDENTITY)), f"CREATE UNIQUE INDEX {IDENTITY} ON sys_setting (id)"]
    )
    for row_id in ("one", "twin"):
        store.session.insert("sys_setting", {"id": row_id, "organization_id": "a", "namespace": "n", "key": "k"})
    before = store.catalog.tables["sys_setting"]
    (warning,) = boot(store, development=False)
    assert (f"{IDENTITY} was left as it is" in warning, store.catalog.tables["sys_setting"]) == (True, before)


@pytest.mark.parametrize("engine", ["mysql"])
def test_mysql_needs_eight_shadows_and_one_for_each_partial_unique(clone_of, lab):
    tables = lab.catalog(clone_of("fixture-18.0.0")).tables.values()
    shadowed = [(table, index) for table in tables for index in table.indexes if shadow_of(table, index)]
    assert len(shadowed) == 8 + 2
    assert sum(mentions(table, index, "organization_id") for table, index in shadowed) == 6


def test_names_are_the_published_ones():
    key = ["organization_id", "package_id", "permission_set_name", "anchor"]
    assert (
        index_name("sys_audience_binding_suggestion", key, unique=True)
        == "uniq_sys_audience_binding_suggestion_a736dc5a"
    )
    assert shadow_name("uniq_a") == "uniq_a__hash"
    assert (len(shadow_name(IDENTITY)), shadow_name(IDENTITY)[:50]) == (64, IDENTITY[:49] + "_")
    assert [object_of(f"t__r{'1' * digits}") == "t" for digits in (5, 6, 8, 9)] == [False, True, True, False]


@pytest.mark.parametrize(
    ("environment", "posture"),
    [
        ({}, "single"),
        ({"OS_TENANCY_POSTURE": " Group "}, "group"),
        ({"OS_TENANCY_POSTURE": "multi"}, "isolated"),
        ({"OS_TENANCY_POSTURE": " ", "OS_MULTI_ORG_ENABLED": "0"}, "isolated"),
        ({"OS_MULTI_ORG_ENABLED": "false"}, "single"),
        ({"OS_TENANCY_POSTURE": "single", "OS_MULTI_ORG_ENABLED": "true"}, "single"),
    ],
)
def test_posture(environment, posture):
    assert posture_in(environment) == posture

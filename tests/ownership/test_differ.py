"""The subject's own drift list, and what each kind of boot does about it."""

from dataclasses import replace

import pytest
from support.lab import SQLITE_FAMILY
from support.ownership import deployment_on, select, small_store

from harness.engines import ConstraintError
from harness.ownership import marker
from harness.ownership.boot import boot
from harness.ownership.differ import Differ
from harness.ownership.naming import shadow_name
from harness.ownership.registry import IndexSpec, Part, Registry

UNIQUE = "uniq_shop_order_organization_id_number"
WRAPPED = Part("organization_id", "__global__")


def changes(store):
    return [(change.op, change.category, change.name) for change in Differ(store).changes()]


def redefine(store, table, name, *parts, unique=True, where=None, new_name=None):
    physical, spec = store.catalog.tables[table], store.registry.tables[table]
    store.alter(store.dialect.drop_index(physical, physical.index(name)))
    if parts:
        key = tuple(Part(part) if isinstance(part, str) else part for part in parts)
        store.alter(store.dialect.create_index(spec, IndexSpec(new_name or name, key, unique, where), None))


def test_with_no_witness_the_old_form_is_destructive_drift_that_names_the_ceremony(lab, engine):
    (change,) = Differ(small_store(lab, engine, "shop_order")).changes()
    assert (change.op, change.category) == ("recreate_index", "destructive")
    for words in ("not certified", "os migrate organization-ownership", "Do not use --allow-destructive"):
        assert words in change.message


def test_the_marker_alone_is_a_witness(lab, engine):
    store = small_store(lab, engine, "shop_order")
    marker.write_birth(store)
    assert changes(store) == []


def test_not_null_alone_is_a_witness_whatever_the_literal(lab, engine):
    store = small_store(lab, engine, "shop_order", old_form=False)
    redefine(store, "shop_order", UNIQUE, Part("organization_id", "other"), "number")
    assert changes(store) == []


def test_the_equivalence_holds_the_other_way_too(lab, engine):
    store = small_store(lab, engine, "shop_order", old_form=False)
    store.registry = Registry({name: spec.in_old_form() for name, spec in store.registry.tables.items()})
    assert changes(store) == []


@pytest.mark.parametrize(
    ("parts", "unique"),
    [
        ((WRAPPED, "status"), True),
        (("number", WRAPPED), True),
        ((WRAPPED, "number"), False),
        ((WRAPPED, Part("number", "")), True),
        ((WRAPPED, "number", "status"), True),
    ],
    ids=["another column", "another order", "not unique", "COALESCE on another column", "one more column"],
)
def test_a_near_miss_stays_destructive_on_a_certified_store(lab, engine, parts, unique):
    store = small_store(lab, engine, "shop_order")
    marker.write_birth(store)
    redefine(store, "shop_order", UNIQUE, *parts, unique=unique)
    before = store.catalog
    boot(store, development=True)
    (change,) = Differ(store).changes()
    assert (change.op, change.category, store.catalog) == ("recreate_index", "destructive", before)
    assert "Recreate it with --allow-destructive" in change.message
    assert "organization-ownership" not in change.message


def test_a_marker_that_cannot_be_read_is_reported_once_and_is_no_witness(lab, engine):
    store = small_store(lab, engine, "shop_order", "sys_webhook")
    marker.write_birth(store)
    store.session.update("sys_migration", {"details": "{"}, "1 = 1")
    differ = Differ(store)
    assert [change.op for change in differ.changes()] == ["recreate_index"] * 2
    assert ["counts as not certified" in warning for warning in differ.warnings] == [True]


@pytest.mark.parametrize("name", ["shop_order_number_unique", "uniq_shop_order_number"])
def test_a_development_boot_replaces_a_global_unique_and_a_production_boot_reports_it(lab, engine, name):
    store = small_store(lab, engine, "shop_order")
    marker.write_birth(store)
    redefine(store, "shop_order", UNIQUE, "number", new_name=name)
    store.session.insert("shop_order", {"id": "1", "organization_id": "a", "number": "N"})
    neighbour = {"id": "2", "organization_id": "b", "number": "N"}

    assert ["spans all organizations" in warning for warning in boot(store, development=False)] == [True]
    assert changes(store) == [("replace_unique_index", "safe", name)]
    with pytest.raises(ConstraintError):
        store.session.insert("shop_order", neighbour)

    assert (boot(store, development=True), changes(store)) == ([], [])
    store.session.insert("shop_order", neighbour)


def test_a_unique_newly_declared_on_a_born_table_is_plain(lab, engine):
    store = small_store(lab, engine, "shop_order")
    marker.write_birth(store)
    redefine(store, "shop_order", UNIQUE)
    assert changes(store) == [("create_index", "safe", UNIQUE)]
    boot(store, development=False)
    assert store.catalog.tables["shop_order"].index(UNIQUE).columns == ("organization_id", "number")


def test_duplicates_block_a_new_unique_and_no_row_is_removed(lab, engine):
    store = small_store(lab, engine, "shop_order")
    marker.write_birth(store)
    redefine(store, "shop_order", UNIQUE)
    for n in range(50):
        store.session.insert("shop_order", {"id": f"null{n}", "number": "exempt"})
        store.session.insert("shop_order", {"id": f"twin{n}", "organization_id": "a", "number": f"N{n // 2:02}"})
    (change,) = Differ(store).changes()
    assert (change.op, change.category, change.blocked) == ("create_index", "destructive", True)
    assert ("20 or more group(s)" in change.message, change.message.count(" x2"), "exempt" in change.message) == (
        True,
        5,
        False,
    )
    assert (boot(store, development=True), store.count("shop_order")) == ([change.message], 100)


def test_each_other_difference_has_its_op_and_category(lab, engine):
    store = small_store(lab, engine, "sys_member", old_form=False)
    spec = store.registry.tables["sys_member"]
    edits = {"user_id": {"nullable": False, "length": 300}, "role": {"length": 100}}
    columns = [replace(column, **edits.get(column.name, {})) for column in spec.columns if column.name != "updated_at"]
    store.alter(
        [
            "ALTER TABLE sys_member ADD COLUMN tight integer NOT NULL DEFAULT 0",
            "CREATE INDEX idx_sys_member_tight ON sys_member (tight)",
        ]
    )
    store.alter(
        [
            "CREATE INDEX my_own ON sys_member (role)",
            "CREATE INDEX idx_sys_member_lower ON sys_member ((lower(role)))",
            "CREATE TABLE undeclared (a integer)",
        ]
    )
    redefine(store, "sys_member", "idx_sys_member_user_id", "role", unique=False)
    declared = replace(spec, columns=(*columns, replace(columns[1], name="tight", default=None)))
    store.registry = Registry({"sys_member": declared})
    lengths = {("widen_varchar", "safe", "user_id"), ("narrow_varchar", "destructive", "role")}
    assert set(changes(store)) == (set() if engine in SQLITE_FAMILY else lengths) | {
        ("drop_column", "destructive", "updated_at"),
        ("tighten_not_null", "destructive", "user_id"),
        ("relax_not_null", "needs_confirm", "tight"),
        ("drop_index", "destructive", "idx_sys_member_tight"),
        ("recreate_index", "needs_confirm", "idx_sys_member_user_id"),
    }
    marker.write_birth(store)
    boot(store, development=True)
    assert "widen_varchar" not in [op for op, *_ in changes(store)]


def test_missing_tables_and_columns_are_pending_not_drift(lab, engine):
    store = small_store(lab, engine)
    store.alter(["CREATE TABLE shop_part (id varchar(255) PRIMARY KEY)"])
    differ = Differ(deployment_on(store.session, tables=["shop_part", "shop_order"]))
    assert ([each["kind"] for each in differ.pending()], differ.changes()) == (["add_columns", "create_table"], [])


SHADOWED = "sys_notification_subscription"
SHADOWED_UNIQUE = "uniq_sys_notification_subscription_799a483c"


def test_an_old_shadow_is_no_drift_when_certified_and_survives_a_boot_with_its_rows(lab):
    store = small_store(lab, "mysql", SHADOWED)
    store.session.insert(SHADOWED, {"id": "1", "topic": "t", "principal": "p"})
    assert changes(store) == [("recreate_index", "destructive", SHADOWED_UNIQUE)]
    marker.write_birth(store)
    before = store.session.rows(f"SHOW CREATE TABLE {SHADOWED}"), select(store, SHADOWED, shadow_name(SHADOWED_UNIQUE))
    assert (boot(store, development=True), changes(store)) == ([], [])
    assert (
        store.session.rows(f"SHOW CREATE TABLE {SHADOWED}"),
        select(store, SHADOWED, shadow_name(SHADOWED_UNIQUE)),
    ) == before
    assert "coalesce" in before[0][0][1]


def test_a_stale_shadow_is_made_again(lab):
    store = small_store(lab, "mysql", SHADOWED)
    marker.write_birth(store)
    shadow = shadow_name(SHADOWED_UNIQUE)
    redefine(store, SHADOWED, SHADOWED_UNIQUE)
    store.alter([f"ALTER TABLE {SHADOWED} ADD {shadow} varbinary(32) AS (UNHEX(SHA2(topic, 256))) STORED"])
    for owner in "ab":
        store.session.insert(SHADOWED, {"id": owner, "organization_id": owner, "topic": "t", "principal": "p"})
    assert (boot(store, development=False), changes(store)) == ([], [])
    assert store.catalog.tables[SHADOWED].column(shadow).generated.columns == {"organization_id", "topic", "principal"}
    with pytest.raises(ConstraintError):
        store.session.insert(SHADOWED, {"id": "twin", "organization_id": "a", "topic": "t", "principal": "p"})

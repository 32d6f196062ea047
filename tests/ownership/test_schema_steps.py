"""Steps 12 and 13, which alter tables."""

import pytest
from support.lab import in_dialect
from support.ownership import blocked, run_step, small_store

from harness.engines import ConstraintError
from harness.ownership.registry import ColumnSpec, IndexSpec, Part


def with_tenant(deployment, name, *key):
    """Give a table the column that it had in 17.x, with a unique over it."""
    spec = deployment.registry.tables[name]
    tenant = ColumnSpec("organization_id", "varchar", 255)
    deployment.alter(deployment.dialect.add_columns(spec, [tenant]))
    old = type(spec)(name, (*spec.columns, tenant), spec.key)
    unique = IndexSpec(f"old_{name}", (Part("organization_id", "__global__"), *map(Part, key)), unique=True)
    deployment.alter(deployment.dialect.create_index(old, unique, None))


def test_a_column_goes_with_its_indexes_and_shadows_and_no_unique_is_narrowed(lab, engine):
    store = small_store(lab, engine, "sys_secret")
    before = store.catalog.tables["sys_secret"]
    with_tenant(store, "sys_secret", "ciphertext")
    store.alter([in_dialect('CREATE UNIQUE INDEX plain ON sys_secret (organization_id, "key")', engine)])
    assert blocked(run_step(store, "column-drops")) == []
    assert store.catalog.tables["sys_secret"] == before


def test_an_owned_overlay_duplicates_or_an_undeclared_table_block_every_drop(lab, engine):
    store = small_store(lab, engine, "sys_metadata", "sys_user_permission_set")
    for table, index in (
        ("sys_metadata", "idx_sys_metadata_overlay_active"),
        ("sys_user_permission_set", "uniq_sys_user_permission_set_ac248331"),
    ):
        physical = store.catalog.tables[table]
        store.alter(store.dialect.drop_index(physical, physical.index(index)))
    with_tenant(store, "sys_metadata", "id")
    store.alter(["CREATE TABLE sys_job (id varchar(9), organization_id varchar(9))"])
    for row_id, owner in (("m1", None), ("m2", "a")):
        store.session.insert("sys_metadata", {"id": row_id, "organization_id": owner, "type": "object", "name": "n"})
        store.session.insert(
            "sys_user_permission_set", {"id": row_id, "organization_id": "a", "user_id": "u", "permission_set": "p"}
        )
    assert blocked(run_step(store, "column-drops")) == ["m2", "sys_job", "sys_metadata", "sys_user_permission_set"]
    assert store.has("sys_metadata", "organization_id")


def test_only_a_declared_table_with_no_null_row_is_tightened(lab, engine):
    store = small_store(lab, engine, "shop_order", "shop_part", "sys_sso_provider", "sys_email_template")
    store.alter(
        [
            "CREATE TABLE host_table (organization_id varchar(9))",
            "CREATE TABLE shop_order__r260101 (organization_id varchar(9))",
        ]
    )
    store.session.insert("shop_part", {"id": "unowned"})
    work = run_step(store, "not-null")
    assert [name for name, table in store.catalog.tables.items() if "organization_id" in table.not_null] == [
        "shop_order"
    ]
    assert work.notes == [
        "host_table: not-declared",
        "shop_order__r260101: unsupported",
        "shop_part: null-rows",
        "sys_sso_provider: exempt",
    ]


def test_the_sqlite_rebuild_keeps_all_that_is_not_declared(lab):
    store = small_store(lab, "sqlite", "shop_order")
    store.dialect.take_turn(store.session, 1)
    store.session.connection.executescript(
        """
        ALTER TABLE shop_order ADD COLUMN stars integer CHECK (stars < 6);
        ALTER TABLE shop_order ADD COLUMN twice AS (stars * 2);
        CREATE INDEX mine ON shop_order (lower(name)) WHERE stars > 3;
        CREATE TABLE note (of_order REFERENCES shop_order (id) ON DELETE CASCADE);
        CREATE TRIGGER noted AFTER INSERT ON shop_order BEGIN INSERT INTO note VALUES (NEW.id); END;
        CREATE VIEW starred AS SELECT rowid AS place, id, twice FROM shop_order;
        INSERT INTO shop_order (rowid, id, organization_id, stars) VALUES (7, 'first', 'a', 4);
        """
    )
    store.forget_catalog()
    assert blocked(run_step(store, "not-null")) == []

    session, table = store.session, store.catalog.tables["shop_order"]
    assert table.index("mine").predicate.text == "stars > 3"
    assert table.index("uniq_shop_order_organization_id_number").columns == ("organization_id", "number")
    session.insert("shop_order", {"id": "second", "organization_id": "a"})
    assert session.values("SELECT of_order FROM note") == ["first", "second"]
    assert session.rows("SELECT * FROM starred WHERE id = 'first'") == [(7, "first", 8)]
    assert store.catalog.tables["note"].foreign_keys[0].target == "shop_order"
    with pytest.raises(ConstraintError, match="CHECK"):
        session.insert("shop_order", {"id": "third", "organization_id": "a", "stars": 9})


def test_a_table_that_cannot_be_tightened_blocks_and_the_others_still_are(lab):
    store = small_store(lab, "sqlite", "shop_order", "shop_part")
    store.alter(["CREATE TABLE __os_mig_shop_order (in_the_way)"])
    assert blocked(run_step(store, "not-null")) == ["shop_order"]
    assert "organization_id" in store.catalog.tables["shop_part"].not_null

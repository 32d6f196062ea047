"""Two plain models, each held against the real engines on random input."""

import random

import pytest
from support.ownership import run_step, small_store

from harness.engines import ConstraintError
from harness.ownership.plan import make_plan
from harness.ownership.registry import ColumnSpec, IndexSpec, Part, TableSpec
from harness.ownership.uniqueness import clashes

VALUES = [None, None, "a", "A", "a ", "", "__global__"]


@pytest.mark.parametrize("seed", range(8))
def test_the_uniqueness_model_refuses_what_the_engine_refuses(lab, engine, seed):
    chance = random.Random(seed)
    parts = [Part("organization_id", chance.choice([None, "__global__"])), Part("name", chance.choice([None, ""]))]
    index = IndexSpec("u", tuple(chance.sample(parts, 2)), unique=True)
    # On MySQL a text part needs a shadow, and a short one does not.
    name = ColumnSpec("name", "text") if seed % 2 else ColumnSpec("name", "varchar", 20)
    store = small_store(lab, engine)
    store.alter(
        store.dialect.create_table(TableSpec("t", (ColumnSpec("organization_id", "varchar", 20), name), (), (index,)))
    )

    held, refusals = [], 0
    for _ in range(40):
        row = {"organization_id": chance.choice(VALUES), "name": chance.choice(VALUES)}
        if clashes(index, [*held, row]):
            refusals += 1
            with pytest.raises(ConstraintError):
                store.session.insert("t", row)
        else:
            store.session.insert("t", row)
            held.append(row)
    assert refusals > 0
    assert store.count("t") == len(held)


# Each table's anchors, in order: a parent, a subject, or a holder.
ANCHORS = {
    "shop_part": [],
    "sys_team": [],
    "sys_business_unit": [("parent", "parent_business_unit_id", "sys_business_unit")],
    "sys_invitation": [("parent", "team_id", "sys_team"), ("parent", "business_unit_id", "sys_business_unit")],
    "sys_attachment": [("subject", "parent_id", "parent_object")],
    "sys_file": [("subject", "ref_id", "ref_object"), ("holder", "file_id", "sys_attachment")],
    "sys_upload_session": [("parent", "file_id", "sys_file")],
}
IDS = ["", *"abcdefg"]


def random_rows(chance):
    tables = {}
    for table, anchors in ANCHORS.items():
        tables[table] = {}
        for row_id in chance.sample(IDS, 7):
            row = {"organization_id": chance.choice([None] * 6 + ["north", "south", "vanished"])}
            for kind, key, other in anchors:
                row |= {key: chance.choice([*IDS, None])} if kind != "holder" else {}
                row |= {other: chance.choice([*ANCHORS, "missing", None])} if kind == "subject" else {}
            tables[table][row_id] = row | ({"file_id": chance.choice(IDS)} if table == "sys_attachment" else {})
    return tables


def reference(tables, default):
    """Row by row. Each pass reads the owners as they stood at its start."""
    owners = {(table, row_id): row["organization_id"] for table in tables for row_id, row in tables[table].items()}

    def answer(row_id, row, kind, key, other):
        if kind == "holder":
            found = {owners[other, holder] for holder, held in tables[other].items() if held[key] == row_id != ""} - {
                None
            }
            return found.pop() if len(found) == 1 else None
        return owners.get((other if kind == "parent" else row[other], row[key])) if row[key] else None

    while True:
        found = {
            (table, row_id): next(
                filter(None, (answer(row_id, tables[table][row_id], *each) for each in ANCHORS[table])), None
            )
            for (table, row_id), owner in owners.items()
            if owner is None
        }
        if not any(found.values()):
            return {place: owner or default for place, owner in owners.items()}
        owners |= found


@pytest.mark.parametrize("posture", ["single", "isolated"])
def test_attribution_and_its_plan_agree_with_a_row_by_row_reference(lab, engine, posture):
    store = small_store(lab, engine, *ANCHORS, posture=posture)
    store.session.insert("sys_organization", {"id": "only"})
    for seed in range(12):
        tables = random_rows(random.Random(seed))
        for table, rows in tables.items():
            store.delete(table, "1 = 1")
            for row_id, row in rows.items():
                store.session.insert(table, {"id": row_id, **row})
        expected = reference(tables, "only" if posture == "single" else None)

        plan = {entry["physical"]: entry for entry in make_plan(store)["tables"]}
        work = run_step(store, "attribution", posture)

        for table in ANCHORS:
            actual = dict(store.session.rows(f"SELECT id, organization_id FROM {table}"))
            assert actual == {row_id: expected[table, row_id] for row_id in tables[table]}, (seed, table)
            assert plan[table]["attributable"] == work.attributed[table]
            assert {row["id"] for row in plan[table]["unattributable"]} == {
                key for key in actual if actual[key] is None
            }


def test_a_chain_has_no_limit_of_passes(lab, engine):
    store = small_store(lab, engine, "sys_comment")
    for depth in range(30):
        store.session.insert("sys_comment", {"id": f"c{depth}", "parent_id": f"c{depth + 1}"})
    store.session.insert("sys_comment", {"id": "c30", "organization_id": "north"})
    run_step(store, "attribution", "group")
    assert store.count("sys_comment", "organization_id = 'north'") == 31


@pytest.mark.parametrize(
    ("organizations", "owner"),
    [({}, "created"), ({"x": "other"}, "x"), ({"x": "other", "y": "default"}, "y"), ({"x": "a", "y": "b"}, None)],
)
def test_the_default_organization(lab, engine, organizations, owner):
    store = small_store(lab, engine, "shop_part")
    for row_id, slug in organizations.items():
        store.session.insert("sys_organization", {"id": row_id, "slug": slug})
    run_step(store, "attribution")
    assert store.count("sys_organization") == len(organizations)

    store.session.insert("shop_part", {"id": "p"})
    assert (make_plan(store)["defaultOrganization"] or {}).get("willCreate", False) == (owner == "created")
    run_step(store, "attribution")
    if owner == "created":
        owner = store.session.value(
            "SELECT id FROM sys_organization WHERE name = 'Default Organization' AND slug = 'default'"
        )
    assert store.session.value("SELECT organization_id FROM shop_part") == owner


def test_a_collision_is_predicted_through_an_anchor_and_only_where_the_owners_meet(lab, engine):
    store = small_store(lab, engine, "sys_business_unit", posture="group")
    rows = {"north": ("north", None, "X"), "south": ("south", None, "Y"), "meets": (None, "north", "X")}
    rows |= {"apart": (None, "south", "X"), "unreached": (None, None, "X"), "no_code": (None, "north", None)}
    for row_id, values in rows.items():
        columns = dict(zip(("organization_id", "parent_business_unit_id", "code"), values, strict=True))
        store.session.insert("sys_business_unit", {"id": row_id, **columns})
    assert [collision["ids"] for collision in make_plan(store)["collisions"]] == [["meets", "north"]]
    with pytest.raises(ConstraintError):
        run_step(store, "attribution", "group")

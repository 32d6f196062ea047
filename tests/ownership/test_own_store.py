"""A store of another application, under a name that says nothing, with no manifest and no registry."""

import pytest
from support.lab import FIXTURES, codes, in_dialect
from support.pytests import run_pytest

from harness.engines import get_engine

NIGHTLY = pytest.mark.nightly
ORDER_UNIQUE = "uniq_crm_order_organization_id_number"


def their_dump(lab, engine, more="", store="fixture-17.4.0", name="backup-2031-05-04.sql"):
    """The bundled recording, with other names for all that its application declares."""
    text = (FIXTURES / store / get_engine(engine).dump_name).read_text().replace("shop_", "crm_")
    if engine == "postgres":
        text += "SET search_path = public;\n"
    return lab.write(name, (text + in_dialect(more, engine)).encode()).name


def their_cell(lab, engine, more="", posture="single", **dump):
    (run,) = lab.cells(
        suite="ownership", stores=[their_dump(lab, engine, more, **dump)], postures=[posture], engines=[engine]
    )
    return run


def story(run):
    return "\n".join(found.message for found in run.result.findings if found.fails)


@NIGHTLY
@pytest.mark.parametrize(
    ("store", "engine"),
    [
        *(("fixture-17.4.0", engine) for engine in ("sqlite", "postgres", "mysql", "libsql")),
        *(("fixture-17.0.0-upgraded", engine) for engine in ("sqlite", "postgres")),
        *((store, "sqlite") for store in ("fixture-18.0", "fixture-18.0.0")),
    ],
)
def test_its_tables_get_owners_are_tightened_and_are_no_drift(lab, store, engine):
    run = their_cell(lab, engine, store=store)
    assert (run.result.verdict, story(run), run.result.after.null_rows) == ("pass", "", 0)
    own = {name: table for name, table in run.result.after.by_table.items() if not name.startswith(("sys_", "_"))}
    assert (len(own), {table.tenant_column for table in own.values()}) == (22, {"not-null"})
    assert own["crm_order"].tenant_uniques == (ORDER_UNIQUE,)


@pytest.mark.nightly
def test_a_suite_that_extends_ours_passes_under_pytest_with_the_scenarios_of_any_store(lab):
    stores = their_dump(lab, "sqlite", name="fresh.sql")
    lab.write("upgrade-harness.toml", f'extends = "ownership"\nstores = "{stores}"\nengines = ["sqlite"]\n')
    lab.write("test_theirs.py", 'import pytest\n@pytest.mark.store("fixture-18.0")\ndef test_ours(cell): assert 0')
    status, printed = run_pytest(lab, "--harness-posture", "single")
    assert (status, "7 passed" in printed, printed.count("ownership/scenarios.py::")) == (0, True, 6), printed


def test_what_blocks_it_is_listed_with_the_rows_and_the_way_out(lab):
    authored = "INSERT INTO sys_position (id, name, managed_by) VALUES ('position_foreman', 'foreman', 'admin');"
    said = story(their_cell(lab, "sqlite", authored))
    assert "authored-conversion is blocked by:\n  sys_position: position_foreman\n" in said
    assert ("convert it there, or remove it" in said, "not-reached" in said) == (True, False)


@NIGHTLY
def test_behind_a_wall_the_rows_with_no_owner_are_listed(lab):
    run = their_cell(lab, "sqlite", posture="group")
    for (row_id,) in lab.run(run.upgraded.main, "SELECT id FROM crm_category WHERE organization_id IS NULL"):
        assert row_id in story(run)
    assert "Set the organization_id of each to the organization that it belongs to, or delete it." in story(run)


ORGANIZATION = "(SELECT id FROM sys_organization)"
LIVED_IN = f"""
UPDATE sys_sharing_rule SET customized = TRUE, access_level = 'edit';
UPDATE sys_webhook SET customized = TRUE, active = FALSE;
INSERT INTO sys_webhook (id, name, url, managed_by, customized)
  VALUES ('edited', 'crm_edited', 'https://other.example.invalid', 'package', TRUE);
INSERT INTO sys_permission_set (id, name, managed_by) VALUES ('set_sales', 'crm_sales', 'package');
INSERT INTO sys_user_permission_set (id, user_id, permission_set_id) VALUES ('grant_sales', 'someone', 'set_sales');
INSERT INTO sys_metadata (id, organization_id, type, name, state, metadata)
  VALUES ('overlay', {ORGANIZATION}, 'view', 'crm_order.open', 'active', '{{}}');
INSERT INTO sys_metadata_history (id, organization_id, type, name, event_seq, version) VALUES
  ('shipped', NULL, 'view', 'crm_order.open', 1, 1),
  ('first', {ORGANIZATION}, 'view', 'crm_order.open', 1, 1), ('second', {ORGANIZATION}, 'view', 'crm_order.open', 2, 2);
INSERT INTO sys_setting (id, organization_id, namespace, scope) VALUES ('owned', {ORGANIZATION}, 'auth', 'global');
CREATE TABLE crm_import_log (line integer);
CREATE VIEW crm_open_orders AS SELECT id FROM crm_order;
"""


@pytest.mark.nightly
@pytest.mark.parametrize("engine", ["sqlite", *(pytest.param(name, marks=NIGHTLY) for name in ("postgres", "mysql"))])
def test_what_the_ceremony_does_to_edits_is_declared(lab, engine):
    run = their_cell(lab, engine, LIVED_IN)
    assert (run.result.verdict, story(run)) == ("pass", "")
    switches = lab.run(run.upgraded.main, "SELECT name, active FROM sys_metadata_activation ORDER BY name")
    assert switches == [("crm_edited", False), ("crm_large_invoices", False), ("crm_warranty_withdrawn", False)]
    assert lab.run(run.upgraded.main, "SELECT name FROM sys_webhook") == [("crm_edited_custom",)]
    assert lab.run(run.upgraded.main, "SELECT version FROM sys_metadata_history WHERE id = 'second'") == [(3,)]


OWNED = "".join(
    f"UPDATE {table} SET organization_id = {ORGANIZATION};\n"
    for table in ("crm_category", "crm_service", "crm_tax_rate", "sys_user_permission_set")
)


@NIGHTLY
def test_behind_a_wall_it_is_certified_once_those_rows_have_owners(lab, engine):
    run = their_cell(lab, engine, OWNED, "isolated")
    assert (run.result.verdict, story(run)) == ("pass", "")


@NIGHTLY
def test_an_authored_binding_that_a_walled_ceremony_deletes_is_a_loss(lab):
    binding = """INSERT INTO sys_position_permission_set (id, position_id, permission_set_id) SELECT 'ours', p.id, s.id
      FROM sys_position p, sys_permission_set s WHERE p.name = 'guest' AND s.name = 'viewer_readonly';"""
    run = their_cell(lab, "sqlite", OWNED + binding, "group")
    assert codes(run.result) == {"rows.lost sys_position_permission_set"}


@NIGHTLY
def test_a_registry_that_is_given_says_which_tables_are_tightened(lab):
    lab.write("app.toml", '[names]\nwebhooks = ["crm_warranty_withdrawn"]\n[tables.crm_new]\ncolumns = ["note text"]')
    stores = their_dump(lab, "sqlite")
    subject = '[subject]\nenv = { OWNERSHIP_REGISTRY = "app.toml" }'
    lab.write("upgrade-harness.toml", f'extends = "ownership"\nstores = "{stores}"\n{subject}')
    (run,) = lab.cells(postures=["single"], engines=["sqlite"])
    assert "crm_new" in run.result.after.by_table
    assert {code.partition(" crm_")[0] for code in codes(run.result)} == {"tenant.nullable"}


@NIGHTLY
def test_the_collation_and_the_numbers_that_17_4_0_writes_on_mysql_are_accepted(lab):
    dump = lab.folder / their_dump(lab, "mysql")
    dump.write_text(
        dump.read_text().replace("utf8mb4_0900_bin", "utf8mb4_0900_ai_ci").replace(" double", " float(8,2)")
    )
    (run,) = lab.cells(suite="ownership", stores=[dump.name], postures=["single"], engines=["mysql"])
    assert (run.result.verdict, story(run)) == ("pass", "")

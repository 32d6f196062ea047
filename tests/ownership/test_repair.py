"""`drift --apply`, the gate, and the registry as a migration."""

import pytest
from support.lab import SQLITE_FAMILY
from support.ownership import small_store

from harness.engines import ConstraintError
from harness.ownership import cli, marker
from harness.schema.diff import diff

UNIQUE = "uniq_shop_order_organization_id_number"
APP = """
[tables.app_item]
columns = ["organization_id varchar(255)", "code varchar(5) not null", "note varchar(50) = none", "size integer"]
organization_unique = ["code"]
index = ["note", "size"]
"""
DRIFTED = """
CREATE TABLE app_item (id varchar(255) PRIMARY KEY, organization_id varchar(255) NOT NULL,
  code varchar(9), note varchar(20) NOT NULL DEFAULT 'none', size integer, junk integer);
CREATE UNIQUE INDEX uniq_app_item_organization_id_code ON app_item (organization_id, code, size);
CREATE INDEX idx_app_item_junk ON app_item (junk);
CREATE INDEX idx_app_item_size ON app_item (code);
CREATE INDEX my_own ON app_item (size, note);
INSERT INTO app_item VALUES ('1', 'a', 'one', 'kept', 1, 1);
"""


@pytest.fixture(params=["sqlite", "postgres", "mysql", pytest.param("libsql", marks=pytest.mark.nightly)])
def engine(request):
    return request.param


@pytest.fixture
def drifted(lab, engine, ownership):
    """Gives a database with a change of each kind, and a way to run a command on it."""
    database, registry = lab.database(engine, DRIFTED), lab.write("app.toml", APP)

    def run(command, *flags):
        status, printed = ownership(command, database, "--registry", registry, *flags)
        return status, ops(printed["applied"]), ops(printed["skipped"])

    return database, run


def ops(changes):
    return {(change["op"], change["name"]) for change in changes}


def test_each_category_waits_for_its_flag_and_the_gate_for_all(drifted, lab, engine):
    database, run = drifted
    safe = {("create_index", "idx_app_item_note")}
    confirmed = {("relax_not_null", "note"), ("recreate_index", "idx_app_item_size")}
    destructive = {("drop_column", "junk"), ("drop_index", "idx_app_item_junk"), ("tighten_not_null", "code")}
    destructive.add(("recreate_index", "uniq_app_item_organization_id_code"))
    if engine not in SQLITE_FAMILY:
        safe.add(("widen_varchar", "note"))
        destructive.add(("narrow_varchar", "code"))

    assert run("drift", "--apply") == (0, safe, confirmed | destructive)
    assert run("gate") == (1, set(), confirmed | destructive)
    assert run("drift", "--apply", "--yes") == (0, confirmed, destructive)
    assert run("gate") == (1, set(), destructive)
    assert run("drift", "--apply", "--allow-destructive") == (0, destructive, set())
    assert run("gate") == (0, set(), set())

    lab.run(database, "INSERT INTO app_item (id, organization_id, code) VALUES ('2', 'b', 'one')")
    lab.run(database, "INSERT INTO app_item VALUES ('3', 'b', 'two', NULL, 3)")
    notes = lab.run(database, "SELECT note FROM app_item ORDER BY id")
    assert notes == [("kept",), ("none",), (None,)]
    assert lab.catalog(database).tables["app_item"].index("my_own")
    with database.connect() as session:
        for code in (None, "one"):
            with pytest.raises(ConstraintError):
                session.insert("app_item", {"id": "4", "organization_id": "a", "code": code, "size": 4})


def test_no_row_is_removed_or_cut_to_make_a_change_fit(drifted, lab, engine):
    database, run = drifted
    rows = "('2', 'a', 'one', 'n', 2, 0), ('3', 'a', NULL, 'n', 3, 0), ('4', 'a', 'six   ', 'n', 4, 0)"
    lab.run(database, f"INSERT INTO app_item VALUES {rows}")
    before = lab.run(database, "SELECT id, code FROM app_item ORDER BY id")
    left = {("tighten_not_null", "code"), ("recreate_index", "uniq_app_item_organization_id_code")}
    if engine not in SQLITE_FAMILY:
        left.add(("narrow_varchar", "code"))
    assert run("drift", "--apply", "--allow-destructive")[2] == left
    assert lab.run(database, "SELECT id, code FROM app_item ORDER BY id") == before


def test_an_uncertified_coalesce_unique_is_rebuilt_only_when_that_is_asked_for(ownership, lab, engine):
    store = small_store(lab, engine, "shop_order")
    store.session.close()
    database, old_form = store.session.database, {("recreate_index", UNIQUE)}
    before = lab.catalog(database)
    for command in (["gate"], ["drift", "--apply"], ["drift", "--apply", "--yes"]):
        status, printed = ownership(command[0], database, *command[1:])
        assert (status, ops(printed["skipped"]), lab.catalog(database)) == (command == ["gate"], old_form, before)
    assert ops(ownership("drift", database, "--apply", "--allow-destructive")[1]["applied"]) == old_form
    assert lab.catalog(database).tables["shop_order"].index(UNIQUE).columns == ("organization_id", "number")


def test_a_certified_store_passes_the_gate_and_keeps_its_old_unique(ownership, lab, engine):
    store = small_store(lab, engine, "shop_order")
    marker.write_birth(store)
    store.session.close()
    database = store.session.database
    before = lab.catalog(database)
    assert ownership("gate", database)[0] == ownership("drift", database, "--apply", "--allow-destructive")[0] == 0
    assert lab.catalog(database) == before


def test_a_column_that_the_ceremony_has_yet_to_read_is_not_dropped(ownership, lab):
    store = small_store(lab, "sqlite", "sys_job")
    store.alter(["ALTER TABLE sys_job ADD COLUMN organization_id text"])
    (change,) = ownership("drift", store.session.database, "--apply", "--allow-destructive")[1]["skipped"]
    assert (change["name"], change["blocked"]) == ("organization_id", True)
    assert "the ceremony reads it first" in change["message"]


def test_both_refuse_a_database_that_is_not_a_copy(ownership, lab):
    mine = lab.database("sqlite")
    path = lab.write("production.db", b"")
    for command in (["gate"], ["drift", "--apply"]):
        printed = ownership(command[0], mine, *command[1:], "--database-url", f"file:{path}")[1]
        assert printed["reason"] == "not-a-copy"


@pytest.mark.parametrize(
    "engine", ["sqlite", *(pytest.param(name, marks=pytest.mark.nightly) for name in ("postgres", "mysql", "libsql"))]
)
def test_the_migration_makes_what_a_fresh_install_does(ownership, lab, engine, capsys):
    registry = lab.write("app.toml", APP)
    assert cli.main("migration", "--engine", engine, "--registry", str(registry)) == 0
    migrated, fresh = lab.database(engine), lab.database(engine)
    lab.run(migrated, capsys.readouterr().out)
    assert ownership("boot", fresh, "--registry", registry)[0] == 0
    assert diff(lab.catalog(migrated), lab.catalog(fresh)) == []
    with migrated.connect() as session:
        for row_id, owner in enumerate("ab"):
            session.insert("app_item", {"id": str(row_id), "organization_id": owner, "code": "one"})
        with pytest.raises(ConstraintError):
            session.insert("app_item", {"id": "twin", "organization_id": "a", "code": "one"})

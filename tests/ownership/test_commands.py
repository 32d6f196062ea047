"""plan, apply and boot as commands: their JSON, their refusals and their exit codes."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.lab import ROOT
from support.ownership import small_store

from harness.checks import rows
from harness.checks.evidence import Evidence
from harness.checks.snapshot import snapshot
from harness.engines import database_at
from harness.ownership import marker
from harness.schema.diff import diff
from harness.suite.intent import Intent

STEPS = [
    "attribution",
    "authored-conversion",
    "metadata-promotion",
    "template-promotion",
    "settings-move",
    "sibling-moves",
    "declared-webhooks",
    "declared-rule-copies",
    "rewrite",
    "mirror-deletion",
    "history-renumber",
    "column-drops",
    "not-null",
]
# No step promotes an overlay of this type, so it blocks step 12.
OWNED_OVERLAY = """CREATE TABLE sys_metadata (id text, organization_id text, type text, name text, state text);
INSERT INTO sys_metadata VALUES ('m', 'north', 'object', 'n', 'active')"""


@pytest.fixture
def small(lab, engine):
    """A store with one NULL row, and no session open on it."""
    store = small_store(lab, engine, "shop_part")
    store.session.insert("shop_part", {"id": "p"})
    store.session.close()
    return store.session.database


@pytest.fixture
def ceremony(ownership, lab):
    def run(database, *arguments, posture="single"):
        plan = lab.folder / f"plan{len(list(lab.folder.iterdir()))}.json"
        assert ownership("plan", database, "--out", plan, posture=posture)[0] == 0
        return ownership("apply", database, "--plan-file", plan, "--backup-taken", *arguments, posture=posture)

    return run


def state(lab, database):
    return lab.catalog(database), [
        lab.run(database, f"SELECT * FROM {table}") for table in ("shop_part", "sys_migration")
    ]


def test_the_plan_and_the_report_have_the_platforms_fields(ownership, small, lab):
    before = state(lab, small)
    status, printed = ownership("plan", small, "--out", lab.folder / "plan.json")
    plan = printed["plan"]
    assert (status, state(lab, small)) == (0, before)
    assert plan == json.loads(Path(printed["file"]).read_text())
    assert plan.keys() >= {
        "kind",
        "ceremony",
        "generatedAt",
        "database",
        "posture",
        "inventoryDigest",
        "defaultOrganization",
    }
    part = plan["tables"][0]
    assert (part["object"], part["fate"], part["physical"], part["unattributable"]) == (
        "shop_part",
        "attribution",
        "shop_part",
        [],
    )
    assert (part["rows"], part["notNull"]["willReceive"]) == ({"total": 1, "organizationNull": 1, "stamped": 0}, True)
    assert not small.url.password or small.url.password not in json.dumps(plan)

    status, printed = ownership("apply", small, "--plan-file", printed["file"], "--backup-taken")
    report = printed["report"]
    assert (status, report["complete"], report["blocking"], report["advisory"]) == (0, True, 0, 0)
    assert [(step["step"], step["status"]) for step in report["steps"]] == [(name, "done") for name in STEPS]
    assert (report["tables"][0]["attributed"], report["tables"][0]["after"]["organizationNull"]) == (1, 0)


def test_each_refusal_has_its_name_and_comes_before_any_write(ownership, small, lab):
    good = ownership("plan", small)[1]["plan"]
    before = state(lab, small)

    def reason(*flags, edits=None, posture="single"):
        lab.write("plan.json", json.dumps(good | (edits or {})))
        flags = flags or ("--plan-file", lab.folder / "plan.json", "--backup-taken")
        status, printed = ownership("apply", small, *flags, posture=posture)
        assert (status, printed["error"], state(lab, small)) == (1, "apply_refused", before)
        return printed["reason"]

    ready = ("--plan-file", lab.folder / "plan.json", "--backup-taken")
    assert reason("--backup-taken") == "plan-file-required"
    assert reason("--plan-file", lab.folder / "none.json") == "plan-file-unusable"
    assert reason(edits={"kind": "other"}) == "plan-file-unusable"
    assert reason(*ready[:2]) == "backup-unacknowledged"
    assert reason(edits={"inventoryDigest": "0"}) == "plan-digest-mismatch"
    assert reason(posture="group") == "plan-posture-mismatch"
    assert reason(posture="junk") == "bad-posture"
    assert reason(edits={"database": "other"}) == "plan-database-mismatch"
    assert reason(*ready, "--metadata-choice", "m") == "plan-conflict-mismatch"
    assert reason(*ready, "--out", lab.folder / "plan.json") == "out-exists"
    with small.connect() as other, other.transaction():
        other.execute("UPDATE sys_organization SET name = 'held'")
        status, printed = ownership("apply", small, *ready)
    assert (status, printed["reason"], state(lab, small)) == (1, "database-busy", before)

    lab.run(small, "INSERT INTO shop_part (id) VALUES ('data may change')")
    assert ownership("apply", small, *ready)[0] == 0


def test_a_database_that_cannot_be_planned_is_refused_by_name(ownership, lab, engine):
    database = lab.database(engine, "CREATE TABLE t (a integer);")
    for statement, reason in (
        ("SELECT 1", "not-an-objectstack-database"),
        ("CREATE TABLE sys_organization (id text, slug text)", "ledger-absent"),
        (
            "CREATE TABLE sys_migration (id text);\nCREATE TABLE ai_chat (organization_id text)",
            "uninventoried-platform-table",
        ),
        ("DROP TABLE ai_chat;\nCREATE TABLE sys_comment (id text, organization_id text)", "missing-column"),
    ):
        lab.run(database, statement)
        status, printed = ownership("plan", database)
        assert (status, printed["error"], printed["reason"]) == (1, "plan_refused", reason)


def test_a_supplement_gives_host_tables_a_fate_and_a_registry_lets_them_be_tightened(ownership, small, lab):
    lab.run(
        small, "CREATE TABLE cloud_note (id varchar(255) PRIMARY KEY, organization_id varchar(255), part varchar(255))"
    )
    lab.run(small, "INSERT INTO cloud_note VALUES ('n', NULL, 'p');\nUPDATE shop_part SET organization_id = 'north'")
    fates = lab.write(
        "fates.json", '[{"object": "cloud_note", "fate": "attribution", "anchors": ["parent:part->shop_part"]}]'
    )
    app = lab.write("app.toml", '[tables.cloud_note]\ncolumns = ["organization_id varchar(255)", "part varchar(255)"]')
    flags = ("--fate-supplement", fates, "--registry", app)
    ownership("plan", small, *flags, "--out", lab.folder / "plan.json", posture="group")
    status, printed = ownership(
        "apply", small, *flags, "--plan-file", lab.folder / "plan.json", "--backup-taken", posture="group"
    )
    assert (status, lab.run(small, "SELECT organization_id FROM cloud_note")) == (0, [("north",)])
    assert printed["report"]["steps"][-1]["notes"] == ["shop_part: not-declared"]
    assert "organization_id" in lab.catalog(small).tables["cloud_note"].not_null
    for bad in ('[{"object": "t", "fate": "keep"}]', '[{"object": "sys_user", "fate": "report"}]', "{}", "["):
        assert (
            ownership("plan", small, "--fate-supplement", lab.write("bad.json", bad))[1]["reason"]
            == "fate-supplement-unusable"
        )


def test_a_blocked_run_is_checkpointed_and_a_rerun_picks_up_there(ceremony, ownership, small, lab):
    lab.run(small, OWNED_OVERLAY)
    status, printed = ceremony(small)
    statuses = [step["status"] for step in printed["report"]["steps"]]
    assert (status, printed["report"]["complete"], statuses) == (1, False, ["done"] * 11 + ["blocked", "not-reached"])
    ((verified, applied, details),) = lab.run(small, "SELECT verified_at, applied_at, details FROM sys_migration")
    assert (verified, applied, list(json.loads(details)["checkpoint"]["completed"])) == (None, None, STEPS[:11])

    lab.run(small, "DROP TABLE sys_metadata")
    status, printed = ceremony(small)
    assert (status, [step["status"] for step in printed["report"]["steps"]]) == (
        0,
        ["checkpointed"] * 11 + ["done"] * 2,
    )

    lab.run(
        small,
        "UPDATE sys_migration SET details = REPLACE(details, 'inventoryDigest\": \"', 'inventoryDigest\": \"old')",
    )
    assert {step["status"] for step in ceremony(small)[1]["report"]["steps"]} == {"done"}


def test_a_voluntary_run_that_is_blocked_keeps_the_store_certified(ceremony, lab, engine):
    store = small_store(lab, engine, "shop_part")
    marker.write_birth(store)
    lab.run(store.session.database, OWNED_OVERLAY)
    assert ceremony(store.session.database)[0] == 1
    found = marker.read(store)
    assert (found.certified, "birth" in found.details) == (True, True)


def test_apply_and_boot_refuse_a_database_that_is_not_a_copy(ownership, lab):
    store = small_store(lab, "sqlite", "shop_part")
    mine = database_at(f"file:{shutil.copy(store.session.database.name, lab.folder / 'production.db')}")
    before = Path(mine.name).read_bytes()
    assert ownership("plan", mine, "--out", lab.folder / "plan.json")[0] == ownership("drift", mine)[0] == 0
    ready = ("--plan-file", lab.folder / "plan.json", "--backup-taken")
    assert ownership("apply", mine, *ready)[1]["reason"] == ownership("boot", mine)[1]["reason"] == "not-a-copy"
    assert Path(mine.name).read_bytes() == before
    assert (
        ownership("apply", mine, *ready, "--this-is-a-copy")[0] == ownership("boot", mine, "--this-is-a-copy")[0] == 0
    )


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("store", "posture"),
    [("fixture-17.4.0", "single"), pytest.param("fixture-18.0-tenants", "group", marks=pytest.mark.nightly)],
)
def test_the_printed_sql_does_what_apply_does(ownership, ceremony, clone_of, lab, engine, store, posture):
    by_apply = clone_of(store)
    ownership("boot", by_apply)
    by_hand = lab.shared.host(engine).clone(by_apply)
    status, printed = ownership("plan", by_hand, "--sql", posture=posture)
    assert (status, printed["blockers"]) == (0, [])
    assert any(statement.startswith(("CREATE UNIQUE INDEX", "ALTER TABLE")) for statement in printed["statements"])

    ceremony(by_apply, posture=posture)
    lab.run(by_hand, "".join(f"{statement};\n" for statement in printed["statements"]))

    with snapshot(by_hand, None) as left, snapshot(by_apply, None) as right:
        assert diff(left.catalog, right.catalog) == []
        found = rows.RowsCheck().run(Evidence(left, right, None, Intent()), None)
        assert [(each.code, each.table) for each in found] == [("rows.added", "sys_migration")]


def test_hidden_lists_what_no_tenant_can_reach(ownership, clone_of):
    database = clone_of("fixture-18.0.0-orphans")
    assert ownership("hidden", database)[1]["tables"] == []
    counts = {
        each["table"].partition("__r")[0]: each["count"]
        for each in ownership("hidden", database, posture="group")[1]["tables"]
    }
    assert counts == {"shop_customer": 2, "shop_order": 1, "sys_invitation": 2, "sys_activity": 2}


def test_drift_says_which_nullable_columns_the_ceremony_leaves(ownership, clone_of, engine):
    columns = ownership("drift", clone_of("fixture-18.0.0"))[1]["nullableTenantColumns"]["columns"]
    left = {each["table"] for each in columns if each["ceremony"] == "leaves"} - {"sys_activity__r20261020"}
    assert (len(columns), left) == (64, {"sys_email_template"})


STAND_IN_FOR_OS = """
import os, sqlite3, sys
from harness.ownership.cli import main

words = sys.argv[1:]
if words[0] == "serve":
    assert os.environ["OS_MIGRATE_AND_EXIT"] == "1"
    store = sqlite3.connect(os.environ["OS_DATABASE_URL"].removeprefix("file:"), isolation_level=None)
    expired = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name LIKE 'sys_activity__r2026%'"
    for name, sql in store.execute(expired).fetchall():
        store.execute(sql.replace(name, "sys_activity__r20310504"))
        store.executescript(f"DROP TABLE {name}; DROP VIEW IF EXISTS sys_activity")
        store.execute("CREATE VIEW sys_activity AS SELECT * FROM sys_activity__r20310504")
    store.close()
    sys.exit(main("boot"))
command = "drift" if words[1] == "plan" else "apply" if "--apply" in words else "plan"
sys.exit(main(command, *(word for word in words[2:] if word != "--apply")))
"""


@pytest.mark.nightly
def test_the_suite_for_the_real_os_binary_is_wired_like_ours_and_lets_a_boot_drop_old_shards(lab):
    lab.write("bin/os", f"#!{sys.executable}{STAND_IN_FOR_OS}").chmod(0o755)
    arguments = ["--config", ROOT / "examples/objectstack-18/upgrade-harness.toml", "--store", "fixture-18.0-tenants"]
    arguments += ["--store", "fixture-17.4.0"]
    path = f"{lab.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    result = lab.cli(
        "run", *arguments, "--engine", "sqlite", "--posture", "single", "--posture", "group", "--jobs", "1", PATH=path
    )
    assert result.returncode == 0, result.stdout
    assert [(cell["outcome"], cell["after"]["null_rows"]) for cell in lab.measurement()["cells"]] == [
        ("upgraded", 1),
        ("refused", 8),
        ("upgraded", 0),
        ("refused", 7),
    ]

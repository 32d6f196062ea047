"""`check` with a suite: its commands, stores, postures and declarations."""

import sqlite3
import sys

import pytest
from support.branches import SCRIPTS_SUITE, failures

from harness import api

SUITE = "upgrade-harness.toml"
CUSTOMER = "CREATE TABLE customer (id integer PRIMARY KEY, name text, fax text, phone text)"
DROP_FAX = '[[drop]]\ntable = "customer"\ncolumns = ["fax"]'
ACCEPT_FAX = '[[accept]]\ncode = "rows.column-dropped"\ntable = "customer"\nreason = "Nobody faxes."'
FAX_LOST = {"rows.column-dropped customer.fax"}


@pytest.fixture
def shop(branch):
    branch.scripts(CUSTOMER)
    branch.ship()
    return branch


def drop_fax(shop):
    shop.write("migrations/2.sql", "ALTER TABLE customer DROP COLUMN fax")


def test_a_branch_that_changes_nothing_in_the_database_passes_and_says_so(shop):
    shop.write("README", "Words.")
    measurement = shop.check()
    (cell,) = measurement.cells
    assert measurement.exit_status == 0
    assert cell.trials["check"].summary.startswith("the branch changes nothing in the database")
    assert not [found for found in cell.findings if found.needs_attention]
    assert shop.git("status", "--porcelain", "--ignored") == "?? README"


def test_a_new_migration_that_never_ran_is_no_pass(shop):
    shop.write("migrations/2.sq", "DROP TABLE customer")
    assert failures(shop.check()) == {"upgrade.no-change"}


def test_a_shipped_migration_that_was_edited_is_drift(shop):
    shop.edit("migrations/1.sql", "fax text, ", "")
    measurement = shop.check()
    assert failures(measurement) == {"drift.column-extra customer.fax"}
    assert not measurement.cells[0].trials["check"].data["changes_nothing"]


def test_it_is_strict(shop):
    shop.append("migrations/1.sql", "; CREATE UNIQUE INDEX one_name ON customer (name)")
    shop.ship()
    shop.write("migrations/2.sql", "DROP INDEX one_name")
    assert {code.partition(".")[0] for code in failures(shop.check())} == {"schema"}


def test_rows_are_aimed_at_the_change(shop):
    shop.write("migrations/2.sql", "CREATE UNIQUE INDEX one_name ON customer (name)")
    (found,) = [each for each in shop.check().cells[0].findings if each.fails]
    assert (found.code, "INSERT INTO" in found.witness) == ("upgrade.failed", True)


@pytest.mark.parametrize("declaration", [DROP_FAX, ACCEPT_FAX, f'{DROP_FAX}\nrelease = "0.1"'])
def test_a_declaration_counts_only_in_the_branch_that_adds_it(shop, declaration):
    shop.append(SUITE, declaration)
    drop_fax(shop)
    assert failures(shop.check()) == set()
    (shop.folder / "migrations/2.sql").unlink()
    shop.ship()
    assert failures(shop.check()) == set()
    drop_fax(shop)
    shop.write(SUITE, (shop.folder / SUITE).read_text().replace("Nobody", "No one").replace('["fax"]', '"fax"'))
    assert failures(shop.check()) == FAX_LOST
    shop.append(SUITE, declaration)
    assert failures(shop.check()) == set()


def test_an_added_declaration_must_come_true(shop):
    shop.write("migrations/2.sql", "ALTER TABLE customer ADD COLUMN city text")
    shop.append(SUITE, DROP_FAX)
    assert failures(shop.check()) == {"suite.idle-declaration customer.fax"}


def test_an_acceptance_of_check_stands_in_every_branch(shop):
    shop.append(SUITE, ACCEPT_FAX.replace("[[accept]]", "[[check.accept]]"))
    shop.ship()
    drop_fax(shop)
    assert failures(shop.check()) == set()


def test_recorded_stores_and_postures_run_too_and_old_declarations_hold_for_them(shop):
    (shop.folder / "stores").mkdir()
    with sqlite3.connect(shop.folder / "stores/v1.db") as old:
        old.executescript(f"""{CUSTOMER}; INSERT INTO customer VALUES (1, 'Ada', '12', '34');
            CREATE TABLE schema_migrations (version text PRIMARY KEY); INSERT INTO schema_migrations VALUES ('1')""")
    old.close()
    drop_fax(shop)
    shop.write(SUITE, f'stores = "stores"\n{SCRIPTS_SUITE}[postures.a]\n[postures.b]\n{DROP_FAX}')
    shop.ship()
    shop.write("migrations/3.sql", "ALTER TABLE customer DROP COLUMN phone")
    measurement = shop.check(jobs=1)
    assert {cell.id for cell in measurement.cells} == {f"{s}-{p}-sqlite" for s in ("base", "v1") for p in "ab"}
    assert failures(measurement) == {"rows.column-dropped customer.phone"}
    shop.append(SUITE, DROP_FAX.replace("fax", "phone"))
    assert failures(shop.check(postures=["a"])) == set()


def test_locks_and_the_old_release_are_advice_unless_asked_for(shop):
    drop_fax(shop)
    shop.append(SUITE, DROP_FAX)

    def rolling(measurement):
        return {found.severity for found in measurement.cells[0].findings if found.code.startswith("rolling.")}

    advised = shop.check()
    assert (advised.exit_status, rolling(advised), "locks" in advised.cells[0].trials) == (0, {"advice"}, True)
    assert "error" in rolling(shop.check(rolling=True))
    shop.edit(SUITE, "[subject]", "rolling = true\nlocks = false\n[subject]")
    asked = shop.check()
    assert (asked.exit_status, "locks" in asked.cells[0].trials) == (1, False)


def test_the_base_runs_the_commands_of_its_own_suite(shop):
    shop.git("mv", "migrate.py", "upgrade.py")
    shop.edit(SUITE, "migrate:", "upgrade:")
    drop_fax(shop)
    assert failures(shop.check()) == FAX_LOST


def test_a_command_can_be_given_with_no_suite(shop):
    (shop.folder / SUITE).unlink()
    shop.ship()
    drop_fax(shop)
    assert (
        failures(shop.check(upgrade=f"{sys.executable} -c 'import migrate, sys; migrate.main(sys.argv[1])' {{path}}"))
        == FAX_LOST
    )


def test_fresh_builds_the_base_where_upgrade_cannot(shop):
    only_upgrades = "import os\ndef upgrade(path):\n    assert os.path.getsize(path) > 4096\n    main(path)"
    shop.append("migrate.py", only_upgrades)
    shop.write(SUITE, SCRIPTS_SUITE.replace(":main", ":upgrade"))
    shop.ship()
    drop_fax(shop)
    with pytest.raises(api.HarnessError, match=r"(?s)cannot migrate an empty database.*AssertionError.*`install`"):
        shop.check()
    steps = '{ call = "migrate:main", args = ["{path}"] }'
    for more in (f"fresh = {steps}", f"[check]\ninstall = {steps}"):
        shop.write(SUITE, SCRIPTS_SUITE.replace(":main", ":upgrade") + more)
        assert failures(shop.check()) == FAX_LOST


def test_a_suite_can_say_what_its_models_are(shop):
    shop.write("models.py", "import sqlite3\ndef sync(path): sqlite3.connect(path).executescript('')")
    shop.append(SUITE, '[check]\nmodels = { call = "models:sync", args = ["{path}"] }')
    shop.ship()
    shop.edit("models.py", "''", "'ALTER TABLE customer ADD COLUMN city text'")
    assert failures(shop.check()) == {"drift.column-missing customer.city"}
    shop.edit("models.py", "customer", "nothing")
    assert failures(shop.check()) == {"upgrade.fresh-failed"}


def test_the_copy_has_the_installed_dependencies_and_local_settings(shop):
    shop.write(".gitignore", "node_modules\nlocal_settings.py")
    shop.write(".gitattributes", "migrations export-ignore")
    shop.append("migrate.py", "import local_settings; open('node_modules/tool')")
    shop.ship()
    shop.write("node_modules/tool", "")
    shop.write("local_settings.py", "")
    drop_fax(shop)
    assert failures(shop.check()) == FAX_LOST
    assert (shop.folder / "node_modules/tool").exists()


def test_a_copy_that_is_prepared_shares_no_dependency(shop):
    shop.write(".gitignore", "node_modules")
    shop.append("migrate.py", "open('node_modules/tool')")
    shop.ship()
    shop.write("node_modules/tool", "the branch's")
    shop.append(SUITE, '[check]\nprepare = ["mkdir node_modules", "touch node_modules/tool node_modules/old"]')
    assert failures(shop.check()) == set()
    assert [file.name for file in (shop.folder / "node_modules").iterdir()] == ["tool"]
    shop.edit(SUITE, "mkdir node_modules", "mkdir no/such")
    with pytest.raises(api.HarnessError, match=r"(?s)`mkdir no/such` exited with status 1.*No such file"):
        shop.check()


def test_reports_that_the_project_commits_are_not_replaced(shop):
    shop.write("reports/latest/measurement.json", "{}")
    shop.ship()
    assert shop.cli("check").returncode == 0
    assert shop.git("status", "--porcelain") == ""
    assert (shop.folder / ".git/upgrade-harness/measurement.md").is_file()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("check = 1\n" + SCRIPTS_SUITE, "check must be a table"),
        (SCRIPTS_SUITE + "[check]\nprepar = 'x'", "Did you mean 'prepare'"),
        (SCRIPTS_SUITE + '[check]\nprepare = "x \'y"', "cannot split"),
        (SCRIPTS_SUITE + "[check]\ninstall = 3", "check.install"),
        (SCRIPTS_SUITE + "[check]\ninstall = 'migrate'", "does not name the database"),
        (SCRIPTS_SUITE + "[check]\ntool = 'alembick'", "Did you mean 'alembic'"),
    ],
)
def test_a_bad_suite_is_refused(shop, text, says):
    shop.write(SUITE, text)
    with pytest.raises(api.InputError, match=says):
        shop.check()


@pytest.mark.parametrize(("check", "failed"), [("name IS NOT NULL", set()), ("id IS NOT NULL", {"upgrade.failed"})])
def test_a_rule_for_a_column_that_the_base_lacks_leaves_the_other_rules_in_force(shop, check, failed):
    shop.write(
        "migrations/2.sql",
        "CREATE TABLE tag (name text NOT NULL); INSERT INTO tag SELECT name FROM customer;"
        "ALTER TABLE customer ADD COLUMN city text",
    )
    for condition in (check, "city IS NULL"):
        shop.append(SUITE, f'[[generate]]\ntable = "customer"\ncheck = "{condition}"')
    assert {code.split()[0] for code in failures(shop.check())} == failed

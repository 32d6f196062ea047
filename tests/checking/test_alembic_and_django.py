"""`check` on Alembic and Django projects that have no suite file and no store."""

import pytest
from support.branches import failures
from support.projects import ACTIVATED, SECOND_MIGRATION, django_settings, engines, environment_with

from harness.api import HarnessError

ADD_CITY = 'op.add_column("customer", sa.Column("city", sa.String(40)))'
CITY = "    city = Column(String(40))"
NAME = "    name = Column(String(80))"
nightly = pytest.mark.nightly


def all_files(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and "reports" not in file.relative_to(folder).parts]
    return {file: file.read_bytes() for file in files}


def test_the_command_finds_a_lost_column_and_leaves_the_repository_as_it_was(branch):
    branch.alembic()
    branch.ship()
    branch.revision('op.drop_column("customer", "name")')
    branch.git("add", "-A")
    branch.edit("models.py", NAME, "")
    status = branch.git("status", "--porcelain")
    before = all_files(branch.folder)
    result = branch.cli("check")
    assert result.returncode == 1, result.stderr
    commit = branch.git("rev-parse", "main")
    assert result.stdout.startswith(f"Base:    {commit[:10]} (the merge base with main, as there is no remote)")
    assert "Tool:    Alembic, by alembic.ini\nEngine:  sqlite, by line " in result.stdout
    assert f"check --base {commit[:12]} --engine sqlite" in result.stdout
    (cell,) = branch.measurement()["cells"]
    assert [found["code"] for found in cell["findings"] if found["severity"] == "error"] == ["rows.column-dropped"]
    assert cell["trials"]["check"]["data"]["base"] == commit
    assert all_files(branch.folder) == before
    assert branch.git("status", "--porcelain") == status
    assert (branch.folder / "reports/latest/base-store/database.sql").is_file()


@pytest.mark.parametrize("engine", [*engines(), pytest.param("mariadb", marks=nightly)])
def test_a_sound_revision_passes_on_the_engine_of_the_settings_whose_database_is_not_touched(branch, engine):
    real = branch.database(engine)
    branch.alembic(real.placeholders()["url"])
    branch.ship()
    branch.revision(ADD_CITY, 'op.drop_column("customer", "city")')
    branch.append("models.py", CITY)
    measurement = branch.check(downgrade=True, engines=[engine] if engine == "mariadb" else [])  # its URL is MySQL's
    assert failures(measurement) == set()
    (cell,) = measurement.cells
    assert (cell.engine, cell.before.by_table["customer"].rows) == (engine, 3)
    assert "up and down equal" in cell.trials["downgrade"].summary
    assert not branch.catalog(real).tables


@nightly
@pytest.mark.parametrize("engine", engines())
def test_alembics_downgrade_is_tried_only_if_asked_for(branch, engine):
    branch.alembic()
    branch.ship()
    branch.revision(ADD_CITY)
    branch.append("models.py", CITY)
    assert failures(branch.check(engines=[engine])) == set()
    assert {code[:10] for code in failures(branch.check(engines=[engine], downgrade=True))} == {"downgrade."}


@pytest.mark.parametrize("engine", engines())
def test_an_alembic_model_change_needs_a_revision_unless_the_base_had_it(branch, engine):
    branch.alembic()
    branch.ship()
    branch.append("models.py", CITY)
    assert failures(branch.check(engines=[engine])) == {"drift.column-missing customer.city"}
    branch.ship()
    assert failures(branch.check(engines=[engine])) == set()
    branch.append("models.py", "    age = Column(Integer)")
    assert failures(branch.check(engines=[engine])) == {"drift.column-missing customer.age"}


@pytest.mark.parametrize("engine", engines())
def test_a_shipped_revision_that_is_edited_with_its_model_is_drift(branch, engine):
    branch.alembic()
    branch.ship()
    branch.edit("alembic/versions/0001_customers.py", "String(80)", "Integer()")
    branch.edit("models.py", "String(80)", "Integer()")
    assert failures(branch.check(engines=[engine])) == {"drift.column-type customer.name"}


@nightly
def test_models_that_the_base_cannot_compare_are_said_not_to_be(branch):
    branch.alembic()
    branch.edit("alembic/env.py", "= Base.metadata", "= 42")
    branch.ship()
    measurement = branch.check()
    assert failures(measurement) == set()
    assert "the models were not compared" in measurement.cells[0].trials["check"].summary


@nightly
def test_a_django_model_change_with_no_migration_is_drift(branch):
    branch.django()
    branch.ship()
    branch.append("shop/models.py", "    age = models.IntegerField()")
    assert failures(branch.check()) == {"drift.column-missing shop_customer.age"}
    assert not (branch.folder / "db.sqlite3").exists()


@pytest.mark.parametrize("engine", engines())
def test_django_with_its_own_apps_passes_a_new_model_and_fails_a_lost_field(branch, engine):
    real = branch.database(engine)
    apps = [f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")]
    branch.django({"default": django_settings(real)}, apps)
    branch.ship()
    branch.migration('migrations.CreateModel("Shelf", [("id", models.BigAutoField(primary_key=True))])')
    branch.append("shop/models.py", "class Shelf(models.Model): pass")
    measurement = branch.check(downgrade=True)
    assert (failures(measurement), measurement.cells[0].engine) == (set(), engine)
    branch.migration('migrations.RemoveField("Customer", "name")')
    branch.write("shop/models.py", "from django.db import models\nclass Customer(models.Model): pass")
    assert failures(branch.check()) == {"rows.column-dropped shop_customer.name"}
    assert not branch.catalog(real).tables


@nightly
@pytest.mark.parametrize("tool", ["alembic", "django"])
def test_it_takes_the_suite_that_init_has_just_written(branch, tool):
    getattr(branch, tool)()
    branch.write("examples/demo/alembic.ini", "[alembic]\nscript_location = .\n")  # init takes the nearer project
    branch.ship()
    branch.cli("init", PATH=ACTIVATED)
    result = branch.cli("check", PATH=ACTIVATED)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "changes nothing in the database" in result.stdout
    branch.append(
        *{"alembic": ("models.py", CITY), "django": ("shop/models.py", "    city = models.TextField()")}[tool]
    )
    assert branch.cli("check", PATH=ACTIVATED).returncode == 1
    (cell,) = branch.measurement()["cells"]
    assert [found["code"] for found in cell["findings"] if found["severity"] == "error"] == ["drift.column-missing"]


INSTALLS = {
    "a path file": ("lib", '{ "" = "lib" }', ["-e"]),
    "an import hook": ("lib", '{ shop = "lib/shop" }', ["-e"]),
    "a copy": ("src", '{ "" = "src" }', []),
}


@nightly
@pytest.mark.parametrize(("home", "folders", "flags"), INSTALLS.values(), ids=list(INSTALLS))
def test_the_base_runs_its_own_code_however_the_project_is_installed(branch, home, folders, flags):
    branch.django()
    (branch.folder / home).mkdir()
    (branch.folder / "shop").rename(branch.folder / home / "shop")
    layout = f'packages = ["shop", "shop.migrations"]\npackage-dir = {folders}'
    branch.write("pyproject.toml", f'[project]\nname = "shop"\nversion = "1"\n[tool.setuptools]\n{layout}')
    branch.write(".gitignore", ".venv\n*.egg-info\nbuild")
    branch.ship()
    branch.write(
        f"{home}/shop/migrations/0002.py",
        SECOND_MIGRATION.format(operation='migrations.RemoveField("Customer", "name")'),
    )
    branch.write(f"{home}/shop/models.py", "from django.db import models\nclass Customer(models.Model): pass")
    environment_with(branch, "django", *flags, branch.folder)
    assert failures(branch.check()) == {"rows.column-dropped shop_customer.name"}


@pytest.mark.parametrize(
    "driver", ["sqlite3", pytest.param("psycopg", marks=nightly), pytest.param("pymysql", marks=nightly)]
)
def test_a_migration_that_connects_to_the_real_database_itself_is_stopped(branch, driver):
    engine = {"sqlite3": "sqlite", "psycopg": "postgres", "pymysql": "mysql"}[driver]
    real = branch.database(engine)
    arguments = {
        "sqlite3": "{path!r}",
        "psycopg": "{dsn!r}",
        "pymysql": "host={host!r}, port={port}, user={user!r}, password={password!r}, database={database!r}",
    }[driver].format(**real.placeholders())
    branch.alembic()
    branch.append(
        "alembic/env.py",
        f"import {driver}; c = {driver}.connect({arguments}); c.cursor().execute('CREATE TABLE t (a int)'); c.commit()",
    )
    branch.ship()
    with pytest.raises(HarnessError, match=f"Stopped: the project called {driver} itself"):
        branch.check(engines=[engine])
    assert not branch.catalog(real).tables


@nightly
def test_a_library_gets_a_scratch_file_for_its_own_sqlite_database(branch):
    branch.alembic()
    branch.write("site-packages/jobs.py", "import sqlite3; sqlite3.connect('jobs.db').execute('CREATE TABLE job (a)')")
    branch.append("alembic/env.py", "import sys; sys.path.append('site-packages'); import jobs")
    branch.ship()
    assert failures(branch.check()) == set()
    assert branch.git("status", "--porcelain") == ""


@nightly
def test_a_suite_needs_only_declarations_and_a_renamed_version_table_is_a_ledger(branch):
    branch.alembic()
    branch.edit("alembic/env.py", "connection=connection,", "connection=connection, version_table='applied',")
    branch.ship()
    branch.revision('op.drop_column("customer", "name")')
    branch.edit("models.py", NAME, "")
    branch.write("upgrade-harness.toml", '[[drop]]\ntable = "customer"\ncolumns = "name"')
    assert failures(branch.check()) == set()


ROUTER = """
class Router:
    def allow_migrate(self, alias, app, **hints):
        return alias == ("logs" if app == "shop" else "default")
DATABASE_ROUTERS = [Router()]
"""


@pytest.mark.parametrize("engine", engines())
def test_a_second_django_alias_has_a_database_of_its_own_and_a_replica_has_none(branch, engine):
    real = {"default": branch.database(engine), "logs": branch.database(engine)}
    aliases = {alias: django_settings(database) for alias, database in real.items()}
    branch.django(aliases | {"replica": aliases["default"]}, ["django.contrib.sessions"])
    branch.append("site_of_ours/settings.py", ROUTER)
    branch.ship()
    branch.migration('migrations.RemoveField("Customer", "name")')
    branch.write(
        "shop/models.py", "from django.db import models\nclass Customer(models.Model):\n    age = models.IntegerField()"
    )
    (cell,) = branch.check().cells
    assert {table for table in cell.before.by_table if "migrations" not in table} == {
        "django_session",
        "logs:shop_customer",
    }
    found = {(each.code, each.database, each.object) for each in cell.findings if each.fails}
    assert found >= {("rows.column-dropped", "logs", "name"), ("drift.column-missing", "logs", "age")}
    assert {database for _, database, _ in found} == {"logs"}
    assert not any(branch.catalog(database).tables for database in real.values())

"""What the tools themselves do wrong, or need, and the steps that a tool file has beside its upgrade."""

import pytest
from support.lab import codes
from support.tool_projects import BROKEN, NOTE, Drizzle, Knex, Migration, Prisma, Rails, Typeorm, story

pytestmark = pytest.mark.nightly


@pytest.mark.parametrize(("engine", "lost"), [("sqlite", True), ("postgres", False)])
def test_knexs_alter_rebuilds_a_table_on_sqlite_and_the_cascade_deletes_its_children(lab, engine, lost):
    project = Knex(lab, engine)
    project.write(
        "migrations/20240102000000_widen.js",
        """
        exports.up = (knex) => knex.schema.alterTable("account", (t) => t.string("email", 200).notNullable().alter());
        exports.down = () => {};
        """,
    )
    cell = project.check(locks=None, rolling=None)
    assert ("rows.lost invoice" in codes(cell)) == lost, story(cell)


def test_knex_needs_its_unlock_after_a_kill_and_a_true_fault_lies_behind_it(lab):
    project = Knex(lab, "mysql")
    project.add(NOTE)
    cell = project.check(crash=True)
    assert codes(cell) >= {"crash.needed-recover", "crash.retry-failed"}, story(cell)
    assert "in the retry after `recover`" in story(cell)
    assert "Duplicate column name 'note'" in story(cell)


def test_two_of_drizzles_upgraders_both_apply_a_data_migration(lab):
    project = Drizzle(lab, "postgres")
    project.add(
        Migration("seed", ["INSERT INTO account SELECT max(id) + 1, 'admin' FROM account HAVING count(*) > 0"], [])
    )
    cell = project.check(race=True)
    assert "race.rows-differ account" in codes(cell), story(cell)


@pytest.mark.parametrize("kind", [Drizzle, Typeorm, Prisma])
def test_a_model_with_no_migration_is_drift(lab, kind):
    project = kind(lab, "sqlite" if kind is Prisma else "postgres")
    project.add_model()
    cell = project.check()
    assert codes(cell) == {"drift.table-missing coupon"}, story(cell)


def test_a_drizzle_model_passes_with_its_migration_and_fails_when_a_column_is_renamed_without_one(lab):
    project = Drizzle(lab, "sqlite")
    project.add_model()
    project.generate()
    cell = project.check()
    assert cell.verdict == "pass", story(cell)
    project.commit()
    project.add_model("code")
    cell = project.check()
    assert codes(cell) == {"upgrade.fresh-failed"}, story(cell)


def test_a_rails_schema_file_that_lags_behind_the_migrations_is_drift(lab):
    project = Rails(lab, "postgres")

    def migrate_as_a_developer():
        url = lab.database("postgres").placeholders()["dsn"]
        project.run("ruby", "bin/rails", "db:migrate", DATABASE_URL=url)

    migrate_as_a_developer()
    project.commit()
    project.add(NOTE)
    assert "drift.column-extra account" in codes(project.check())
    migrate_as_a_developer()
    cell = project.check()
    assert cell.verdict == "pass", story(cell)


def test_a_failure_behind_a_spinner_shows_the_databases_error_and_no_escapes(lab):
    project = Drizzle(lab, "postgres")
    project.add(BROKEN)
    told = story(project.check())
    assert 'The database said: relation "nowhere" does not exist' in told
    assert "\x1b" not in told


def test_the_suite_that_init_writes_runs_on_a_recorded_store(lab):
    project = Drizzle(lab, "sqlite")
    assert lab.cli("init").returncode == 0
    populate = "node on_database.cjs {dsn} node_modules/.bin/drizzle-kit migrate"
    recorded = lab.cli("record", "--populate", populate, "--engine", "sqlite", "--out", "stores/v1")
    assert recorded.returncode == 0, recorded.stderr
    project.add(NOTE)
    run = lab.cli("run")
    assert run.returncode == 0, run.stdout + run.stderr
    assert not lab.catalog(project.real).tables

"""What `init` writes for Alembic and Django judges their upgrades, and never reaches the project's own database."""

import re
import shlex
import subprocess
import sys

import pytest
from support.projects import (
    ACTIVATED,
    SECOND_MIGRATION,
    SECOND_REVISION,
    alembic_project,
    django_project,
    django_settings,
    engines,
    environment_with,
)

from harness.tools import FOLDER

ADD_CITY = 'op.add_column("customer", sa.Column("city", sa.String(40)))'


def record_as_init_says(lab, engine, **words):
    (line,) = re.findall(r"upgrade-harness (record --populate .*)", lab.cli("init", PATH=ACTIVATED).stdout)
    for word, value in {**words, "--engine postgres": f"--engine {engine}", "RELEASE": "v1"}.items():
        line = line.replace(word, value)
    result = lab.cli(*shlex.split(line), engines=[engine], PATH=ACTIVATED)
    assert result.returncode == 0, result.stderr


def complaints(lab, engine):
    result = lab.cli("run", engines=[engine], PATH=ACTIVATED)
    (cell,) = lab.measurement()["cells"]
    assert cell["outcome"] == "upgraded", result.stdout
    return {f"{found['code']} {found['table']}" for found in cell["findings"] if found["severity"] != "note"}


def redirected(lab, database, *words, python=sys.executable):
    script = lab.write("on_database.py", (FOLDER / "on_database.py").read_bytes())
    command = [python, script, database.placeholders()["url"], *words]
    return subprocess.run(command, cwd=lab.folder, env=lab.environment(), capture_output=True, text=True)


def tables(lab, database):
    return set(lab.catalog(database).tables)


@pytest.mark.parametrize("engine", engines())
def test_alembic_is_caught_losing_a_column(lab, engine):
    real = lab.database(engine)
    alembic_project(lab, real.placeholders()["url"], f'{ADD_CITY}; op.drop_column("customer", "name")')
    record_as_init_says(lab, engine, REVISION="0001", SEED="seed")
    assert complaints(lab, engine) == {"rows.column-dropped customer"}
    assert tables(lab, real) == set()


@pytest.mark.parametrize("engine", engines())
def test_django_is_caught_losing_a_column(lab, engine):
    real = lab.database(engine)
    django_project(lab, {"default": django_settings(real)})
    record_as_init_says(lab, engine, FIXTURE="demo.json")
    lab.write(
        "shop/migrations/0002.py", SECOND_MIGRATION.format(operation='migrations.RemoveField("Customer", "name")')
    )
    lab.write("shop/models.py", "from django.db import models\nclass Customer(models.Model): pass")
    assert complaints(lab, engine) == {"rows.column-dropped shop_customer"}
    assert tables(lab, real) == set()


@pytest.mark.parametrize("engine", engines())
def test_alembic_passes_when_it_ends_at_the_models_and_not_otherwise(lab, engine):
    alembic_project(lab, lab.database("postgres").placeholders()["dsn"], ADD_CITY)
    record_as_init_says(lab, engine, REVISION="0001", SEED="seed")
    assert complaints(lab, engine) == set()
    suite = lab.folder / "upgrade-harness.toml"
    suite.write_text(re.sub(r"\nfresh = .*", "", suite.read_text()).replace("# fresh =", "fresh ="))
    assert complaints(lab, engine) == {"drift.column-extra customer"}
    lab.write("models.py", (lab.folder / "models.py").read_text() + "    city = Column(String(40))\n")
    assert complaints(lab, engine) == set()


@pytest.mark.parametrize("engine", engines())
def test_django_passes_a_sound_upgrade_with_its_own_apps_installed(lab, engine):
    apps = [f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")]
    django_project(lab, {"default": django_settings(lab.database("sqlite"))}, apps)
    record_as_init_says(lab, engine, FIXTURE="demo.json")
    operation = 'migrations.AddField("Customer", "city", models.CharField(max_length=40, default=""))'
    lab.write("shop/migrations/0002.py", SECOND_MIGRATION.format(operation=operation))
    models = lab.folder / "shop/models.py"
    models.write_text(models.read_text() + '    city = models.CharField(max_length=40, default="")\n')
    assert complaints(lab, engine) == set()
    models.write_text(models.read_text() + "    age = models.IntegerField()\n")
    assert complaints(lab, engine) == {"drift.column-missing shop_customer"}


ENV = """
from alembic import context
{setup}
with engine.connect() as connection:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()
"""
OWN_WAYS = {
    "overrides the ini": "import sqlalchemy as sa; context.config.set_main_option('sqlalchemy.url', URL); engine = sa.engine_from_config(context.config.get_section('alembic'))",
    "makes its own engine": "from sqlalchemy.engine import create_engine; engine = create_engine(URL, pool_size=3)",
    "has a creator": "import sqlalchemy as sa, psycopg; engine = sa.create_engine('postgresql+psycopg://', creator=lambda: psycopg.connect(DSN))",
    "names it in options": "import sqlalchemy as sa; engine = sa.create_engine(URL + '?dbname=' + NAME, connect_args={'dbname': NAME})",
    "listens to every engine": "import sqlalchemy as sa; sa.event.listen(sa.Engine, 'do_connect', lambda d, r, a, named: named.update(dbname=NAME)); engine = sa.create_engine(URL)",
}


@pytest.mark.parametrize("setup", OWN_WAYS.values(), ids=list(OWN_WAYS))
def test_an_env_that_finds_the_database_its_own_way_is_redirected(lab, setup):
    real, scratch = lab.database("postgres"), lab.database("postgres")
    alembic_project(lab, "")
    names = "URL, DSN, NAME = {url!r}, {dsn!r}, {database!r}\n".format(**real.placeholders())
    lab.write("alembic/env.py", ENV.format(setup=names + setup))
    result = redirected(lab, scratch, "alembic", "upgrade", "heads")
    assert (tables(lab, scratch), tables(lab, real)) == ({"alembic_version", "customer"}, set()), result.stderr


def test_a_sqlalchemy_engine_keeps_its_search_path(lab):
    real, scratch = lab.database("postgres"), lab.database("postgres", "CREATE SCHEMA shop;")
    alembic_project(lab, real.placeholders()["url"] + "?options=-csearch_path=shop")
    result = redirected(lab, scratch, "alembic", "upgrade", "heads")
    assert tables(lab, scratch) == {"shop.alembic_version", "shop.customer"}, result.stderr


def test_every_django_alias_is_redirected_and_only_options_that_name_no_place_are_kept(lab):
    real, scratch = lab.database("mysql"), lab.database("mysql")
    options = {"database": real.name, "init_command": "SET @kept = 42"}
    django_project(lab, {alias: django_settings(real) | {"OPTIONS": options} for alias in ("default", "replica")})
    code = (
        "from django.db import connections; connections['replica'].cursor().execute('CREATE TABLE t AS SELECT @kept')"
    )
    result = redirected(lab, scratch, "manage.py", "shell", "-c", code)
    assert result.returncode == 0, result.stderr
    assert (lab.run(scratch, "SELECT * FROM t;"), tables(lab, real)) == ([(42,)], set())


def test_a_command_that_fails_stops_those_after_it(lab):
    lab.write("first.py", "raise SystemExit(0)")
    lab.write("second.py", "raise SystemExit(7)")
    lab.write("third.py", "print('reached')")
    result = redirected(lab, lab.database("sqlite"), "first.py", "then", "second.py", "then", "third.py")
    assert (result.returncode, result.stdout) == (7, "")


def test_a_module_that_is_not_installed_is_named(lab):
    result = redirected(lab, lab.database("sqlite"), "no_such_tool", "upgrade")
    assert result.returncode == 1
    assert result.stderr.startswith(f"{sys.executable} has no module no_such_tool. Activate")


def test_an_engine_that_it_cannot_redirect_to_is_refused(lab):
    result = redirected(lab, lab.database("libsql"), "alembic", "upgrade", "heads")
    assert (result.returncode, result.stderr[:6]) == (1, "Usage:")


@pytest.mark.parametrize("engine", engines())
def test_a_project_on_sqlalchemy_1_4_runs_in_its_own_environment(lab, engine):
    real = lab.database("postgres")
    environment_with(lab, "sqlalchemy<2", "alembic<1.9", "psycopg2-binary", "pymysql[rsa]")
    alembic_project(lab, real.placeholders()["dsn"], ADD_CITY)
    lab.write("models.py", "from sqlalchemy.orm import declarative_base\nBase = declarative_base()")
    record_as_init_says(lab, engine, REVISION="0001", SEED="seed")
    assert (complaints(lab, engine), tables(lab, real)) == (set(), set())


@pytest.mark.parametrize("engine", engines())
def test_alembics_async_template_is_redirected(lab, engine):
    real, scratch = lab.database("postgres"), lab.database(engine)
    python = environment_with(lab, "sqlalchemy[asyncio]", "alembic", "asyncpg", "aiosqlite", "aiomysql[rsa]")
    alembic_project(lab, real.placeholders()["url"].replace("+psycopg", "+asyncpg"))
    (template,) = lab.folder.glob(".venv/lib/*/site-packages/alembic/templates/async/env.py")
    lab.write("alembic/env.py", template.read_text())
    result = redirected(lab, scratch, "alembic", "upgrade", "heads", python=python)
    assert (tables(lab, scratch), tables(lab, real)) == ({"alembic_version", "customer"}, set()), result.stderr


@pytest.mark.parametrize("engine", engines())
def test_flask_migrate(lab, engine):
    real = lab.database("postgres")
    python = environment_with(lab, "flask-migrate", "psycopg[binary]", "pymysql[rsa]")
    url = real.placeholders()["url"]
    app = "import flask, flask_migrate, flask_sqlalchemy\napp = flask.Flask(__name__)\n"
    lab.write(
        "app.py",
        f"{app}app.config['SQLALCHEMY_DATABASE_URI'] = {url!r}\nflask_migrate.Migrate(app, flask_sqlalchemy.SQLAlchemy(app))",
    )
    subprocess.run([python, "-m", "flask", "db", "init"], cwd=lab.folder, check=True)
    first = 'op.create_table("customer", sa.Column("name", sa.String(9)), sa.Column("age", sa.Integer))'
    lab.write("migrations/versions/1.py", SECOND_REVISION.format(body=first).replace('"0002", "0001"', '"0001", None'))
    lab.write("migrations/versions/2.py", SECOND_REVISION.format(body='op.drop_column("customer", "name")'))
    lab.write(
        "seed.py",
        f"import sqlalchemy as sa\nwith sa.create_engine({url!r}).begin() as c: c.execute(sa.text(\"INSERT INTO customer VALUES ('Ada', 36)\"))",
    )
    record_as_init_says(lab, engine, REVISION="0001", SEED="seed")
    assert (complaints(lab, engine), tables(lab, real)) == ({"rows.column-dropped customer"}, set())

"""What the tool files make of a project's files. No tool runs here."""

import re

import pytest
from support.lab import ROOT
from support.manual import blocks

from harness.errors import InputError
from harness.suite.ledgers import is_known_ledger
from harness.suite.model import Suite
from harness.tools.installed import installed_tools
from harness.tools.noticing import find_projects
from harness.validation import validate


def schema(*lines):
    text = "\n".join(['datasource db {\n  provider = "mysql"', *lines, "}"])
    return {"package.json": "{}", "prisma/schema.prisma": text}


def prisma_config(text):
    return schema() | {"prisma.config.ts": f"export default defineConfig({{\n  {text}\n}});"}


def rails(text, **more):
    return {"bin/rails": "", "config/database.yml": f"default: &default\n  adapter: mysql2\n\n{text}\n", **more}


def sequelize(settings):
    return {".sequelizerc": "", "config/config.json": f'{{"development": {{\n"dialect": "mysql",\n{settings}}}}}'}


# Each is a project on MySQL, but for the one tool that has no other engine than PostgreSQL.
PROJECTS = {
    "knex": {"knexfile.ts": "export default { client: 'mysql2' };"},
    "drizzle": {"drizzle.config.ts": "export default { dialect: 'mysql' };"},
    "typeorm": {"package.json": '{"typeorm": "0.3"}', "src/db/source.ts": "new DataSource({ type: 'mysql' })"},
    "sequelize": sequelize('"host": "db"'),
    "kysely": {"package.json": '{"migrate": "tsx src/migrate.ts", "kysely": "0.28", "mysql2": "3"}'},
    "node-pg-migrate": {"package.json": '{"node-pg-migrate": "8", "kysely": "0.28", "migrate": "node a.js"}'},
    "prisma": schema('url = env("DATABASE_URL")'),
    "dbmate": {"db/migrations/1_a.sql": "-- migrate:up", ".env": "DATABASE_URL=mysql://db/shop"},
    "rails": rails("test:\n  <<: *default"),
    "liquibase": {"liquibase.properties": "changeLogFile: log.xml\nurl: jdbc:mysql://db/shop"},
    "sqitch": {"sqitch.conf": "[core]\n  engine = mysql"},
    "flyway": {"flyway.conf": "flyway.url=jdbc:mysql://db/shop"},
    "goose": {"db/migrations/1_a.sql": "-- +goose Up", "go.mod": "require github.com/go-sql-driver/mysql v1"},
    "golang-migrate": {"migrations/1_a.up.sql": "", "go.mod": "require github.com/go-sql-driver/mysql v1"},
    "entity-framework": {"Shop.csproj": "Pomelo.EntityFrameworkCore.MySql", "Migrations/ShopModelSnapshot.cs": ""},
}


@pytest.fixture
def found(tmp_path):
    def find(files, folder=""):
        for name, text in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(text)
        (project,) = find_projects(tmp_path)
        return project

    return find


def test_every_tool_has_a_project_here_and_a_row_in_the_manual():
    tools, manual = installed_tools(), (ROOT / "docs/tools.md").read_text()
    assert tools.keys() == {*PROJECTS, "alembic", "django"}
    for key, tool in tools.items():
        rows = re.findall(rf"^\| `{key}` \|.*", manual, re.M)
        assert rows, key
        assert any("Untried" in row for row in rows) == bool(tool.untried), key


@pytest.mark.parametrize("folder", ["", "the api"])
@pytest.mark.parametrize("key", PROJECTS)
def test_a_project_shows_its_tool_and_its_engine_and_makes_a_whole_suite(found, key, folder):
    project = found(PROJECTS[key], folder)
    assert (project.tool.key, project.engine()[0]) == (key, "postgres" if key == "node-pg-migrate" else "mysql")
    subject = project.subject(project.tool.folder, dict.fromkeys(project.tool.base, ("1",)))
    assert "$" not in str(subject)
    suite = validate(Suite, {"subject": subject}, key)
    assert [suite.problem_on(engine) for engine in project.tool.engines if suite.problem_on(engine)] == []
    assert any("untried" in note for note in project.notes()) == bool(project.tool.untried)


@pytest.mark.parametrize("key", PROJECTS)
def test_init_copies_every_helper_that_its_commands_name(found, key):
    project = found(PROJECTS[key])
    commands = str([project.subject(project.tool.folder), project.models(project.tool.folder)])
    assert set(re.findall(r"/files/([\w.]+)", commands)) == set(project.tool.helpers)


@pytest.mark.parametrize(
    ("refused", "twin"),
    [
        (schema('url = "mysql://db/shop"'), schema('// url = "mysql://db/shop"', 'url = env("A")')),
        (schema('url = env("A")', 'directUrl="mysql://db/shop"'), schema('url = env("A")', 'directUrl=env("B")')),
        (prisma_config('datasource: { url: "file:dev.db" }'), prisma_config('datasource: { url: env("A") }')),
        (prisma_config("datasource: { url }"), prisma_config('datasource: {\nurl: process.env["A"],\n}')),
        (prisma_config("datasource,"), prisma_config('datasource: { url: process.env.A ?? "file:dev.db" }')),
        (prisma_config("datasource: { ...own }"), prisma_config("datasource: { url: process.env.A! }")),
        (prisma_config('datasource: { url: process.env.CI ? "a" : "b" }'), prisma_config("// datasource")),
        (prisma_config("a: dotenv.config({ override: true })"), prisma_config("a: dotenv.config()")),
        (rails("test:\n  url: mysql2://db/shop"), rails("production:\n  url: mysql2://db/shop")),
        (rails("test:\n  url: <%= secrets.url %>"), rails('test:\n  url: <%= ENV["A"] %>')),
        (rails("test:\n  primary:\n    <<: *default"), rails("test:\n  pool: 1\nproduction:\n  a:\n    <<: *default")),
        (
            rails("", **{"db/migrate/1_a.rb": "Old.establish_connection :old"}),
            rails("", **{"db/migrate/1_a.rb": "# establish_connection"}),
        ),
        (sequelize('"migrationStorage": "json"'), sequelize('"migrationStorage": "sequelize"')),
        (
            PROJECTS["entity-framework"] | {"Program.cs": "db.Database.Migrate();"},
            PROJECTS["entity-framework"] | {"Program.cs": "app.Run();"},
        ),
    ],
)
def test_settings_that_cannot_be_pointed_at_our_database_are_refused(found, refused, twin):
    project = found(refused)
    with pytest.raises(InputError, match=r"^[\w./]+: It"):
        project.subject(project.tool.folder)
    assert found(twin).subject(project.tool.folder)["upgrade"]


@pytest.mark.parametrize(
    ("files", "value"),
    [
        (schema('url = env("A")', 'directUrl = env("OWN")'), "{dsn}"),
        (prisma_config('datasource: { url: process.env["OWN"] }'), "{dsn}"),
        (rails('test:\n  url: <%= ENV.fetch("OWN") { "mysql2://db/shop" } %>'), "mysql2://{user}:"),
        (sequelize('"use_env_variable": "OWN"'), "{dsn}"),
    ],
)
def test_a_variable_that_the_settings_read_gets_our_address(found, files, value):
    project = found(files)
    suite = validate(Suite, {"subject": project.subject(project.tool.folder)}, "a test")
    assert suite.variables("default", "mysql")["OWN"].startswith(value)


@pytest.mark.parametrize("script", ["docker compose exec api migrate", "node a.js && psql -f a.sql", "bun a.ts"])
def test_a_kysely_script_that_node_does_not_run_is_not_taken(tmp_path, script):
    (tmp_path / "package.json").write_text(f'{{"migrate": "{script}", "kysely": "0.28"}}')
    assert find_projects(tmp_path) == []


def test_an_applications_own_table_is_not_taken_for_sqitchs(lab):
    columns = "change_id text, type text, dependency text, dependency_id text"
    database = lab.database("sqlite", f"CREATE TABLE dependencies ({columns});\nCREATE TABLE tags (tag_id text);")
    assert [table.name for table in lab.catalog(database).tables.values() if is_known_ledger(table)] == ["dependencies"]


def test_the_manuals_example_is_a_tool_that_a_package_can_add(found, tmp_path, monkeypatch):
    package = tmp_path / ".installed"
    (package / "shift-1.dist-info").mkdir(parents=True)
    (package / "shift-1.dist-info/entry_points.txt").write_text("[upgrade_harness.tools]\nshift = shift_harness:FOLDER")
    (package / "shift-1.dist-info/METADATA").write_text("Name: shift")
    (package / "shift_harness.py").write_text(f"FOLDER = {str(package)!r}")
    (package / "shift.toml").write_text(blocks("tools.md", "toml")[1])
    monkeypatch.syspath_prepend(package)
    project = found({"shift.ini": "table = log\nurl = sqlite:///a.db"})
    assert (project.engine()[0], project.unknown_ledgers()) == ("sqlite", ["log"])
    assert project.subject(package, {"last": ["7"]})["downgrade"] == "shift --config shift.ini down --to 7 --url {dsn}"

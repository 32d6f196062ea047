"""A small project for each migration tool, in a git repository. Its settings name a database that must stay empty."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import api
from support import tool_installs


@dataclass(frozen=True)
class Migration:
    name: str
    up: list[str]
    down: list[str]


SHOP = Migration(
    "shop",
    [
        "CREATE TABLE account (id integer NOT NULL PRIMARY KEY, email varchar(100) NOT NULL)",
        "CREATE TABLE invoice (id integer NOT NULL PRIMARY KEY, account_id integer NOT NULL, cents integer NOT NULL, "
        "CONSTRAINT invoice_account_id_fkey FOREIGN KEY (account_id) REFERENCES account (id) "
        "ON DELETE CASCADE ON UPDATE CASCADE)",
    ],
    ["DROP TABLE invoice", "DROP TABLE account"],
)
NOTE = Migration("note", ["ALTER TABLE account ADD COLUMN note text"], ["ALTER TABLE account DROP COLUMN note"])
PAID = Migration("paid", ["ALTER TABLE invoice ADD COLUMN paid integer"], ["ALTER TABLE invoice DROP COLUMN paid"])
PURGE = Migration("purge", ["DELETE FROM invoice"], ["SELECT 1"])
BROKEN = Migration("broken", ["ALTER TABLE nowhere ADD COLUMN a integer"], ["SELECT 1"])


class Project:
    engines = ("sqlite", "postgres", "mysql")
    packages = ()  # from npm
    downgrades_on = ("sqlite",)  # the other engines too where its commands differ

    def __init__(self, lab, engine, installed=tool_installs.ALL):
        self.lab, self.engine, self.folder, self.added = lab, engine, lab.folder, []
        self.real = lab.database(engine)
        self.address = self.real.placeholders()
        self.write(".gitignore", "node_modules\n.env\nlog\ntmp\n")
        if self.packages:
            (self.folder / "node_modules").symlink_to(tool_installs.node_modules(installed))
            self.write_package()
        self.git("init", "--quiet", "--initial-branch=main")
        self.start()
        self.add(SHOP)
        self.commit()

    def write(self, name, text):
        return self.lab.write(name, text)

    def write_package(self, **more):
        self.write("package.json", json.dumps({"dependencies": dict.fromkeys(self.packages, "*"), **more}, indent=1))

    def git(self, *words):
        return self.run("git", "-c", "user.name=Test", "-c", "user.email=test@localhost", *words)

    def run(self, *words, **variables):
        done = subprocess.run(words, cwd=self.folder, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--no-gpg-sign", "--message=Release")

    def add(self, *migrations):
        for migration in migrations:
            self.added.append(migration)
            self.write_migration(f"2024010100000{len(self.added)}", migration)

    def check(self, **options):
        """Of what is not committed yet."""
        before = self.git("status", "--porcelain", "--untracked-files=all"), self.git("diff")
        options = {"locks": False, "rolling": False} | options
        try:
            (cell,) = api.check(base="HEAD", folder=self.folder, pool=self.lab.shared, **options).cells
        finally:
            assert not self.lab.catalog(self.real).tables
        assert cell.engine == self.engine
        assert (self.git("status", "--porcelain", "--untracked-files=all"), self.git("diff")) == before
        return cell

    def by_engine(self, sqlite, postgres, mysql):
        return {"sqlite": sqlite, "postgres": postgres}.get(self.engine, mysql)

    @property
    def login(self):
        parts = {name: self.address[name] for name in ("host", "user", "password", "database")}
        return parts | {"port": int(self.address["port"] or 0)}


def story(cell):
    return "\n".join(f"{found.code} {found.table}: {found.message}" for found in cell.findings)


def _script(statements):
    return "".join(f"{statement};\n" for statement in statements)


def _each(statements, call):
    return f"{{ for (const sql of {json.dumps(statements)}) await {call}; }}"


class Knex(Project):
    packages = ("knex",)
    downgrades_on = Project.engines

    def start(self):
        client = self.by_engine("better-sqlite3", "pg", "mysql2")
        connection = json.dumps({"filename": self.address["path"]} if self.engine == "sqlite" else self.login)
        self.write(
            "knexfile.js",
            f"""
            module.exports = {{
              development: {{ client: "better-sqlite3", connection: {connection}, useNullAsDefault: true }},
              production: {{ client: "{client}", connection: {connection}, migrations: {{ directory: "migrations" }} }},
            }};
            """,
        )

    def write_migration(self, number, migration):
        up, down = (_each(statements, "knex.raw(sql)") for statements in (migration.up, migration.down))
        text = f"exports.up = async (knex) => {up};\nexports.down = async (knex) => {down};\n"
        self.write(f"migrations/{number}_{migration.name}.js", text)


class Dbmate(Project):
    packages = ("dbmate",)

    def start(self):
        self.write(".env", "DATABASE_URL=" + self.address["dsn"])

    def write_migration(self, number, migration):
        text = f"-- migrate:up\n{_script(migration.up)}\n-- migrate:down\n{_script(migration.down)}"
        self.write(f"db/migrations/{number}_{migration.name}.sql", text)


class Drizzle(Project):
    packages = ("drizzle-kit", "drizzle-orm")
    downgrades_on = ()

    def start(self):
        url = self.address["uri" if self.engine == "sqlite" else "dsn"]
        self.write("schema.ts", "export {};")
        self.write(
            "drizzle.config.ts",
            f"""
            import {{ defineConfig }} from "drizzle-kit";
            export default defineConfig({{
              dialect: "{self.by_engine("sqlite", "postgresql", "mysql")}",
              schema: "./schema.ts",
              out: "./drizzle",
              dbCredentials: {{ url: "{url}" as string }},
            }});
            """,
        )

    def write_migration(self, number, migration):
        entries = [
            {"idx": index, "version": "7", "when": 1704067200000 + index, "tag": each.name, "breakpoints": True}
            for index, each in enumerate(self.added)
        ]
        self.write("drizzle/meta/_journal.json", json.dumps({"version": "7", "entries": entries}))
        self.write(f"drizzle/{migration.name}.sql", ";\n--> statement-breakpoint\n".join(migration.up))

    def generate(self):
        self.run("node_modules/.bin/drizzle-kit", "generate")

    def add_model(self, column="id"):
        kind = self.by_engine("sqlite", "pg", "mysql")
        self.write(
            "schema.ts",
            f"""
            import {{ {kind}Table, text }} from "drizzle-orm/{kind}-core";
            export const coupon = {kind}Table("coupon", {{ {column}: text() }});
            """,
        )


class Typeorm(Project):
    """In TypeScript on SQLite, and in JavaScript, which starts sooner, on the servers."""

    packages = ("typeorm",)

    @property
    def suffix(self):
        return self.by_engine("ts", "mjs", "mjs")

    def start(self, entities=""):
        login = self.login | {"username": self.address["user"]}
        del login["user"]
        options = json.dumps({"database": self.address["path"]} if self.engine == "sqlite" else login)
        self.write(
            "tsconfig.json",
            '{"compilerOptions": {"module": "commonjs", "target": "es2021"}, "ts-node": {"transpileOnly": true}}',
        )
        self.write(
            f"src/data-source.{self.suffix}",
            f"""
            import {{ DataSource, EntitySchema }} from "typeorm";
            export const source = new DataSource({{
              type: "{self.by_engine("better-sqlite3", "postgres", "mysql")}",
              ...{options},
              entities: [{entities}],
              migrations: ["src/migrations/*.{self.suffix}"],
            }});
            """,
        )

    def write_migration(self, number, migration):
        up, down = (_each(statements, "runner.query(sql)") for statements in (migration.up, migration.down))
        text = f"export class {migration.name}{number[1:]} {{ async up(runner) {up} async down(runner) {down} }}"
        self.write(f"src/migrations/{number[1:]}-{migration.name}.{self.suffix}", text)

    def add_model(self):
        self.start('new EntitySchema({ name: "coupon", columns: { id: { type: Number, primary: true } } })')


class Sequelize(Project):
    packages = ("sequelize", "sequelize-cli")
    downgrades_on = ("sqlite", "mysql")

    def start(self):
        settings = self.login | {"username": self.address["user"], "storage": self.address["path"]}
        settings["dialect"] = self.by_engine("sqlite", "postgres", "mysql")
        self.write("config/config.json", json.dumps({"development": settings}, indent=1))
        self.write(
            "models.js",
            'module.exports = new (require("sequelize"))(require("./config/config.json").development);',
        )

    def write_migration(self, number, migration):
        """Its way up goes through the application's own connection, as a data migration's often does."""
        up, down = _each(migration.up, "own.query(sql)"), _each(migration.down, "given.sequelize.query(sql)")
        text = f'const own = require("../models");\nmodule.exports = {{ async up() {up}, async down(given) {down} }};'
        self.write(f"migrations/{number}-{migration.name}.js", text)


class Kysely(Project):
    packages = ("kysely",)
    downgrades_on = ()

    @property
    def dialect(self):
        url = json.dumps(self.address["dsn"])
        return self.by_engine(
            f'new kysely.SqliteDialect({{ database: new driver("{self.address["path"]}") }})',
            f"new kysely.PostgresDialect({{ pool: new driver.Pool({{ connectionString: {url} }}) }})",
            f"new kysely.MysqlDialect({{ pool: driver.createPool({url}) }})",
        )

    @property
    def imports(self):
        driver = self.by_engine("better-sqlite3", "pg", "mysql2")
        self.packages = (*self.packages, driver)
        return f'import * as kysely from "kysely"; import driver from "{driver}";'

    def start(self):
        self.write(
            "migrate.mjs",
            f"""
            {self.imports}
            import fs from "node:fs/promises";
            import path from "node:path";
            const db = new kysely.Kysely({{ dialect: {self.dialect} }});
            const provider = new kysely.FileMigrationProvider({{ fs, path, migrationFolder: path.resolve("migrations") }});
            const {{ error }} = await new kysely.Migrator({{ db, provider }}).migrateToLatest();
            await db.destroy();
            if (error) throw error;
            """,
        )
        self.write_package(scripts={"db:migrate": "node migrate.mjs"})

    def write_migration(self, number, migration):
        up = _each(migration.up, "kysely.sql.raw(sql).execute(db)")
        text = f'import * as kysely from "kysely";\nexport async function up(db) {up}'
        self.write(f"migrations/{number}_{migration.name}.mjs", text)


class KyselyCtl(Kysely):
    engines = ("sqlite",)

    def start(self):
        config = f'{{ dialect: {self.dialect}, migrations: {{ migrationFolder: "migrations", allowJS: true }} }}'
        self.write("kysely.config.ts", f"{self.imports}\nexport default {config};")
        self.write_package()


class NodePgMigrate(Project):
    engines = downgrades_on = ("postgres",)
    packages = ("node-pg-migrate",)

    def start(self):
        self.write("db.json", json.dumps({"url": self.address["dsn"]}))
        self.write_package(scripts={"migrate": "node-pg-migrate -m db/changes -t history -f db.json"})

    def write_migration(self, number, migration):
        text = f"-- Up Migration\n{_script(migration.up)}\n-- Down Migration\n{_script(migration.down)}"
        self.write(f"db/changes/{number[1:]}_{migration.name}.sql", text)


class Prisma(Project):
    """With the WebAssembly engine that its package holds, which works only on SQLite."""

    engines = ("sqlite",)
    packages = ("prisma",)
    downgrades_on = ()

    def start(self):
        url = self.address["uri"]
        self.write(".env", f"SHOP_URL={url}\nDIRECT_URL={url}\n")
        self.write(
            "prisma.config.ts",
            """
            import "dotenv/config";
            import { PrismaBetterSQLite3 } from "@prisma/adapter-better-sqlite3";
            export default {
              experimental: { adapter: true },
              engine: "js",
              adapter: async () => new PrismaBetterSQLite3({ url: process.env.DIRECT_URL }),
            };
            """,
        )

    def write_migration(self, number, migration):
        self.write(f"prisma/migrations/{number}_{migration.name}/migration.sql", _script(migration.up))
        self.write_schema()

    def add_model(self):
        self.write_schema("model coupon {\nid Int @id\n}")

    def write_schema(self, more=""):
        self.write(
            "prisma/schema.prisma",
            f"""
            generator client {{
              provider = "prisma-client-js"
              engineType = "client"
            }}
            datasource db {{
              provider = "sqlite"
              url = env("SHOP_URL")
              directUrl = env("DIRECT_URL")
            }}
            model account {{
              id Int @id
              email String
              {"note String?" if NOTE in self.added else ""}
              invoices invoice[]
            }}
            model invoice {{
              id Int @id
              account_id Int
              cents Int
              {"paid Int?" if PAID in self.added else ""}
              account account @relation(fields: [account_id], references: [id], onDelete: Cascade)
            }}
            {more}
            """,
        )


class Rails(Project):
    def start(self):
        tool_installs.from_debian("ruby-railties", "ruby-activerecord", "ruby-sqlite3", "ruby-pg", "ruby-mysql2")
        settings = self.login | {"username": self.address["user"]}
        settings["adapter"] = self.by_engine("sqlite3", "postgresql", "mysql2")
        lines = "".join(f"  {name}: {json.dumps(value)}\n" for name, value in settings.items() if name != "user")
        self.write("config/database.yml", f"development: &usual\n{lines}\ntest:\n  <<: *usual\n")
        self.write(
            "bin/rails",
            'APP_PATH = File.expand_path("../config/application", __dir__)\ngem "railties"\nrequire "rails/commands"',
        )
        self.write("Rakefile", 'require_relative "config/application"\nRails.application.load_tasks')
        self.write("config.ru", "")
        self.write("config/environment.rb", 'require_relative "application"\nRails.application.initialize!')
        self.write(
            "config/application.rb",
            """
            require "logger"
            require "rails"
            require "active_record/railtie"
            module Store
              class Application < Rails::Application
                config.load_defaults 6.1
                config.eager_load = false
              end
            end
            """,
        )

    def write_migration(self, number, migration):
        up, down = (f"{json.dumps(each)}.each {{ |sql| execute sql }}" for each in (migration.up, migration.down))
        text = f"class {migration.name.title()} < ActiveRecord::Migration[6.1]\ndef up() {up} end\ndef down() {down} end\nend"
        self.write(f"db/migrate/{number}_{migration.name}.rb", text)


class Liquibase(Project):
    def start(self):
        tool_installs.from_debian("libslf4j-java")
        (self.folder / "liquibase_libs").mkdir()  # its SQLite driver needs a library that the package lacks
        (self.folder / "liquibase_libs/slf4j-api.jar").write_bytes(Path("/usr/share/java/slf4j-api.jar").read_bytes())
        url = self.address["jdbc"].replace("jdbc:mysql:", "jdbc:mariadb:")
        self.write("liquibase.properties", f"changeLogFile=changelog.sql\nurl={url}\n")

    def write_migration(self, number, migration):
        changes = (
            f"--changeset shop:{each.name}\n{_script(each.up)}--rollback {'; '.join(each.down)};\n"
            for each in self.added
        )
        self.write("changelog.sql", "--liquibase formatted sql\n\n" + "\n".join(changes))

    def check(self, **options):
        programs = tool_installs.node_modules(tool_installs.ALL) / "liquibase/dist/liquibase"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(programs), prepend=os.pathsep)
            patch.setenv("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # it starts sooner
            return super().check(**options)


class Sqitch(Project):
    downgrades_on = Project.engines

    def start(self):
        clients = ("sqlite3", "postgresql-client", "mariadb-client-core")
        tool_installs.from_debian("sqitch", "libdbd-sqlite3-perl", "libdbd-pg-perl", "libdbd-mysql-perl", *clients)
        engine = self.by_engine("sqlite", "pg", "mysql")
        target = f"sqlite:{self.address['path']}" if self.engine == "sqlite" else self.address["dsn"]
        self.write("sqitch.conf", f'[core]\nengine = {engine}\n[engine "{engine}"]\ntarget = db:{target}\n')

    def write_migration(self, number, migration):
        self.write(f"deploy/{migration.name}.sql", _script(migration.up))
        self.write(f"revert/{migration.name}.sql", _script(migration.down))
        plan = "".join(f"{each.name} 2024-01-01T00:00:00Z Test <test@localhost>\n" for each in self.added)
        self.write("sqitch.plan", f"%syntax-version=1.0.0\n%project=shop\n\n{plan}")


PROJECTS = (
    Knex,
    Dbmate,
    Drizzle,
    Typeorm,
    Sequelize,
    Kysely,
    KyselyCtl,
    NodePgMigrate,
    Prisma,
    Rails,
    Liquibase,
    Sqitch,
)

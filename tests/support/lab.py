"""Scratch databases, suites and command lines for one test, all gone when it ends."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack, closing
from pathlib import Path

from harness import api
from harness.engines import get_engine
from harness.engines.host import Charset
from harness.engines.settings import Settings
from support import migrate

ENGINES = ("sqlite", "postgres", "mysql", "libsql")
SQLITE_FAMILY = ("sqlite", "libsql")
ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
MIGRATE = (
    f"{sys.executable} -c 'import sys, runpy; runpy.run_path(sys.argv[1])[\"main\"](*sys.argv[2:])' {migrate.__file__}"
)


def in_dialect(sql, engine):
    """Cases write names in double quotes, and SERIAL for a key that the engine numbers."""
    serial = {
        "sqlite": "integer PRIMARY KEY AUTOINCREMENT",
        "postgres": "serial PRIMARY KEY",
        "mysql": "integer PRIMARY KEY AUTO_INCREMENT",
    }
    dialect = get_engine(engine).dialect
    sql = textwrap.dedent(sql).replace("SERIAL", serial[dialect])
    return sql.replace('"', "`").replace("``", '"') if dialect == "mysql" else sql


class Lab(ExitStack):
    def __init__(self, pool, folder, for_mysql="mysql"):
        """`for_mysql` is the engine that serves a test which asks for MySQL."""
        super().__init__()
        self.shared, self.folder = self.enter_context(pool.share()), folder
        self.for_mysql, self.has_stood_in = for_mysql, False

    def serving(self, engine):
        self.has_stood_in |= engine == "mysql"
        return self.for_mysql if engine == "mysql" else engine

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def database(self, engine, sql=""):
        """Built through the bare driver, and addressed as a subject would address it."""
        host = self.shared.host(self.serving(engine))
        database = host.login(host.create(Charset()), Settings())
        self.run(database, in_dialect(sql, engine))
        return database

    def run(self, database, sql):
        """Through the bare driver. Returns the last statement's rows."""
        rows = []
        with closing(migrate.connect(database.placeholders()["url"])) as connection:
            cursor = connection.cursor()
            for statement in migrate.statements(sql):
                cursor.execute(statement)
                rows = [tuple(row) for row in cursor.fetchall()] if cursor.description else []
        return rows

    def catalog(self, database):
        with database.connect(read_only=True) as session:
            return session.catalog()

    def suite(self, engine, old, upgrade, fresh=None, more="", ledger=True):
        """Write a suite whose subject runs the SQL given."""
        self.write("old.sql", in_dialect(old, engine))
        steps = ""
        for phase, sql in {"upgrade": upgrade, "fresh": fresh}.items():
            if sql is not None:
                self.write(f"{phase}.sql", in_dialect(sql, engine))
                arguments = json.dumps(["{url}", f"{phase}.sql", "ledger" if ledger else "none"])
                steps += f'{phase} = {{ call = "migrate:main", args = {arguments} }}\n'
        self.write("migrate.py", Path(migrate.__file__).read_text())
        preload = json.dumps(["migrate", get_engine(engine).module])
        head = f'stores = "old.sql"\nengines = ["{engine}"]\n[subject]\npreload = {preload}\n'
        return self.write("upgrade-harness.toml", head + steps + in_dialect(more, "sqlite"))

    def open_run(self, **options):
        if self.for_mysql != "mysql":
            options["engines"] = [self.serving("mysql")]
        return self.enter_context(api.Run(options, folder=self.folder, pool=self.shared))

    def cells(self, **options):
        """Run the suite in this process. Returns each cell's run, with its `result` and its `upgraded` databases."""
        whole = self.open_run(**options)
        runs = [whole.cell(cell) for cell in whole.cells]
        assert all(run.result for run in runs)
        return runs

    def environment(self, *engines, **more):
        """For a process of its own, with the shared servers of these engines named by URL."""
        temp = self.folder / "temp"
        temp.mkdir(exist_ok=True)
        urls = {
            f"HARNESS_{engine.upper()}_URL": self.shared.host(engine).admin.placeholders()["url"]
            for engine in engines
            if get_engine(engine).server_spec
        }
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HARNESS_", "PYTEST_"))}
        return inherited | urls | {"TMPDIR": str(temp), "HARNESS_SERVERS": "url"} | more

    def command(self, *arguments):
        return [sys.executable, "-m", "harness", *map(str, arguments)]

    def cli(self, *arguments, engines=(), **environment):
        result = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment(*engines, **environment),
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def measurement(self):
        return json.loads((self.folder / "reports/latest/measurement.json").read_text())


def codes(result, severities=("error", "warning")):
    """A cell's findings that nothing accepts, each as "code table"."""
    found = (each for each in result.findings if each.severity in severities and not each.accepted)
    return {f"{each.code} {each.table or ''}".strip() for each in found}

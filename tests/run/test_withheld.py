"""No subject is led to a real database by a variable, whatever its name, or by a .env file."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest
from support.lab import codes

from harness.run.withheld import Inheritance, names_a_database

OLD = "CREATE TABLE t (a integer);\nINSERT INTO t VALUES (1);\n"
# Like Prisma, it prefers DIRECT_URL, and reads .env for what is not set.
TOOL = """
import os, sqlite3, dotenv
dotenv.load_dotenv(os.environ.get("ENV_FILE", ".env"), encoding="utf-8-sig")
url = os.environ.get("DIRECT_URL") or os.environ["DATABASE_URL"]
sqlite3.connect(url.removeprefix("sqlite:///").removeprefix("file:")).execute("CREATE TABLE IF NOT EXISTS u (a)")
"""


@pytest.fixture
def real(lab):
    """A user's own database, and a function that lists its tables."""
    lab.write("old.sql", OLD)
    lab.write("tool.py", TOOL)
    path = lab.write("real/production.db", b"")

    def tables():
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("SELECT name FROM sqlite_master").fetchall()

    return path, tables


def write_suite(lab, more=""):
    command = json.dumps(f"{sys.executable} tool.py")
    lab.write(
        "upgrade-harness.toml", f'stores = "old.sql"\n[subject]\nupgrade = {command}\nreads_database_url = true\n{more}'
    )


def test_an_exported_url_is_withheld_and_named_without_its_value(lab, real):
    path, tables = real
    write_suite(lab)
    result = lab.cli("run", DIRECT_URL=f"file:{path}")
    assert (result.returncode, tables(), lab.measurement()["withheld"]) == (0, [], ["DIRECT_URL"])
    written = "".join(file.read_text() for file in (lab.folder / "reports/latest").glob("*.*"))
    assert "real database: DIRECT_URL." in " ".join(result.stdout.split())
    assert "production.db" not in result.stdout + result.stderr + written


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "DIRECT_URL=file:{path}\n"),
        (".env", '\ufeff# mine\r\nexport DIRECT_URL = "sqlite:///{path}" # real\r\n'),
        (".env.local", "WHERE={path}\nDIRECT_URL=file:${{WHERE}}"),
        ("prisma/.env", "not a line of this format\nDIRECT_URL='file:{path}'"),
    ],
)
def test_a_url_in_a_dotenv_file_gives_way_to_the_scratch_database(lab, real, name, text):
    path, tables = real
    lab.write(name, text.format(path=path).encode())
    write_suite(lab, f'env = {{ ENV_FILE = "{name}" }}')
    (run,) = lab.cells()
    assert (codes(run.result), tables()) == (set(), [])


def test_a_variable_that_the_suite_lists_is_let_through(lab, real, monkeypatch):
    path, tables = real
    monkeypatch.setenv("DIRECT_URL", f"file:{path}")
    write_suite(lab, 'inherit = ["DIRECT_URL"]')
    (run,) = lab.cells()
    assert (codes(run.result), tables()) == ({"upgrade.no-change"}, [("u",)])


def test_what_is_preloaded_or_asked_for_its_version_gets_no_address(lab, monkeypatch):
    monkeypatch.setenv("REPLICA", "postgres://ann@db/shop")
    lab.write(".env", "DIRECT_URL=mysql://ann@db/shop\nCOLOUR=red")
    variables = Inheritance.of([lab.folder], []).variables()
    assert ("REPLICA" in variables, "COLOUR" in variables) == (False, False)
    assert variables["DIRECT_URL"] == "withheld-by-upgrade-harness"


@pytest.mark.parametrize(
    "value",
    [
        *("postgres://db/shop", " 'POSTGRESQL://db/shop'", "postgresql+asyncpg://db/shop", "postgis://db/shop"),
        *("mysql2://db/shop", "mariadb://db/shop", "jdbc:postgresql://db/shop", "jdbc:sqlite:shop", "db:pg:shop"),
        *("prisma+postgres://db/?api_key=1", "libsql://shop.example.test", "https://shop-me.turso.io"),
        *("sqlite:///shop", "sqlite3:db/shop", "file:./dev.db", "host=db dbname=shop", "ann:x@tcp(db:3306)/shop"),
        *("Host=db;Database=shop", "-Dspring.datasource.url=jdbc:mysql://db/shop", '{"main": "mysql://db/shop"}'),
    ],
)
def test_an_address_is_known_under_any_name(value):
    assert names_a_database("ANYTHING", value)


@pytest.mark.parametrize(
    "value", ["postgres", "redis://cache/0", "https://example.test/mysql", "file:///opt/wheels", "mysql:8.4", "sqlite"]
)
def test_other_values_are_inherited(value):
    assert not names_a_database("ANYTHING", value)


@pytest.mark.parametrize("name", ["PGHOST", "MYSQL_HOST", "MARIADB_HOST"])
def test_a_clients_own_variable_is_withheld_whatever_its_value(tmp_path, monkeypatch, name):
    monkeypatch.setenv(name, "db")
    assert name not in Inheritance.of([tmp_path], []).variables()
    assert Inheritance.of([tmp_path], [name]).variables()[name] == "db"

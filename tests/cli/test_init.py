"""`init` notices the project, writes a suite that runs, and overwrites nothing unasked."""

import os
import re
import tomllib

import pytest
from click.testing import CliRunner
from support.projects import ACTIVATED

from harness.cli.init import init
from harness.errors import InputError
from harness.suite.model import Suite
from harness.validation import validate

SUITE = "upgrade-harness.toml"
MANAGE = "from django.core.management import execute_from_command_line"


@pytest.fixture
def start(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    monkeypatch.setenv("PATH", ACTIVATED)
    return lambda *arguments: CliRunner().invoke(init, arguments, catch_exceptions=False).output


def subject(lab):
    return tomllib.loads((lab.folder / SUITE).read_text())["subject"]


def contents(lab):
    return {path.name: path.is_file() and path.read_bytes() for path in lab.folder.iterdir()}


def test_with_no_project_it_writes_a_sample_that_passes(lab, start):
    assert "upgrade-harness run" in start()
    assert lab.cli("run").returncode == 0
    (cell,) = lab.measurement()["cells"]
    assert (cell["verdict"], cell["findings"]) == ("pass", [])


def test_what_is_commented_out_is_valid_too(lab, start):
    start()
    text = re.sub(r"^# (?=\[|\w+ = )", "", (lab.folder / SUITE).read_text(), flags=re.M)
    suite = validate(Suite, tomllib.loads(text), SUITE)
    assert all([suite.engines, suite.subject.boot, suite.tenant, suite.rename, suite.drop, suite.move])


INI = "[alembic]\nscript_location = {}\n"
LAYOUTS = {
    "alembic": ({"alembic.ini": INI.format("migrations")}, "alembic upgrade heads"),
    "alembic in pyproject": ({"pyproject.toml": "[tool.alembic]"}, "alembic upgrade heads"),
    "run from its own folder": ({"back end/alembic.ini": INI.format("db"), "back end/db/env.py": "#"}, "cd 'back end' then alembic upgrade heads"),
    "with here": ({"api/alembic.ini": INI.format("%(here)s/db")}, "cd api then alembic upgrade heads"),
    "run from above": ({"app/db/alembic.ini": INI.format("app/db"), "app/db/env.py": "#"}, "alembic -c app/db/alembic.ini upgrade heads"),
    "saved on windows": ({"db/alembic.ini": INI.format("db").replace("\n", "\r\n").encode("utf-16")}, "alembic -c db/alembic.ini upgrade heads"),
    "broken ini": ({"alembic.ini": b"\xff[[["}, "alembic upgrade heads"),
    "flask": ({"web/migrations/alembic.ini": "[alembic]", "web/migrations/env.py": "from flask import current_app"}, "cd web then flask db upgrade --directory migrations heads"),
    "django": ({"src/manage.py": MANAGE, "pyproject.toml": "not toml"}, "src/manage.py migrate --noinput"),
    "the nearest": ({"z/manage.py": MANAGE, "a/b/alembic.ini": INI.format("x")}, "z/manage.py migrate --noinput"),
}  # fmt: skip


@pytest.mark.parametrize(("files", "command"), LAYOUTS.values(), ids=list(LAYOUTS))
def test_it_notices_the_project(lab, start, files, command):
    for name, text in files.items():
        lab.write(name, text)
    assert "upgrade-harness record --populate" in start()
    assert subject(lab)["upgrade"] == f"python on_database.py {{url}} {command}"
    assert subject(lab)["upgrade"] in subject(lab)["fresh"]
    assert (lab.folder / "on_database.py").is_file()


def test_it_does_not_take_installed_packages_or_any_manage_py_for_the_project(lab, start):
    for name in (
        "env/pyvenv.cfg",
        "env/share/alembic.ini",
        "node_modules/x/alembic.ini",
        ".tox/alembic.ini",
        "manage.py",
    ):
        lab.write(name, "# something")
    (lab.folder / "loop").symlink_to(".")
    assert "Found no migration tool" in start()


@pytest.mark.parametrize("tool", ["alembic", "upgrade-harness"])
def test_a_broken_pyproject_is_not_taken_for_one_without_the_table(lab, start, tool):
    lab.write("pyproject.toml", f"[tool.{tool}]\nkey =\n")
    with pytest.raises(InputError, match=r"pyproject\.toml is not valid TOML.*line 2"):
        start()
    assert set(contents(lab)) == {"pyproject.toml"}


def test_it_names_the_projects_python_unless_that_is_the_active_one(lab, start, monkeypatch):
    lab.write("manage.py", MANAGE)
    lab.write(".venv/bin/python", "").chmod(0o755)
    start()
    assert subject(lab)["upgrade"].startswith(".venv/bin/python ")
    monkeypatch.setenv("PATH", str(lab.folder / ".venv/bin"))
    start("--force")
    assert subject(lab)["upgrade"].startswith("python ")


def test_it_lists_the_aliases_of_django(lab, start):
    lab.write("manage.py", MANAGE)
    aliases = 'DATABASES = {\n"default": {"ENGINE": "x"},\n"logs": {\n"NAME": "y",\n"ENGINE": "x"}}\nDATABASES["old"] = env.db()'
    lab.write("site/settings.py", aliases + '\nCACHES = {"pages": {"BACKEND": "z"}}')
    assert "--database logs --database old" in start()
    assert tomllib.loads((lab.folder / SUITE).read_text())["databases"] == ["logs", "old"]


def test_it_names_python3_where_there_is_no_python(lab, start, monkeypatch):
    lab.write("manage.py", MANAGE)
    monkeypatch.setenv("PATH", str(lab.folder))
    start()
    assert subject(lab)["upgrade"].startswith("python3 ")


def test_commands_that_are_given_stay_as_they_are(lab, start):
    command = "sh -c 'echo \"\\n☃ 𝄞 {{ x }} $0\"\n# \x7f' {url}"
    lab.write("manage.py", MANAGE)
    lab.write("old.sql", "")
    start("--upgrade", command, "--fresh", "app init {url}", "--store", "old.sql")
    assert subject(lab) == {"upgrade": command, "fresh": "app init {url}"}
    assert set(contents(lab)) == {"manage.py", "old.sql", SUITE}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--upgrade", "app migrate"], "does not name the database"),
        (["--upgrade", "app '{url}"], "cannot split"),
        (["--upgrade", "app {url} " + os.fsdecode(b"\xff")], "UTF-8"),
        (["--upgrade", "app {url}", "--store", "gone.sql"], "does not exist"),
        (["--fresh", "app {url}"], "--upgrade too"),
    ],
)
def test_bad_flags_write_nothing(lab, start, arguments, says):
    with pytest.raises(InputError, match=says):
        start(*arguments)
    assert contents(lab) == {}


@pytest.mark.parametrize("name", [SUITE, "on_database.py", "pyproject.toml"])
def test_it_overwrites_or_hides_nothing_unasked(lab, start, name):
    lab.write("manage.py", MANAGE)
    lab.write(name, "[tool.upgrade-harness]")
    before = contents(lab)
    with pytest.raises(InputError, match=f"{name}.*--force"):
        start()
    assert contents(lab) == before
    start("--force")
    assert set(contents(lab)) == {*before, SUITE, "on_database.py"}
    assert "migrate" in subject(lab)["upgrade"]

"""Steps and variables that differ by engine, the forms of an address, and the subject's own environment."""

import json
import subprocess
import sys
import venv
from urllib.parse import parse_qs, urlsplit

import pytest
from support.lab import MIGRATE, codes

from harness.engines import database_at
from harness.errors import InputError

OLD = "CREATE TABLE t (a integer);\nINSERT INTO t VALUES (1);\n"


def results(lab, subject, engines):
    lab.write("old.sql", OLD)
    lab.write("up.sql", "ALTER TABLE t ADD COLUMN b integer;")
    lab.write("upgrade-harness.toml", f'stores = "old.sql"\n[subject]\n{subject}')
    return [run.result for run in lab.cells(engines=engines)]


UPGRADE = "upgrade = " + json.dumps(MIGRATE + " {url} up.sql") + "\n"


def test_each_engine_takes_its_own_steps_then_its_relatives_then_the_default(lab):
    subject = UPGRADE + 'boot = { sqlite = "echo file {url}", default = ["echo one {url}", "echo two {url}"] }'
    sqlite, libsql, postgres = results(lab, subject, ["sqlite", "libsql", "postgres"])
    assert [cell.step("boot").output.split()[0] for cell in (sqlite, libsql)] == ["file", "file"]
    assert [postgres.step(name).output.split()[0] for name in ("boot-1", "boot-2")] == ["one", "two"]


def test_a_phase_is_absent_on_an_engine_that_its_table_lacks(lab):
    subject = UPGRADE + 'boot = { libsql = "false {url}" }\nfresh = { postgres = "false {url}" }'
    assert list(map(codes, results(lab, subject, ["sqlite", "libsql"]))) == [set(), {"upgrade.boot-refused"}]


def test_variables_differ_by_engine_and_a_posture_overrides_only_where_it_has_a_value(lab):
    subject = f"""{UPGRADE}
        boot = "sh -c 'echo $A ${{B-unset}} $sqlite' {{url}}"
        env = {{ A = {{ libsql = 1, default = "{{engine}}" }}, B = {{ libsql = true }}, sqlite = "a name" }}
        [postures.only.env]
        A = {{ libsql = 2 }}
    """
    cells = results(lab, subject, ["sqlite", "libsql"])
    assert [cell.step("boot").output for cell in cells] == ["sqlite unset a name\n", "2 true a name\n"]


@pytest.mark.parametrize(
    ("subject", "says"),
    [
        ('upgrade = { postgres = "touch ran {url}" }', "no steps for sqlite. Give it the key sqlite, or default"),
        ('upgrade = "touch ran"\nenv = { URL = { postgres = "{dsn}" } }', "does not name the database"),
        ('upgrade = { sqlite = "touch ran", default = "touch ran {url}" }', "does not name the database"),
    ],
)
def test_a_cell_is_refused_if_its_engine_has_no_upgrade_or_no_address(lab, subject, says):
    (cell,) = results(lab, subject, ["sqlite"])
    assert codes(cell) == {"run.bad-input"}
    assert says in cell.findings[0].message
    assert not (lab.folder / "ran").exists()


@pytest.mark.parametrize(
    ("subject", "says"),
    [
        ('upgrade = { postgresql = "a {url}" }', "unknown engine 'postgresql'. Did you mean 'postgres'?"),
        (
            'upgrade = { sqlite = { rnu = "a {url}" } }',
            "unknown key subject.upgrade.sqlite[1].rnu. Did you mean 'run'?",
        ),
        ('upgrade = { sqlite = "a {url}", timeout = 3 }', "unknown engine 'timeout'"),
        ("upgrade = { sqlite = [] }", "subject.upgrade: give at least 1 step"),
        ('upgrade = { sqlite = "a" }', "does not name the database"),
        (UPGRADE + 'env = { postgres = { URL = "{dsn}" } }', "unknown engine 'URL'"),
        (UPGRADE + "env = { A = { sqlite = [1] } }", "subject.env.A.sqlite: Input should be a valid string"),
        (UPGRADE + 'virtualenv = "absent"', "absent has no bin/python"),
        (UPGRADE + 'folder = "absent"', "subject.folder: there is no folder"),
    ],
)
def test_a_mistake_is_named(lab, subject, says):
    with pytest.raises(InputError) as refusal:
        results(lab, subject, ["sqlite"])
    assert says in str(refusal.value)


def test_a_url_with_a_chosen_driver_connects_and_the_suites_folder_is_absolute(lab):
    show = "import sys, sqlalchemy as s; e = s.create_engine(sys.argv[1]); e.connect(); print(e.driver, *sys.argv[2:])"
    boot = json.dumps([sys.executable, "-c", show, "{url+pysqlite}", "{suite_folder}", "{jdbc}", "{dsn+x}"])
    (cell,) = results(lab, f"{UPGRADE}boot = {{ run = {boot} }}", ["libsql"])
    assert cell.step("boot").output == f"pysqlite {lab.folder} jdbc:sqlite:{{path}} {{dsn+x}}\n"


def test_a_jdbc_url_has_the_login_in_its_query():
    jdbc = database_at("postgresql://me:a%26b%20c@[::1]/shop?sslmode=require").placeholders()["jdbc"]
    url = urlsplit(jdbc.removeprefix("jdbc:"))
    assert (url.scheme, url.netloc, url.path) == ("postgresql", "[::1]:5432", "/shop")
    assert parse_qs(url.query) == {"user": ["me"], "password": ["a&b c"], "sslmode": ["require"]}


def test_the_password_of_a_jdbc_url_is_hidden(lab):
    (cell,) = results(lab, UPGRADE + 'boot = "echo {jdbc}"', ["postgres"])
    assert cell.step("boot").output.endswith("&password=***\n")


def test_commands_and_callables_run_in_the_subjects_virtualenv(lab):
    venv.create(lab.folder / "own", symlinks=True)
    where = [lab.folder / "own/bin/python", "-c", "import site; print(site.getsitepackages()[0])"]
    lab.write(
        subprocess.check_output(where, text=True).strip() + "/only_there.py",
        """
        import importlib.util, os, sqlite3
        def upgrade(path):
            sqlite3.connect(path).execute("CREATE TABLE IF NOT EXISTS u (a)")
            print(os.environ["VIRTUAL_ENV"], importlib.util.find_spec("pydantic"), importlib.util.find_spec("steps"))
        """,
    )
    subject = 'upgrade = { call = "only_there:upgrade", args = "{path}" }\nboot = "python -m only_there {url}"\n'
    assert codes(*results(lab, subject, ["sqlite"])) == {"upgrade.failed"}
    (cell,) = results(lab, subject + 'virtualenv = "own"', ["sqlite"])
    assert (cell.verdict, cell.step("upgrade").output) == ("pass", f"{lab.folder / 'own'} None None\n")


def test_steps_run_in_the_subjects_folder_whose_dotenv_file_gives_way(lab):
    lab.write("a/b/c/.env", "DIRECT_URL=sqlite:///real.db")
    lab.write("a/b/c/up.sql", "CREATE TABLE only_here (a integer);")
    boot = """boot = "sh -c 'echo $(pwd) {suite_folder} $DIRECT_URL' {url}"\n"""
    (cell,) = results(lab, UPGRADE + boot + 'folder = "a/b/c"', ["sqlite"])
    assert cell.step("boot").output == f"{lab.folder}/a/b/c {lab.folder} sqlite:///{{path}}\n"


@pytest.mark.parametrize(("env", "is_written"), [("{}", True), ("{ PYTHONDONTWRITEBYTECODE = 1 }", False)])
def test_a_callable_writes_no_bytecode_if_the_suite_says_so(lab, monkeypatch, env, is_written):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    lab.write("app.py", "def boot(url): pass")
    results(lab, f'{UPGRADE}boot = {{ call = "app:boot" }}\nenv = {env}', ["sqlite"])
    assert (lab.folder / "__pycache__").exists() == is_written

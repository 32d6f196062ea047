"""The subject's version in the reports, and engine versions as an axis."""

import json
import sys

import pytest
from support.pytests import OLD, UPGRADE, run_pytest

from harness import __version__
from harness.errors import InputError
from harness.suite.loading import load


def python(code):
    return f"{{ run = {json.dumps([sys.executable, '-c', code])} }}"


@pytest.mark.parametrize(
    ("version", "shown"),
    [
        ('"1.10"', "1.10"),
        ('{ run = "cat VERSION" }', "shop 2.0"),
        (python("import sys; print('on stderr', file=sys.stderr)"), "on stderr"),
        (python("import os; print(os.environ.get('DATABASE_URL'))"), "None"),
        ('{ run = "echo postgres://ann:hunter22@db/x" }', "postgres://ann:***@db/x"),
        ('{ run = "false" }', "unknown: false exited with status 1"),
        ('{ run = "true" }', "unknown: true printed nothing"),
        ('{ run = "./absent" }', "unknown: could not start ./absent: No such file or directory"),
        ('{ run = "sleep 60" }\ntimeout = 0.1', "unknown: sleep did not finish in time"),
    ],
    ids=lambda value: value[-24:],
)
def test_the_subjects_version(lab, monkeypatch, version, shown):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///the-users-own")
    lab.write("VERSION", "\nshop 2.0\r\nbuilt today\n")
    lab.suite("sqlite", OLD, UPGRADE, more=f"version = {version}")
    assert lab.open_run().subject_version() == shown


def test_an_installed_suite_has_its_packages_version_until_its_upgrade_is_replaced(lab):
    steps = [{"run": "other {url}", "name": name} for name in ("serve", "plan", "apply")]
    own, replaced = (load({"suite": "ownership", **s}, lab.folder) for s in ({}, {"upgrade": steps}))
    assert own.suite.subject.version.text == f"ownership, from upgrade-harness {__version__}"
    assert replaced.suite.subject.version is None


def test_a_plain_dump_keeps_its_cells_on_the_engines_that_a_run_leaves_out(lab):
    suite = lab.suite("sqlite", "CREATE TABLE t (a integer);", "SELECT 1;")
    suite.write_text(suite.read_text().replace('["sqlite"]', '["sqlite", "postgres"]'))
    matrix = load({"engines": ["sqlite"]}, lab.folder)
    assert [cell.engine for cell in matrix.cells] == ["sqlite"]
    assert [cell.engine for cell in matrix.all_cells] == ["sqlite", "postgres"]


def test_a_bare_engine_stands_for_the_versions_that_the_suite_lists(lab):
    suite = lab.suite("postgres", OLD, UPGRADE)
    suite.write_text(suite.read_text().replace('["postgres"]', '["postgres@14", "postgres@18", "mysql@8.0"]'))

    def ids(*engines):
        return [
            cell.id.removeprefix("old-default-")
            for cell in load({"engines": engines} if engines else {}, lab.folder).cells
        ]

    assert ids() == ["postgres_14", "postgres_18", "mysql_8_0"]
    assert ids("postgres") == ["postgres_14", "postgres_18"]
    assert ids("postgres@16") == ["postgres_16"]
    for label in ("sqlite@3", "postgres@", "postgres@new"):
        with pytest.raises(InputError, match="names no server version"):
            ids(label)


@pytest.mark.nightly
def test_a_cell_runs_only_on_the_version_that_it_names(lab):
    version = lab.shared.server("postgres").version
    label = f"postgres@{version.partition('.')[0]}"
    accept = '[[accept]]\ncode = "rows.lost"\ntable = "t"\ncells = { engine = "postgres" }\nreason = "Why."'
    lab.suite("postgres", OLD, "DELETE FROM t;", more=accept)
    words = ["--engine", label, "--engine", "postgres@99", "--subject-version", "2.0"]
    assert lab.cli("run", *words, engines=["postgres"]).returncode == 3
    cells = [(cell["engine"], cell["engine_version"], cell["verdict"]) for cell in lab.measurement()["cells"]]
    assert cells == [(label, version, "pass"), ("postgres@99", None, "unavailable")]
    assert lab.measurement()["subject_version"] == "2.0"


@pytest.mark.nightly
def test_the_oldest_and_newest_servers_side_by_side_under_pytest(lab):
    labels = ["postgres@14", "postgres@18", "mysql@8.0", "mysql@9"]
    lab.suite("postgres", OLD, UPGRADE)
    lab.write(
        "test_mine.py", "import pytest\n@pytest.mark.engine('mysql@9', 'postgres@15')\ndef test_it(cell): assert cell"
    )
    words = [f"--harness-engine={label}" for label in labels]
    status, printed = run_pytest(lab, *words, "--harness-subject-version=2.0", HARNESS_SERVERS="conda")
    assert (status, "5 passed" in printed, lab.measurement()["subject_version"]) == (0, True, "2.0")
    for label, cell in zip(labels, lab.measurement()["cells"], strict=True):
        assert cell["engine_version"].startswith(label.partition("@")[2] + ".")


@pytest.mark.nightly
def test_a_vector_on_mysql_9_is_recorded_and_compared(lab):
    old = "CREATE TABLE t (id int PRIMARY KEY, v vector(2));\nINSERT INTO t VALUES (1, TO_VECTOR('[1, 2]'));"
    lab.suite("mysql", old, "UPDATE t SET v = TO_VECTOR('[1, 3]');")
    assert lab.cli("record", "old.sql", "--engine=mysql@9", "--out=store", HARNESS_SERVERS="conda").returncode == 0
    assert lab.cli("run", "--store=store", "--engine=mysql@9", HARNESS_SERVERS="conda").returncode == 1
    assert [found["code"] for found in lab.measurement()["cells"][0]["findings"]] == ["rows.changed"]
